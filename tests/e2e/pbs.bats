#!/usr/bin/env bats
# Jobs inside PBS and Torque, as the stand-in in tests/lab/tm plays them, with no sshd.
# cluster: -n 3
# shellcheck disable=SC2016,SC2154 # the job's shells expand these; bats sets stderr

load helpers
load batch

setup_file() {
    stop_sshd
}

@test "the node file gives hosts and slots, in any order and under other names" {
    write_where
    pbs_job 0 -n "n1 n3 n1 n2 n3" minirun ./where
    prints 0:n1 1:n3 2:n1 3:n2 4:n3
    equal "$stderr" ""
    report '[.nodes[].transport]' '["local","tcp","tcp"]'
}

@test "Torque's library is found in the loader's cache" {
    write_where
    pbs_job 0 -t -n "n2 n1 n3 n1" minirun ./where
    prints 0:n2 1:n1 2:n3 3:n1
    equal "$stderr" ""
}

@test "each host gets one keeper, the first one too if TM is asked for" {
    script parents <<<'echo "$(hostname):$PPID:$PBS_TASKNUM"'
    pbs_job 0 -n "n1 n2 n1 n2" minirun --launcher tm ./parents
    equal "$(wc -l <<<"$output") $(sort -u <<<"$output" | cut -d: -f1 | xargs)" "4 n1 n2"
    report '[.nodes[].transport]' '["tcp","tcp"]'
}

@test "the node file as host file changes nothing, and a part of it may be chosen" {
    write_where
    pbs_job 0 -n "n1 n3 n1 n2 n3" sh -c 'minirun -hostfile "$PBS_NODEFILE" ./where'
    prints 0:n1 1:n3 2:n1 3:n2 4:n3
    pbs_job 0 minirun -host n3:1,n2:1 ./where
    prints 0:n3 1:n2
}

@test "a host outside the allocation is refused" {
    pbs_job 125 -n "n1 n2" minirun -host n2,n3 touch ran
    says n3 allocation
    [[ ! -e ran ]]
}

@test "the documented job script runs Open MPI under OpenPBS and MPICH under Torque" {
    needs_mpi openmpi mpich5
    documented_script PBS >job
    cp "$(mpi_program openmpi probe)" app
    pbs_job 0 -n "n1 n1 n2 n2" bash job
    prints "size=4 sum=6"
    cp "$(mpi_program mpich5 probe)" app
    pbs_job 0 -t -n "n1 n1 n2 n2" bash job
    prints "size=4 sum=6"
}

@test "the daemon finds a library through the script's LD_LIBRARY_PATH, or that of -x" {
    install_with_needy_daemon
    pbs_job 0 -n "n1 n2 n3" sh -c 'export LD_LIBRARY_PATH=$PWD/lib; minirun hostname'
    prints n1 n2 n3
    pbs_job 0 -t -n "n1 n2 n3" minirun -x LD_LIBRARY_PATH="$PWD/lib" hostname
    prints n1 n2 n3
}

@test "the report names the node that lacks the daemon's library, and the library" {
    install_with_needy_daemon
    hide n3 "$WORK/lib"
    for mode in -nn1 -t; do
        pbs_job 125 "$mode" -n "n1 n2 n3" minirun -x LD_LIBRARY_PATH="$PWD/lib" hostname
        report '[.failures[] | [(.nodes[] | split(".")[0]), .stage, .kind, .subject]]' \
            '[["n3","daemon","library-not-found","libneeded.so.23"]]'
        says n3 libneeded.so.23 "$WORK/lib"
        never_says --ship # it does not send the daemon's files under PBS
    done
}

