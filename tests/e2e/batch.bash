# What the tests of batch systems share, on top of helpers.bash.
# shellcheck shell=bash disable=SC2016,SC2154 # the ranks expand these; bats sets status and more

# Whatever still starts on another node has come through the batch system.
stop_sshd() {
    local node pid
    for node in head ${CLUSTER_HOSTS//,/ }; do
        read -r pid <"$CLUSTER_DIR/$node.sshd"
        kill "$pid"
        eventually has_ended "$pid"
    done
}

# submit STATUS COMMAND...: like launch, for a command that runs minirun inside a batch job.
submit() {
    MINIRUN_REPORT_JSON=$WORK/report.json run --separate-stderr timeout -k 5 60 "${@:2}"
    printf '%s\nstatus: %s\nstdout:\n%s\nstderr:\n%s\n' "${*:2}" "$status" "${output:0:5000}" \
        "${stderr:0:8000}"
    ((status == $1))
}

# submit_in_background COMMAND...: like launch_in_background.
submit_in_background() {
    MINIRUN_REPORT_JSON=$WORK/report.json env --default-signal "$@" >out 2>err 3>&- &
    # shellcheck disable=SC2034 # for ends_with
    launcher=$!
}

# pbs_job STATUS [OPTION]... COMMAND...: see tests/lab/pbs.
pbs_job() {
    submit "$1" pbs -b "$HOME/stand-in" "${@:2}"
}

# script NAME: make an executable bash script of stdin.
script() {
    { echo '#!/bin/bash' && cat; } >"$1"
    chmod +x "$1"
}

# Writes ./where, which prints its rank and its node.
write_where() {
    script where <<<'echo "$MINIRUN_RANK:$(hostname)"'
}

# Writes ./hold, which prints a line and then waits, with a child that has left its session.
write_hold() {
    script hold <<<'setsid sleep 1000 & echo holding; wait'
}

# prints LINE...: the ranks printed these lines, in any order.
prints() {
    equal "$(sort <<<"$output" | xargs)" "$(printf '%s\n' "$@" | sort | xargs)"
}

# documented_script DIRECTIVE: print the job script in docs/batch.md that has such lines.
documented_script() {
    awk -v RS='```[a-z]*\n' "/^#!.*\n#$1 /" "$SOURCE/docs/batch.md"
}

# Puts a minirun first on the PATH whose daemon needs libneeded.so.23, which only $WORK/lib has.
install_with_needy_daemon() {
    mkdir -p lib install/libexec
    cp -r "$PROGRAMS" install/libexec
    ln -s "$(ldd "$PROGRAMS/minirund" | awk '/libsodium/ { print $3 }')" lib/libneeded.so.23
    LC_ALL=C sed -i 's/libsodium\.so\.23/libneeded.so.23/' install/libexec/minirun/minirund
    PATH=$WORK/install/libexec/minirun:$PATH
}

# Writes ./count, which logs each SIGUSR1, or each $WARNING, in the file got, and leaves on SIGUSR2.
# It has no child for a batch system to signal.
write_count() {
    script count <<'END'
mkfifo "idle.$MINIRUN_RANK"
trap 'echo "$MINIRUN_RANK" >>got' "${WARNING:-USR1}"
trap 'exit 0' USR2
echo "$MINIRUN_RANK" >>up
while :; do read -rt 0.1 <>"idle.$MINIRUN_RANK"; done
END
}

# signals_arrive_once RANKS COMMAND...: for a job of ./count. COMMAND takes a signal's name. The
# second signal goes through the launcher, so it cannot overtake a copy of the first.
signals_arrive_once() {
    eventually has_lines "$1" up || return
    "${@:2}" "${WARNING:-USR1}"
    eventually has_lines "$1" got || return
    kill -USR2 "$(pid_on n1 minirun)"
    eventually nothing_is_left || return
    equal "$(sort got | xargs)" "$(sort up | xargs)" && rm got up idle.*
}

# every_scancel_arrives_once: on one node and two, to the steps, to the script and to both.
every_scancel_arrives_once() {
    local nodes whom id
    write_count
    for nodes in 1 2; do
        for whom in --quiet --batch --full; do
            id=$(sbatch --parsable -N$nodes -w n1 --ntasks-per-node=2 -o out --wrap 'exec minirun ./count')
            signals_arrive_once $((2 * nodes)) scancel "$id" $whom --signal || return
        done
    done
}

# interrupts_blame_no_node [-u]: SIGHUP and SIGINT, for the step alone. Each rank gets one copy,
# or with -u at least one.
interrupts_blame_no_node() {
    local signal id
    write_count
    for signal in HUP INT; do
        rm -f up got idle.* report.json
        id=$(WARNING=$signal sbatch --parsable -N2 -o out --wrap 'minirun --report-json report.json ./count')
        eventually has_lines 2 up || return
        scancel --signal "$signal" "$id"
        eventually test -s report.json || return
        blames "" interrupted || return
        report '[.exit_status, .failures[].subject]' "[$((128 + $(kill -l "$signal"))),\"SIG$signal\"]" || return
        equal "$(sort "$@" got | xargs)" "0 1" || return
    done
}
