#!/usr/bin/env bats
# minirun under an interactive shell, on a real terminal.
# shellcheck disable=SC2016 # the shell in the terminal expands these
load helpers

terminal() {
    tmux -S "$WORK/tmux" "$@"
}

open_terminal() {
    needs tmux
    TERM=xterm terminal -f /dev/null new-session -d -x 200 -y 80 'exec bash --norc' 3>&-
    defer terminal kill-server
}

enter() {
    terminal send-keys "$1" Enter
}

shows() {
    terminal capture-pane -ep | grep -qE -- "$1"
}

# in_state LETTER: both sleeping ranks are in that process state.
in_state() {
    [[ $(ps -o state= -p "$(xargs <pids)" | xargs) == "$1 $1" ]]
}

@test "Ctrl-C reaches the ranks, and the status is 130" {
    open_terminal
    enter "minirun -H head,n1 bash -c 'trap \"echo caught >>signals; exit\" INT; echo >>up; sleep 99'; echo status=\$?"
    eventually has_lines 2 up
    terminal send-keys C-c
    eventually shows '^status=130'
    equal "$(xargs <signals)" "caught caught"
}

@test "Ctrl-Z stops the ranks for longer than the node timeout, and fg resumes them" {
    open_terminal
    enter "minirun --node-timeout 2 -H head,n1 sh -c 'echo \$\$ >>pids; exec sleep 99'"
    eventually has_lines 2 pids
    terminal send-keys C-z
    eventually shows Stopped
    eventually in_state T
    sleep 3
    enter 'fg; echo status=$?'
    eventually in_state S
    terminal send-keys C-c
    eventually shows '^status=130'
}

@test "a job in the background is not stopped by the terminal, and reads it once in front" {
    open_terminal
    enter "minirun -H n1 sh -c 'echo >up; read line; echo got-\$line' &"
    eventually has_lines 1 up
    enter 'jobs'
    eventually shows Running
    enter 'fg'
    eventually shows '^minirun -H'
    enter typed
    eventually shows '^got-typed'
}

@test "closing the terminal ends the job" {
    open_terminal
    terminal new-window "minirun -H head,n1 sh -c 'echo >>up; exec sleep 99'"
    eventually has_lines 2 up
    terminal kill-window
    eventually nothing_is_left
}

@test "a slow start shows progress, and the report has colour unless NO_COLOR is set" {
    open_terminal
    firewall n2 "tcp dport 22 drop"
    enter 'minirun -H n1,n2 true'
    eventually shows '1 of 2 nodes started'
    terminal send-keys C-c
    eventually shows '^minirun: .*interrupted'
    enter 'clear; minirun -H n1 false; NO_COLOR=1 minirun -H n3 false'
    eventually shows '^n3, rank 0: false exited'
    shows $'\033\\[31mn1, rank 0'
}

# at_pty COMMAND: runs it, and then shows its status and whether the terminal is as it was.
at_pty() {
    open_terminal
    printf '%s\n' 'before=$(stty -g)' "$1" 'status=$?' '[ "$(stty -g)" != "$before" ] || echo "restored after $status"' >session
    enter "bash session"
}

@test "--pty gives a rank on another node a debugger's session, which outlives a peer's failure" {
    needs gdb
    cc -g -o app -x c - <<<'#include <stdio.h>
        #include <unistd.h>
        int main(void) { puts("app runs"); for (;;) pause(); }'
    at_pty "minirun --pty 1 -H n1,n2 -n 1 sh -c 'until [ -e fail ]; do sleep 0.05; done; echo one; echo two; exit 3' : -n 1 gdb -q -nx ./app"
    eventually shows '^\(gdb\)'
    enter "run"
    eventually shows '^app runs'
    terminal send-keys C-c
    eventually shows 'received signal SIGINT'
    touch fail
    eventually shows 'n1, rank 0: .*sh exited with status 3'
    shows '^two'
    terminal send-keys backtr Tab Enter
    eventually shows '^#[0-9] .*main'
    terminal resize-window -x 123 -y 70
    sees_width() { enter "show width" && shows 'in a line is 12[23]'; }
    eventually sees_width
    enter "quit"
    eventually shows 'Quit anyway'
    enter y
    eventually shows '^restored after 3'
}

