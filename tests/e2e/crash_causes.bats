#!/usr/bin/env bats
# The cause of a crash is named where a node has evidence of it, and its advice cures it.
# cluster: -n 3
# shellcheck disable=SC2016,SC2154 # the ranks' shells expand these; bats sets $stderr
load helpers
load stuck
load crashes

@test "a stack that reaches its limit is named, and a larger ulimit -s cures it" {
    for library in "${ALL_LIBRARIES[@]}"; do
        build_crasher "$library"
        ulimit -Ss 8192
        launch 139 --stacks always -H n1,n2 ./crasher recurse
        blames n2 signal
        equal "$(detail cause)" "its stack reached the limit, ulimit -s 8192"
        says "$(place crasher.c descend) (recursive)" "raise ulimit -s"
    done
    ulimit -Ss 65536
    launch 0 -H n1,n2 ./crasher recurse
}

@test "UCX's backtrace shows an overflow without tracing, and a thread's is told apart" {
    build_crasher mpich
    ulimit -Ss 8192
    launch 139 -H n1,n2 ./crasher recurse
    says "its stack reached the limit"
    build_plain
    launch 139 --stacks always -H n1 ./plain thread-overflow
    says "one of its threads overflowed" OMP_STACKSIZE
}

@test "a hard limit that lowered the user's stack limit is told after any SIGSEGV" {
    build_plain
    ulimit -Ss 65536
    printf '%s\n' '#!/bin/bash' 'exec ssh "${@:1:$#-1}" "ulimit -s 8192; ${!#}"' >limited-ssh
    chmod +x limited-ssh
    launch 139 --rsh ./limited-ssh -H n1 ./plain
    equal "$(detail 'stack limit')" "you set ulimit -s 65536, but that node's hard limit lowered it to 8192"
    equal "$(detail cause)" ""
}

@test "a crash whose cause is unknown gets no guess" {
    build_plain
    for how in store trap bus; do
        run minirun --report-json report.json --stacks always -H n1 ./plain "$how"
        blames n1 signal
        equal "$(detail cause)$(detail try)" ""
    done
}

@test "a small /dev/shm is named on its node alone, and enlarging it cures" {
    on n2 mount -o remount,size=64m /dev/shm
    defer on n2 mount -o remount,size=50% /dev/shm
    for library in "${ALL_LIBRARIES[@]}"; do
        build_crasher "$library"
        run minirun --timeout 60 --report-json report.json -H n1:2,n2:2 ./crasher window
        echo "$output"
        report '[.failures[].nodes[]] | unique' '["n2"]'
        equal "$(detail cause)" "/dev/shm holds only 64 MiB there"
        remove_library_files
    done
    on n2 mount -o remount,size=256m /dev/shm
    launch 0 -H n1:2,n2:2 ./crasher window
}

@test "a SIGBUS from another file is not blamed on a small /dev/shm" {
    on n2 mount -o remount,size=64m /dev/shm
    defer on n2 mount -o remount,size=50% /dev/shm
    build_crasher mpich
    for hosts in n1,n2 n2:2; do
        launch 135 -H "$hosts" ./crasher past-file
        equal "$(detail cause)$(detail try)" ""
        says "/dev/shm holds only 64 MiB there, but was not seen to be full"
    done
    launch 135 --stacks always -H n2:2 ./crasher past-file all
    never_says /dev/shm
    launch 135 --stacks always -H n2:2 ./crasher window
    equal "$(detail cause)" "/dev/shm holds only 64 MiB there"
}

@test "a refused process_vm_readv is named, and the advice cures it" {
    cc -o refuse "$SOURCE/tests/programs/refuse.c"
    for library in openmpi mpich5 mvapich; do
        build_crasher "$library"
        run minirun --timeout 60 -H n1:2 ./refuse process_vm_readv ./crasher large
        [[ $output == *"process_vm_readv, by which MPI copies between ranks, is refused"* ]]
        [[ $output =~ try\ +-x\ ([^,]+), ]]
        launch 0 -x "${BASH_REMATCH[1]}" -H n1:2 ./refuse process_vm_readv ./crasher large
        equal "$stderr" ""
    done
}

