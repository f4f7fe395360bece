#!/usr/bin/env bats
# Jobs that outlive the death of a rank or a node.
# shellcheck disable=SC2016,SC2154 # the ranks' shells expand these; bats sets $stderr
load helpers

export OMPI_MCA_pml=ob1 OMPI_MCA_btl=^ofi,openib,uct

use_survivor() {
    needs_mpi openmpi5
    ln -s "$(mpi_program openmpi5 survivor)" survivor
}

@test "survivors on the dead rank's node and on others hear of it, and give the job their status" {
    use_survivor
    launch 0 --with-ft ulfm -H n1:2,n2:2 ./survivor kill 0
    equal "$output" "3 of 3 survivors were told"
    report '[.failures, (.warnings[] | .kind, .nodes, .ranks)]' '[[],"signal",["n2"],[3]]'
    says "was killed by SIGKILL" "the other ranks went on without it"
    launch 3 --with-ft ulfm -H n1:3 ./survivor exit 3
    equal "$output" "2 of 2 survivors were told"
    report '[.failures[].ranks[]], [.warnings[].ranks[]]' $'[0,1]\n[2]'
}

@test "survivors hear of a lost node" {
    use_survivor
    launch_in_background --with-ft ulfm -H n1:2,n2 ./survivor wait 0
    eventually grep -q waiting out
    on n2 kill -KILL "$(pid_on n2 minirund)"
    ends_with 0
    equal "$output" $'waiting\n2 of 2 survivors were told'
    report '[.failures, (.warnings[] | .nodes)]' '[[],["n2"]]'
}

@test "a death that the others do not survive is the job's failure" {
    use_survivor
    launch 137 --with-ft ulfm -H n1:2,n2 ./survivor fatal 0
    blames n2 signal
    launch 137 --with-ft no -H n1:2,n2 ./survivor kill 0
    blames n2 signal
}

@test "with --with-ft, a rank that never reaches MPI_Init still ends the job" {
    use_survivor
    launch 127 --with-ft ulfm -H n1,n2 -n 1 ./survivor kill 0 : -n 1 ./missing
    blames n2 program-not-found
    launch 125 --with-ft checkpoint true
    says "'checkpoint' is not one of: ulfm no"
}

# A PMI-1 client. Rank 1 dies once all have met. Rank 0 catches SIGUSR1, and rank 2 would die of it.
write_client() {
    cat >client <<'END'
#!/bin/bash
ask() { echo "cmd=$*" >&"$PMI_FD" && until read -r reply <&"$PMI_FD"; do :; done; }
signalled=no
((PMI_RANK != 0)) || trap signalled=yes USR1
ask init pmi_version=1 pmi_subversion=1
ask barrier_in
((PMI_RANK != 1)) || exit 3
$1
echo "$PMI_RANK: signalled: $signalled, dead: ${reply##*value=}"
ask finalize
END
    chmod +x client
}

@test "-disable-auto-cleanup signals those who expect it, names the dead, and no barrier waits for them" {
    write_client
    for hosts in n1:3 n1,n2,n3; do
        launch 3 -disable-auto-cleanup -H "$hosts" ./client 'eval ask barrier_in; ask get key=PMI_dead_processes'
        equal "$(sort <<<"$output")" $'0: signalled: yes, dead: 1\n2: signalled: no, dead: 1'
        report '[.failures[].ranks[]]' '[1]'
    done
}

@test "--keep-going sends no signal" {
    write_client
    launch_in_background --trace --keep-going -H n1,n2,n3 ./client 'eval until [[ -e go ]]; do sleep 0.05; done; ask get key=PMI_dead_processes'
    eventually grep -q "rank 1 exited" err
    touch go
    ends_with 3
    equal "$(sort <<<"$output")" $'0: signalled: no, dead: \n2: signalled: no, dead: '
}

@test "--initial-errhandler sets Open MPI 5's first handler" {
    use_survivor
    launch 0 --with-ft ulfm --initial-errhandler mpi_errors_return -H n1,n2 ./survivor fatal 0
    equal "$output" "1 of 1 survivors were told"
    launch 125 --initial-errhandler ignore true
    says "'ignore' is not one of: mpi_errors_are_fatal"
}

@test "--initial-errhandler draws one warning where the library has no such handlers" {
    for library in openmpi mpich mpich5; do
        use "$library" probe
        launch 0 --initial-errhandler mpi_errors_return -H n1,n2 ./probe
        report '[.warnings[] | .kind, .nodes]' '["unused-setting",["n1","n2"]]'
        says "--initial-errhandler is ignored"
    done
    launch 0 --initial-errhandler mpi_errors_are_fatal -H n1 ./probe
    equal "$stderr" ""
    use openmpi5 probe
    launch 0 --initial-errhandler mpi_errors_return -H n1 ./probe
    equal "$stderr" ""
}