tells_of_second_run() {
    needs gdb
    needs_mpi "$1"
    export KILLS_MPI_RANKS=true
    local program
    program=$(mpi_program "$1" stuck)
    at_pty "minirun --pty 1 -H n1,n2 -n 1 $program deadlock : -n 1 gdb -q -nx -ex 'set confirm off' -ex 'break say_ready' -ex run --args $program deadlock"
    eventually shows 'Breakpoint.*say_ready.*\(\)'
    run ! shows 'second process'
    enter run
    eventually shows 'rank 1: .*a second process claims this rank, whose first has ended'
    terminal send-keys C-] C-]
    eventually shows '^restored after 130'
}

@test "a second run in gdb, which cannot join the job, is told of: MPICH" { tells_of_second_run mpich; }
@test "a second run in gdb, which cannot join the job, is told of: Open MPI" { tells_of_second_run openmpi; }

@test "Ctrl-] twice ends a job with --pty, and so does a signal; the terminal is restored" {
    at_pty "minirun --pty 0 -H head,n1 sh -c 'echo >>up; exec sleep 99'"
    eventually has_lines 2 up
    sees_keys() { terminal send-keys C-] C-] && shows '^restored after 130'; }
    eventually sees_keys
    enter "clear; bash session"
    eventually has_lines 4 up
    kill -TERM "$(pid_on head minirun)"
    eventually shows '^restored after 143'
}

is_raw() {
    [[ $(stty -a -F "$(terminal display -p '#{pane_tty}')") == *-isig* ]]
}

@test "--pty restores the terminal whichever signal kills minirun" {
    at_pty "minirun --pty 0 -H n1 sh -c 'echo >>up; exec sleep 99'"
    local signal count=0
    for signal in VTALRM SYS RTMIN; do
        ((count++ == 0)) || enter "bash session"
        eventually has_lines "$count" up
        eventually is_raw
        kill -"$signal" "$(pid_on head minirun)"
        eventually shows "^restored after $((128 + $(kill -l "$signal")))"
    done
}

@test "--pty tells of a peer's abort at the prompt, and the session goes on" {
    printf '%s\n' 'until [ -e abort ]; do sleep 0.05; done' 'echo cmd=init >&$PMI_FD' 'read -r <&$PMI_FD' \
        'echo cmd=abort exitcode=7 >&$PMI_FD' 'exec sleep 99' >peer
    at_pty "minirun --pty 0 -H n1,n2 -n 1 env PS1=prompt: sh : -n 1 bash peer"
    eventually shows '^prompt:'
    touch abort
    eventually shows '^minirun: .*n2, rank 1: .* with code 7'
    enter 'echo $((6 * 7)); exit'
    eventually shows '^restored after 7'
    shows '^42'
}

@test "--pty needs a terminal and a rank, and the other launchers' options point to it" {
    launch 125 --pty 0 true
    says "--pty needs a terminal"
    launch 125 --pty 2 -n 2 true
    says "--pty: there is no rank 2 among 2"
    for option in --gdb --xterm; do
        launch 125 "$option" 0 true
        says "--pty"
    done
}

@test "the quit key reaches the command of a throw-away cluster, and spares the cluster" {
    open_terminal
    enter "cd '$SOURCE'; clear; cluster -n 1 -- minirun -H n1 sh -c 'echo up; exec sleep 99'; echo status=\$?"
    eventually shows '^up'
    terminal send-keys "C-\\"
    eventually shows 'rank 0.*sleep'
    terminal send-keys C-c
    eventually shows '^status=130'
    shows 'interrupted by SIGINT'
}