@test "a stale program is reported against its node, though another fails first inside MPI" {
    for library in openmpi mpich5; do
        build_crasher "$library" -DCELL_COUNT=40
        mv crasher "stale-$library"
        build_crasher "$library"
        mv crasher "$library"
        cover n1 "$library" "stale-$library"
        run minirun --report-json report.json -H n1,n2,n3 "./$library" cells
        blames n3 abort
        report '[.warnings[] | .kind, .nodes, .subject]' "[\"drift\",[\"n1\"],\"$WORK/$library\"]"
        [[ $output == *"likely cause"* ]]
    done
}

@test "beside a failure in the program's own code, another build is only a fact" {
    build_crasher openmpi -DCELL_COUNT=40
    mv crasher stale
    build_crasher openmpi
    cover n1 crasher stale
    launch 3 -H n1,n2 ./crasher mpi-abort
    blames n2 abort
    report '[.warnings[] | .kind, .nodes]' '["drift",["n1"]]'
    launch 139 -H n2,n1 ./crasher segv
    says differs
    never_says "  cause  "
    never_says "  try  "
    launch 0 -H n1,n2 ./crasher
    equal "$stderr" ""
}

@test "another MPI version on one node is reported against it" {
    needs_mpi openmpi5
    build_crasher openmpi
    mkdir site
    cover n2 site "$MINIRUN_CONDA/openmpi5/lib"
    LD_LIBRARY_PATH=$PWD/site run minirun --timeout 10 --report-json report.json -H n1,n2 ./crasher
    echo "$output"
    report '[(.failures + .warnings)[] | select(any(.details[]; .label == "differs" and (.text | test("libmpi")))).nodes[]]' '["n2"]'
}

# solver_for LIBRARY: ./libsolver.so, and ./main.c which calls it.
solver_for() {
    printf '%s\n' '#include <mpi.h>' 'int solve(void) { int r; return MPI_Comm_rank(MPI_COMM_WORLD, &r); }' >solver.c
    printf '%s\n' '#include <mpi.h>' 'int solve(void);' \
        'int main(void) { MPI_Init(0, 0); solve(); return MPI_Finalize(); }' >main.c
    "mpicc.$1" -shared -fPIC -o libsolver.so solver.c
    ulimit -c 0
}

@test "two MPI libraries in one program are named with their users, by --check too" {
    needs_mpi openmpi mpich
    solver_for mpich
    mpicc.openmpi -o both main.c "$PWD/libsolver.so"
    launch 139 -H n1,n2 ./both
    says "loads two MPI libraries, libmpi.so.40 and libmpich.so.12" "(Open MPI), for ./both" \
        "(MPICH or a relative), for $PWD/libsolver.so"
    equal "$(count_of 'loads two MPI libraries')" 1
    launch 0 --check -H n1,n2 ./both
    report '[.warnings[] | select(.kind == "mixed-mpi").nodes]' '[["n1","n2"]]'
}

# hang_in_python LIBRARY...: each rank opens them, and the job meets its limit once all have.
hang_in_python() {
    cat >open.py <<'END'
import ctypes, os, sys, time
for name in sys.argv[1:]:
    ctypes.CDLL(name)
open("ready." + os.environ["MINIRUN_RANK"], "w").close()
while not os.path.exists("go"):
    print(flush=True)
    time.sleep(0.2)
time.sleep(999)
END
    rm -f go ready.*
    launch_in_background --output-timeout 8 -H n1,n2 /usr/bin/python3 open.py "$@"
    eventually are_ready 2
    touch go
    ends_with 124
}

@test "MPI libraries that Python has opened are compared, and two in one process are named" {
    needs /usr/bin/python3
    needs_mpi openmpi mpich openmpi5
    hang_in_python libmpi.so.40 libmpich.so.12
    report '[.warnings[] | .kind, .nodes]' '["mixed-mpi",["n1","n2"]]'
    says "loads two MPI libraries, libmpi.so.40 and libmpich.so.12"
    mkdir site
    cover n1 site "$MINIRUN_CONDA/openmpi5/lib"
    LD_LIBRARY_PATH=$PWD/site hang_in_python libmpi.so.40
    report '[.warnings[] | .kind, .nodes, .subject]' '["drift",["n1"],"libmpi.so.40"]'
}

