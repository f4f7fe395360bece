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
