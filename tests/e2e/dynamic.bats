#!/usr/bin/env bats
# MPI_Comm_spawn, the name service, MPI Sessions and PMI-2, across nodes.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # the ranks' shells expand these; bats sets $stderr
load helpers

# These spare Open MPI a second of sleep. With UCX, conda-forge's MPICH and MVAPICH cannot open a
# port under any launcher.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=^ofi,openib,uct MPIR_CVAR_CH4_NETMOD=ofi

# MPICH 5 keeps files in /dev/shm until MPI_Finalize, and cannot be told to put them elsewhere.
sweep_up_after_mpich() {
    for node in n1 n2 n3; do on "$node" find /dev/shm -name 'mpich_*' -delete; done
}

# spawns LIBRARY: the children go to two nodes that are not yet started, and to a parent's.
spawns() {
    use "$1" spawner
    launch 0 -np 2 -H n1,n2,n3,n4 ./spawner 3 - ./spawner word
    equal "$output" "0/3 0 n3 $WORK word"$'\n'"1/3 0 n4 $WORK word"$'\n'"2/3 0 n1 $WORK word"
    never_says minirun
}

# bats test_tags=threads
@test "Open MPI 4 spawns across nodes" { spawns openmpi; }
@test "Open MPI 5 spawns across nodes" { spawns openmpi5; }
@test "MPICH 5 spawns across nodes" { spawns mpich5; }
@test "MVAPICH spawns across nodes" { spawns mvapich; }

@test "MPI_Comm_spawn_multiple gives each program its number, arguments, host and directory" {
    mkdir elsewhere
    for library in openmpi mpich5; do
        use "$library" spawner
        launch 0 -np 1 -H n1,n2,n3 ./spawner 1 host=n3 ./spawner 'one word' \
            1 wdir=elsewhere "$WORK/spawner" two
        equal "$output" "0/2 0 n3 $WORK one word"$'\n'"1/2 1 n2 $WORK/elsewhere two"
    done
}

@test "children on another node do not inherit what suited their parent's node" {
    use openmpi spawner
    launch 0 -np 1 -H n1,n2 ./spawner 2 host=n2 ./spawner word
    equal "$output|$stderr" "0/2 0 n2 $WORK word"$'\n'"1/2 0 n2 $WORK word|"
}

@test "a spawned rank's MPI_Abort is in the report, and does not return" {
    for library in openmpi mpich5; do
        use "$library" spawner
        launch 42 -np 1 -H n1,n2,n3 ./spawner 2 - ./spawner abort
        blames n3 abort
        report '.failures[0] | [.world, .ranks]' '[1,[1]]'
        says "n3, spawned rank 1: ./spawner called MPI_Abort with code 42"
        equal "$output" ""
    done
    sweep_up_after_mpich
}

@test "a spawned program that is missing is diagnosed" {
    use openmpi spawner
    launch 127 -np 1 -H n1,n2 ./spawner 1 - ./missing word
    blames n2 program-not-found
    says "n2, spawned rank 0: program ./missing not found"
}

@test "a spawned program that never calls MPI_Init does not leave its parent waiting" {
    for library in openmpi mpich5; do
        use "$library" spawner
        launch 1 -np 1 -H n1,n2 ./spawner 1 - true word
        blames n2 exit-before-init
    done
    sweep_up_after_mpich
}

@test "a node that cannot be started for a spawn is in the report" {
    use openmpi spawner
    launch 125 -np 1 -H n1,n99 ./spawner 1 - ./spawner word
    report '[.failures[] | .nodes, .stage]' '[["n99"],"ssh"]'
}

@test "a refused spawn is an error that the program can handle, and minirun says why" {
    for library in openmpi mpich5; do
        use "$library" spawner
        launch 0 -np 1 -H n1,n2 ./spawner 1 host=n4 ./spawner word
        equal "$output" "the spawn failed"
        says "cannot do MPI_Comm_spawn: host n4 is not one of the job's"
    done
}

@test "ranks publish, look up and unpublish a port, and connect through it twice" {
    for library in openmpi openmpi5 mpich5; do
        use "$library" rendezvous
        launch 0 -H n1,n2 ./rendezvous connect
        equal "$(xargs <<<"$output")" \
            "before: absent published: found received 100 received 200 after: absent"
    done
}

@test "a name has one publisher at a time" {
    launch 0 -np 1 -H n1 bash -c 'for request; do
            echo "cmd=$request" >&"$PMI_FD" && read -r reply <&"$PMI_FD" && echo "${reply#cmd=}"
        done' - 'publish_name service=s port='{1,2} 'lookup_name service=s' \
        'unpublish_name service=s'{,}
    equal "$output" "publish_result info=ok rc=0 msg=success
publish_result info=ok rc=-1 msg=failure
lookup_result port=1 info=ok rc=0 msg=success
unpublish_result info=ok rc=0 msg=success
unpublish_result info=ok rc=-1 msg=failure"
}

@test "Slurm's libpmi2 wires up, and aborts" {
    needs /usr/include/slurm/pmi2.h
    cc -D_GNU_SOURCE -o client "$SOURCE/tests/programs/pmi2_client.c" -lpmi2
    launch 0 -H n1:2,n2:3 -np 3 ./client : -np 1 ./client
    equal "$(sort <<<"$output")" "0/4 0 5 (vector,(0,2,2)) a;b=n1 0
1/4 0 5 (vector,(0,2,2)) a;b=n2 0
2/4 0 5 (vector,(0,2,2)) a;b=n2 2
3/4 1 5 (vector,(0,2,2)) a;b=n1 2"
    launch 1 -H n1,n2 ./client "out of luck"
    blames n2 abort
    says "out of luck"
}

@test "MPI Sessions over PMI-1" {
    use mpich5 sessions
    launch 0 -H n1:2,n2 ./sessions
    equal "$output" "size=3 sum=3"
}

# serves_with ENVIRONMENT: the daemons get that conda-forge environment's libpmix.
serves_with() {
    needs_mpi "$1"
    export MINIRUN_DAEMON_ENV=LD_LIBRARY_PATH=$MINIRUN_CONDA/$1/lib
    use openmpi5 sessions
    for hosts in n1:3 n1:2,n2; do
        launch 0 -H "$hosts" ./sessions
        equal "$output" "size=3 sum=3"
    done
    spawns openmpi
}

@test "a daemon with libpmix 5 serves Open MPI's sessions and spawns" { serves_with openmpi5; }
@test "a daemon with libpmix 6 serves Open MPI's sessions and spawns" { serves_with pmix6; }

@test "a daemon with libpmix 4 says that it cannot serve Open MPI's sessions" {
    pkg-config --max-version 4.99 pmix || skip "the system's libpmix is newer than 4"
    use openmpi5 sessions
    launch 125 --daemon-env LD_LIBRARY_PATH="$(pkg-config --variable=libdir pmix)" -H n1:2,n2 ./sessions
    report '.failures[0].kind' pmix-failed
    says "MPI Sessions and PMIx groups need libpmix 5 or later" "minirun stopped the 3 ranks."
}