@test "two libraries that share an ABI are no fault" {
    needs_mpi mpich mpich5
    solver_for mpich
    cc -o both main.c "$PWD/libsolver.so" -I"$MINIRUN_CONDA/mpich5/include" -L"$MINIRUN_CONDA/mpich5/lib" \
        -lmpi -Wl,-rpath,"$MINIRUN_CONDA/mpich5/lib",--allow-shlib-undefined
    launch 0 --check -H n1 ./both
    report '[.warnings[] | select(.kind == "mixed-mpi")]' '[]'
}

@test "a file that has the name of another MPI is named" {
    build_crasher mpich
    needs_mpi openmpi
    mkdir lib
    ln -s "$(cc -print-file-name=libmpi.so.40)" lib/libmpich.so.12
    for mode in --check --timeout=20; do
        LD_LIBRARY_PATH=$PWD/lib run minirun "$mode" -H n1 ./crasher
        [[ $output == *"libmpich.so.12 should be MPICH or a relative, but is Open MPI"* ]]
    done
}

@test "ranks whose wrapper drops their variables are warned of as singletons" {
    printf '%s\n' '#!/bin/sh' 'exec env -i PATH="$PATH" "$@"' >container
    chmod +x container
    for library in openmpi mpich; do
        build_crasher "$library"
        for wrapper in 'env -i PATH=/usr/bin' ./container; do
            # shellcheck disable=SC2086 # several words
            launch 0 -H n1,n2 $wrapper ./crasher
            equal "$output" $'done with 1 ranks\ndone with 1 ranks'
            report '[.warnings[] | .kind, .subject, .nodes]' '["singletons","./crasher",["n1","n2"]]'
            says "env -i drops"
        done
    done
    printf '%s\n' '#!/bin/sh' 'APP=$(dirname "$0")/crasher' './container "$APP"' >outer
    chmod +x outer
    launch 0 -H n1,n2 nice ./outer
    report '[.warnings[].kind]' '["singletons"]'
    launch 0 -H n1,n2 sh -c 'env -i true; ldd ./crasher'
    equal "$stderr" ""
    launch 0 -H n1,n2 env A=1 ./crasher
    equal "$stderr" ""
    launch 0 -H n1,n2 env ls -i ./crasher
    equal "$stderr" ""
    launch 0 -H n1,n2 env -i /bin/true
    equal "$stderr" ""
}

@test "singletons behind su and setpriv, and those of a Python script, are warned of too" {
    needs_root
    needs su setpriv /usr/lib/python3/dist-packages/mpi4py
    build_crasher mpich
    launch 0 -H n1,n2 su -l root -c "$PWD/crasher fine"
    says "su drops"
    launch 0 -H n1,n2 setpriv --reset-env ./crasher
    says "setpriv --reset-env drops"
    printf '%s\n' 'from mpi4py import MPI' 'print(MPI.COMM_WORLD.size)' >size.py
    launch 0 -H n1,n2 env -i PATH=/usr/bin python3 size.py
    equal "$output" $'1\n1'
    says "size.py imports mpi4py, but its ranks never contacted minirun"
}

@test "an MPI program that is only a tool's argument is no singleton" {
    needs /usr/bin/python3
    build_crasher mpich
    echo 'import mpi4py' >size.py
    for command in 'env -i ldd ./crasher' 'APP=./crasher; env -i ldd $APP' 'unset PMI_RANK; ls -l ./crasher' \
        'env -i true && test -x ./crasher' 'env -i cat size.py' 'env -i /usr/bin/python3 -m tokenize size.py'; do
        launch 0 -H n1,n2 sh -c "$command"
        equal "$stderr" ""
    done
    launch 0 -H n1,n2 sh -c 'ls >&2 && env -i 2>&1 nice ./crasher'
    says "env -i drops"
    launch 0 -H n1,n2 env -i sh -c 'ls && ./crasher'
    says "env -i drops"
}