@test "a rank has its own node's PBS identity, and the script's umask and signals" {
    script show <<'END'
echo "$PBS_NODENUM/${PBS_VNODENUM-}/$(printenv HOSTNAME)/$(umask)/$PWD"
grep -q '^SigIgn:.0*$' /proc/self/status
END
    pbs_job 0 -n "n1 n1 n2" sh -c 'umask 027; env -u HOSTNAME minirun -ppn 1 ./show'
    prints "0///0027/$WORK" "1///0027/$WORK"
    pbs_job 0 -t -n "n1 n1 n2" sh -c 'umask 027; minirun -ppn 1 ./show'
    prints "0/0/n1/0027/$WORK" "1/2/n2/0027/$WORK"
}

@test "empty arguments and odd or large values reach another node whole" {
    script show <<<'printf "[%s]" "$@" "${EMPTY-unset}" "$ODD" "${#LARGE}"'
    EMPTY='' ODD=$'a "b"\n%41 \xff' LARGE=$(printf '%120000s' '') \
        pbs_job 0 -t minirun -host n2:1 ./show '' x ''
    equal "$output" $'[][x][][][a "b"\n%41 \xff][120000]'
}

@test "an environment that OpenPBS might lose gets a warning that names the largest variables" {
    large=$(printf '%100000s' '')
    ONE=$large TWO=$large THREE=$large pbs_job 0 -n "n1 n2" minirun true
    report '.warnings[0].kind' large-environment
    says THREE
}

@test "the ticket is in no argument list, and in no environment once the keeper has read it" {
    script show <<'END'
keeper=$(ps -o ppid= $PPID | xargs)
xargs -0 <"/proc/$keeper/cmdline"
cat /proc/{$keeper,$PPID,$$}/environ | grep -zc '^MINIRUN_BOOTSTRAP_[0-9]*=.' || true
END
    pbs_job 0 minirun -host n2:1 ./show
    equal "$output" "$PROGRAMS/minirun-keeper --bootstrap-in-environment"$'\n'0
}

@test "status 254 is a keeper that cannot be executed" {
    hide n2 "$PROGRAMS"
    pbs_job 125 -t minirun true
    blames n2 not-installed
    says "$PROGRAMS/minirun-keeper" --node-install
}

@test "status 256+n is a keeper that was killed" {
    script killed <<<'kill -SEGV $$'
    cover n2 "$PROGRAMS/minirun-keeper" killed
    pbs_job 125 -t minirun true
    blames n2 daemon-killed
    says SIGSEGV
}

@test "a refused spawn and a false success are both reported" {
    pbs_job 125 -t -f refuse:n2 -f phantom:n3 minirun touch ran
    blames n2,n3 tm-refused
    says "error 15010" "never ran"
    [[ ! -e ran ]]
}

@test "a task that never starts ends the job at the deadline" {
    pbs_job 125 -t -f silent:n2 minirun --start-timeout 2 -host n2 true
    blames n2 start-timeout
}

@test "a keeper with no way to the launcher speaks in the job's error file" {
    firewall n1 'ip saddr 10.74.1.2 tcp flags syn reject with tcp reset'
    pbs_job 125 -t -n "n1 n2" sh -c 'minirun true; s=$?; cat "$JOB_OUTPUT"; exit $s'
    blames n2 daemon-failed
    says "could not connect" "error file"
    [[ $output == "minirun-keeper on n2: "* ]]
}

@test "a task that runs needs no event" {
    pbs_job 0 -f mute:n2 -n "n1 n2 n3" minirun hostname
    prints n1 n2 n3
    equal "$stderr" ""
}

@test "the death of PBS's daemon during the start is reported" {
    pbs_job 125 -t -f crash:n2 -n "n1 n2" minirun true
    blames n2 tm-lost
    says "error 17002"
}

@test "an earlier launcher's obits are not believed" {
    pbs_job 0 -t -f stale:n2 -f stray:n3 -n "n1 n2 n3" minirun hostname
    prints n1 n2 n3
    equal "$stderr" ""
}

