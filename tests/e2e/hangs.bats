#!/usr/bin/env bats
# Hangs that minirun names unasked, and healthy jobs that look like them.
# cluster: -n 3
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # the ranks' shells expand these; bats sets $stderr
load helpers
load stuck

PYTHON=/usr/bin/python3

@test "an exception in one Python rank is named once, and -m mpi4py ends such a job" {
    needs /usr/lib/python3/dist-packages/mpi4py
    cat >solve.py <<'END'
from mpi4py.MPI import COMM_WORLD as world
print("kept in the buffer until the end")
if world.rank == 1:
    raise ValueError("the mesh\nhas a hole")
world.Barrier()
END
    launch_in_background -H n1,n2,n3 sh -c "$PYTHON solve.py; true"
    eventually grep -q 'python -m mpi4py' err
    end_job
    says "minirun: n2, rank 1: printed a Python traceback and waits in MPI_Finalize, while other ranks wait in MPI_Barrier"
    report '[.warnings[] | [.kind, .ranks, .evidence]]' '[["python-exception",[1],"ValueError: the mesh\nhas a hole"]]'
    equal "$(grep -c 'printed a Python' err)" 1
    launch 1 -H n1,n2,n3 $PYTHON -m mpi4py solve.py
    blames n2 abort
}

@test "an exception that its script cannot catch is named though the others poll outside MPI" {
    needs /usr/lib/python3/dist-packages/mpi4py
    cat >poll.py <<'END'
import time
from mpi4py.MPI import COMM_WORLD as world
def main():
    if world.rank == 1:
        raise KeyError("cells")
    request = world.irecv(source=1)
    while not request.test()[0]:
        time.sleep(0.5)
if __name__ == "__main__":
    main()
END
    launch_in_background -H n1,n2 $PYTHON "$PWD/poll.py"
    eventually grep -q 'python -m mpi4py' err
    end_job
    report '[.warnings[] | [.kind, .ranks, .evidence]]' "[[\"python-exception\",[1],\"KeyError: 'cells'\"]]"
}

# Rank 1 works on, rank 2 finishes early, and rank 0 waits for rank 1. Each line of "looks" is a
# time that minirun-stacks ran on rank 0's node, which only the second step of a look reaches.
@test "a caught exception gets no word, even if its rank goes on to MPI_Finalize" {
    needs /usr/lib/python3/dist-packages/mpi4py
    cat >recover.py <<'END'
import os, time, traceback
from mpi4py.MPI import COMM_WORLD as world
if world.rank > 0:
    try:
        open("optional.dat")
    except OSError:
        traceback.print_exc()
if world.rank == 0:
    world.recv(source=1)
if world.rank == 1:
    while not os.path.exists("go"):
        time.sleep(0.1)
    world.send(0, dest=0)
END
    cp "$PROGRAMS/minirun-stacks" real
    printf '#!/bin/sh\necho >>%s/looks\nexec %s/real\n' "$WORK" "$WORK" >counting
    chmod +x counting
    cover n1 "$PROGRAMS/minirun-stacks" counting
    launch_in_background -H n1,n2,n3 $PYTHON recover.py
    eventually has_lines 2 looks
    touch go
    ends_with 0
    never_says minirun
    report .warnings '[]'
}

@test "a quiet job gets no word and is not traced, nor is one that goes on after a traceback" {
    build_stuck mpich5
    printf '#!/bin/sh\ntouch %s/traced\n' "$WORK" >spy
    chmod +x spy
    for node in n1 n2; do cover "$node" "$PROGRAMS/minirun-stacks" spy; done
    launch_in_background -H n1,n2 sh -c '[ $MINIRUN_RANK = 0 ] ||
        { echo "Traceback (most recent call last):"; sleep 3; echo recovered; } & exec ./stuck late go'
    eventually are_ready 2
    eventually grep -q recovered out
    sleep 8
    touch go
    ends_with 0
    equal "$stderr" ""
    [[ ! -e traced ]]
}

# warns_of_the_tool LIBRARY
warns_of_the_tool() {
    build_stuck "$1"
    cp stuck tool
    launch_in_background -H n1,n2 ./stuck tool './tool fine'
    eventually grep -q 'minirun -n 1' err
    end_job
    says "minirun: n2, rank 1: a second process, tool, claims this rank, which stuck already has"
    report '[.warnings[] | [.kind, .ranks]]' '[["rank-claimed-twice",[1]]]'
    launch 0 -H n1,n2 ./stuck tool 'minirun -n 1 ./tool fine'
    equal "$(sort <<<"$output" | xargs)|$stderr" "1 ranks 2 ranks|"
}

@test "a rank runs an MPI tool: Debian's Open MPI" { warns_of_the_tool openmpi; }
@test "a rank runs an MPI tool: Debian's MPICH" { warns_of_the_tool mpich; }
@test "a rank runs an MPI tool: Open MPI 5" { warns_of_the_tool openmpi5; }
@test "a rank runs an MPI tool: MPICH 5" { warns_of_the_tool mpich5; }
@test "a rank runs an MPI tool: MVAPICH" { warns_of_the_tool mvapich; }
@test "a rank runs an MPI tool: Intel MPI" { warns_of_the_tool intel; }

@test "a script that starts a program again after its crash is not a second claim" {
    build_stuck mpich
    launch 0 -H n1 -n 1 sh -c './stuck tool "kill -KILL \$PPID"; ./stuck fine'
    equal "$output" "1 ranks"
    report .warnings '[]'
}

@test "a node with a build for another MPI family ends the job, which names the builds" {
    build_stuck mpich
    mv stuck other
    build_stuck openmpi
    on n2 mount --bind other stuck
    defer sh -c 'on n2 umount -q "$0" || true' "$WORK/stuck"
    launch 125 -H n1,n2,n3 ./stuck fine
    blames n2 mixed-protocols
    says "n2, rank 1: waiting in a PMI barrier, while other ranks wait in a PMIx fence"
    [[ $stderr == *"n2: stuck with /"*"/libmpich.so"*"n[1,3]: stuck with /"*"/libmpi.so"* ]]
    on n2 umount stuck
    launch 0 -H n1,n2,n3 ./stuck fine
}

@test "so do two families within one node, with stacks turned off" {
    build_stuck openmpi5
    mv stuck other
    build_stuck mpich
    launch 125 --stacks never -H n1:3 -n 2 ./stuck fine : -n 1 ./other fine
    report '[.failures[] | [.kind, .ranks]]' '[["mixed-protocols",[2]]]'
    says "waiting in a PMIx fence"
}

# Rank 0 waits in the second program's barrier while rank 1 is between the two.
@test "a script may run an Open MPI program and then an MPICH one" {
    build_stuck mpich5
    mv stuck second
    build_stuck openmpi
    launch 0 -H n1,n2 sh -c './stuck fine && sleep $((MINIRUN_RANK * 5)) && ./second fine'
    equal "$output|$stderr" $'2 ranks\n2 ranks|'
}