@test "a launcher that is killed leaves nothing, and does not harm the job's next" {
    write_hold
    script job <<'END'
minirun ./hold >held &
until [[ $(wc -l <held) == 3 ]] || ((SECONDS > 20)); do sleep 0.05; done 2>/dev/null
kill -KILL $!
minirun hostname
until [[ -z $(procs n2)$(procs n3) ]]; do sleep 0.05; done
while procs n1 | grep -q 'minirun-[k]eeper'; do sleep 0.05; done
END
    pbs_job 0 -t -n "n1 n2 n3" ./job
    prints n1 n2 n3
}

@test "two launchers share a job" {
    script meet <<<'touch "$1"; until [[ -e $2 ]]; do sleep 0.05; done; echo "$1:$(hostname)"'
    pbs_job 0 -n "n1 n2" sh -c 'minirun ./meet a b & minirun ./meet b a && wait $!'
    prints a:n1 a:n2 b:n1 b:n2
}

@test "qdel, which signals only the first node, lets the ranks of every node end gently" {
    script rank <<'END'
node=$(hostname)
trap ': >"warned.$node"; exit' TERM # no command, since a second SIGTERM would end that
setsid sleep 1000 &
touch "up.$node"
if [[ $MINIRUN_RANK == 0 ]]; then
    until [[ -e up.n2 && -e up.n3 ]]; do sleep 0.05; done
    qdel
fi
wait
END
    pbs_job 143 -n "n1 n2 n3" minirun ./rank
    equal "$(echo warned.*)" "warned.n1 warned.n2 warned.n3"
    blames "" interrupted
    report .exit_status 143
}

@test "the first node's ranks are in the job's session, which PBS accounts for and suspends" {
    pbs_job 0 -n "n1 n1" sh -c 'echo $$; minirun sh -c "ps -o sid= \$\$"'
    prints "${lines[0]}" "${lines[0]}" "${lines[0]}"
}

@test "a SIGUSR1 for the first node's session, as from qsig, reaches every rank once" {
    write_count
    script job <<'END'
signal_session() { for pid in $(pgrep -s 0); do [[ $pid == "$$" ]] || kill "-$1" "$pid"; done; }
mkfifo orders
minirun ./count &
read -r signal <orders
signal_session "$signal"
wait $!
END
    submit_in_background pbs -b "$HOME/stand-in" -n "n1 n1 n2" ./job
    signals_arrive_once 3 sh -c 'echo $0 >orders'
    ends_with 0
}

@test "a SIGUSR1 for minirun's own processes alone reaches every rank once, too" {
    write_count
    submit_in_background pbs -b "$HOME/stand-in" -n "n1 n2" minirun ./count
    eventually has_lines 2 up
    signals_arrive_once 2 bash -c 'kill -$3 $0 $1 $2' "$(pid_on n1 minirun)" "$(pid_on n1 minirund)" \
        "$(pid_on n1 minirun-keeper)"
    ends_with 0
}

@test "the script's OMP_NUM_THREADS wins over the one that PBS sets on each node" {
    pbs_job 0 -n "n1 n2" env OMP_NUM_THREADS=3 minirun printenv OMP_NUM_THREADS
    prints 3 3
}

@test "with --launcher tm, a library that cannot be opened is an error that says why" {
    pbs_job 125 env PBS_CONF_FILE=/nowhere minirun --launcher tm true
    report '.failures[0].kind' tm-unusable
    says /nowhere libpbs.so.0 libtorque.so.2
}

@test "the library may be named, or be found through LD_LIBRARY_PATH alone" {
    pbs_job 0 -n "n1 n2" env PBS_CONF_FILE=/nowhere \
        minirun --tm-library "$HOME/stand-in/lib/libpbs.so.0" hostname
    prints n1 n2
    pbs_job 0 -n "n1 n2" env PBS_CONF_FILE=/nowhere LD_LIBRARY_PATH="$HOME/stand-in/lib" \
        minirun hostname
    prints n1 n2
}

@test "outside a job, --launcher tm is refused" {
    launch 125 --launcher tm -host n1 true
    says PBS
}
