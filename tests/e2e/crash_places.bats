#!/usr/bin/env bats
# A crash or an abort is told with its place in the source.
# cluster: -n 2
# shellcheck disable=SC2016,SC2154 # the ranks' shells expand these; bats sets $stderr
load helpers
load stuck
load crashes

@test "a printed backtrace is resolved; a library that prints none has --stacks always named" {
    for library in "${ALL_LIBRARIES[@]}"; do
        build_crasher "$library"
        launch 139 -H n1,n2 ./crasher segv
        blames n2 signal
        fails_at crasher.c store_cell store
        says "$(place crasher.c fail-segv)"
        equal "$(detail try)" ""
    done
    build_crasher mpich5
    launch 139 -x UCX_HANDLE_ERRORS=none -H n1,n2 ./crasher segv
    equal "$(detail try)" "--stacks always, to see where it crashes"
}

@test "a program's own handler of SIGSEGV still runs, though UCX is asked for backtraces" {
    needs_mpi mpich5 mvapich intel
    for library in mpich5 mvapich intel; do
        launch 0 -H n1,n2 "$(mpi_program "$library" culprit)" handled
        equal "$stderr" ""
    done
}

@test "--stacks always gives the place of a crash with every library, and the call that it was in" {
    for library in "${ALL_LIBRARIES[@]}"; do
        build_crasher "$library"
        launch 139 --stacks always -H n1,n2 ./crasher segv
        blames n2 signal
        fails_at crasher.c store_cell store
    done
    launch 139 --stacks always -H n1,n2 ./crasher bad-buffer
    report '.stacks[0].call' MPI_Pack
}

@test "an abort has its place, and a rank that has moved on shows none" {
    for library in "${ALL_LIBRARIES[@]}"; do
        build_crasher "$library"
        launch 3 -H n1,n2 sh -c './crasher mpi-abort; sleep 100'
        blames n2 abort
        says "called MPI_Abort with code 3"
        if [[ $library != @(mpich5|mvapich) ]] || ! report '.stacks' '[]'; then
            fails_at crasher.c reject_input reject
            report '.stacks[0].call' MPI_Abort
        fi
    done
}

@test "a rank that goes on after its abort has no stack, however late the daemon hears" {
    build_crasher mpich5
    launch_in_background -H n1,n2 ./crasher abort-on-cue
    eventually test -e waiting
    kill -STOP "$(pid_on n2 minirund)"
    touch cue
    eventually test -e went-on
    kill -CONT "$(pid_on n2 minirund)"
    ends_with 3
    report .stacks '[]'
    says "the rank had moved on"
}

@test "an error that the library treats as fatal is told with its call, and keeps kind and status" {
    for library in "${ALL_LIBRARIES[@]}"; do
        build_crasher "$library"
        launch "$([[ $library == openmpi* ]] && echo 15 || echo 14)" -H n1,n2 ./crasher truncate
        blames n2 abort
        report '.failures[0].message' "MPI_Recv failed: message truncated"
        never_says "called MPI_Abort"
        [[ $library == @(mpich5|mvapich) ]] || fails_at crasher.c pass_cells receive
    done
}

# The reduction stands for a part of Open MPI that gives up.
@test "a library that gives up without naming an error has its abort code called just that" {
    needs_mpi openmpi
    printf '%s\n' '#include <mpi.h>' 'int ompi_mpi_abort(MPI_Comm, int), a, b; MPI_Op op;' \
        'void fail(void *x, void *y, int *n, MPI_Datatype *t) { ompi_mpi_abort(MPI_COMM_WORLD, -1); }' \
        'int main(void) { MPI_Init(0, 0); MPI_Op_create(fail, 1, &op); MPI_Reduce_local(&a, &b, 1, MPI_INT, op); }' >quit.c
    mpicc.openmpi -o quit quit.c
    launch 255 -H n1 ./quit
    report '.failures[0].message' "MPI_Reduce_local failed (abort code -1)"
}

@test "all ranks that make one mistake share a paragraph, and Open MPI's text appears once" {
    for library in openmpi openmpi5; do
        build_crasher "$library"
        launch 6 -H n1:2,n2:2 ./crasher bad-rank all
        report '[.failures[] | .message, .ranks]' '["MPI_Send failed: invalid rank",[0,1,2,3]]'
        equal "$(count_of 'An error occurred in MPI_Send')" 1
        launch 3 -H n1:2,n2:2 ./crasher mpi-abort all
        report '[.failures[].ranks]' '[[0,1,2,3]]'
        equal "$(count_of 'MPI_ABORT was invoked')" 1
        says "--mca orte_base_help_aggregate 0 shows all"
    done
}

@test "help texts can all be had, and a program's own text between such rules is never dropped" {
    build_crasher openmpi
    launch 3 -H n1,n2 --mca orte_base_help_aggregate 0 ./crasher mpi-abort all
    equal "$(count_of 'MPI_ABORT was invoked')" 2
    printf -v rule '%074d' 0
    printf '%s\n' "${rule//0/-}" 'this MPI job' 'residual 1' "${rule//0/-}" >table
    launch 0 -H n1,n2 sh -c 'cat table >&2'
    equal "$(count_of residual)" 2
}

@test "last words that may have died in a buffer are mentioned, and the option shows them" {
    for library in "${ALL_LIBRARIES[@]}"; do
        build_crasher "$library"
        launch 3 -H n1,n2 ./crasher mpi-abort
        [[ $output == "the mesh is empty" ]] && never_says --line-buffer && continue
        says --line-buffer
        launch 3 --line-buffer -H n1,n2 ./crasher mpi-abort
        equal "$output" "the mesh is empty"
        never_says --line-buffer
    done
}

@test "C++ names in a shared library are resolved, and what() is quoted" {
    needs mpicxx.openmpi
    mkdir 'my libs'
    printf '%s\n' '#include <stdexcept>' 'namespace geo { void refine(int) {' \
        'throw std::runtime_error("no cells"); } }' >mesh.cc
    printf '%s\n' '#include <mpi.h>' 'namespace geo { void refine(int); }' \
        'int main() { MPI_Init(0, 0); geo::refine(1); }' >main.cc
    g++ -g -shared -fPIC -o 'my libs/libmesh.so' mesh.cc
    ulimit -c 0
    for position in -pie -no-pie; do
        mpicxx.openmpi -g "$position" -o app main.cc -L'my libs' -lmesh -Wl,-rpath,"$PWD/my libs"
        launch 134 -H n1 sh -c 'cd "my libs" && exec ../app'
        report '[.stacks[0].frames[] | select(.line) | "\(.function) \(.file):\(.line)"]' \
            '["geo::refine(int) mesh.cc:3","main main.cc:3"]'
        report '.failures[0].evidence | test("what\\(\\): +no cells")' true
    done
}

@test "Fortran's runtime error is quoted and placed, however long its backtrace" {
    needs gfortran
    printf '%s\n' 'call r(2000)' contains 'recursive subroutine r(n)' 'if (n > 0) call r(n - 1)' \
        'open(10, file="absent.dat", status="old")' 'end subroutine' end >deep.f90
    gfortran -g -o deep deep.f90
    launch 2 -H n1 ./deep
    report '.failures[0].evidence | test("Cannot open file .absent.dat")' true
    report '[.stacks[0].frames[:2][] | .line, .recursive]' '[5,false,4,true]'
    gfortran -o deep deep.f90
    launch 2 -H n1 ./deep
    report '[.stacks[0].frames[].function] | unique' '["MAIN__","main","r"]'
}

@test "a Fortran program that is inlined into main is no recursion" {
    needs gfortran
    printf '%s\n' 'program mesh' 'error stop "bad"' end >mesh.f90
    gfortran -g -O2 -o mesh mesh.f90
    launch 1 -H n1 ./mesh
    report '[.stacks[0].frames[] | .function, .recursive]' '["mesh",false,"main",false]'
}

@test "--stacks always needs no MPI: a thread, a static program, a wrapper, a handler, SIGTERM" {
    build_plain -static
    launch 139 --stacks always -H n1 ./plain thread
    fails_at plain_crash.c store_cell store
    launch 4 --stacks always -H n1 sh -c 'env -i ./plain; exit 4'
    fails_at plain_crash.c store_cell store
    says "before that, its process plain was killed by SIGSEGV"
    launch 139 --stacks always -H n1 bash -c 'sleep 100 & ./plain; status=$?; kill $!; wait; exit $status'
    fails_at plain_crash.c store_cell store
    launch 139 --stacks always -H n1 ./plain no-function
    fails_at plain_crash.c call_back call
    launch 17 --stacks always -H n1 ./plain handler
    says "$(place plain_crash.c store)"
    launch 143 --stacks always -H n1 sh -c 'kill $$'
    report '.stacks[0].frames[0].function' kill
}

@test "--stacks always leaves a healthy job alone: a handled fault, signals, a stop, a debugger" {
    build_plain
    launch 0 --stacks always -H n1,n2 ./plain recover
    equal "$stderr" ""
    launch 1 --stacks always -H n1 ./plain recover and-fail
    report .stacks '[]'
    for sanitizer in 'clang' 'cc' 'cc -static-libasan'; do
        $sanitizer -fsanitize=address -o clean -x c - <<<'int main(void) { return 0; }'
        launch 0 --stacks always -H n1 ./clean
    done
    cp "$(command -v grep)" gdb
    launch 0 --stacks always -H n1 ./gdb -c '^TracerPid:.0$' /proc/self/status
    launch_in_background --stacks always -H n1 sh -c \
        'trap "echo got it" USR1; echo $$; kill -STOP $$; while [ ! -e end ]; do sleep 0.05; done'
    eventually has_lines 1 out
    await_stacks "is stopped"
    kill -CONT "$(<out)"
    kill -USR1 "$launcher"
    eventually has_lines 2 out
    touch end
    ends_with 0
}

@test "by default nothing is traced or preloaded, and --stacks never resolves nothing" {
    launch 0 -H n1 sh -c 'grep TracerPid /proc/$$/status; echo "[${LD_PRELOAD-}]"'
    equal "$output" $'TracerPid:\t0\n[]'
    build_crasher openmpi
    launch 139 --stacks never -H n1,n2 ./crasher segv
    report .stacks '[]'
    launch 3 --stacks never -H n1,n2 ./crasher mpi-abort
    report .stacks '[]'
}

@test "where ptrace is refused, --stacks always says so once and the job runs" {
    build_plain
    cc -o refuse "$SOURCE/tests/programs/refuse.c"
    export ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0 # the search for leaks needs ptrace too
    run -139 ./refuse ptrace minirun --stacks always -n 3 ./plain
    equal "$(grep -c 'ptrace is refused' <<<"$output")" 1
}

@test "200 ranks that crash in one place give one paragraph" {
    build_plain
    launch 139 --stacks always --keep-going -H n1:100,n2:100 ./plain
    report '[.failures[].ranks | length]' '[200]'
    report '[.stacks[].ranks | length]' '[200]'
    needs gfortran
    printf '%s\n' 'integer, pointer :: p => null()' 'p = 1' end >null.f90
    gfortran -g -o null null.f90
    launch 139 --keep-going -H n1:100,n2:100 ./null
    report '[.failures[].ranks | length]' '[200]'
    report '[.stacks[] | (.ranks | length), .frames[0].line]' '[200,2]'
}

@test "ranks that crash in two places give two paragraphs" {
    build_plain
    launch 139 --stacks always --keep-going -H n1:3 sh -c '[ $MINIRUN_RANK = 1 ] && exec ./plain thread; exec ./plain'
    report '[.failures[].ranks] | sort' '[[0,2],[1]]'
}

@test "a backtrace is not resolved from a namesake in another directory" {
    build_crasher openmpi -Dstore_cell=other_name
    mkdir bin && mv crasher namesake
    build_crasher openmpi
    mv crasher bin && mv namesake crasher
    launch 139 -H n1 sh -c 'cd bin; ./crasher segv'
    fails_at crasher.c store_cell store
}

@test "a program that was rebuilt while it ran is not resolved from the new file" {
    build_crasher openmpi
    cp crasher new
    launch 139 -H n1 sh -c './crasher segv; status=$?; mv new crasher; exit $status'
    says "./crasher has changed since the rank started"
    report '[.stacks[0].frames[].line] | unique' '[null]'
}

@test "a backtrace's text stays text, and damaged or endless files in it stall nothing" {
    head -c 3000 "$(command -v bash)" >./cut
    truncate -s 100G huge
    mkfifo pipe
    {
        echo '[n1:1] *** Process received signal ***'
        printf '[n1:1] [ 1] %s[0x%s]\n' './cut(+0x5000)' 1 './huge(solve+0x1)' 2 './pipe(+0x1)' 3 \
            '/dev/zero(+0x1)' 4 $'./x(\e[31m"\xff+0x1)' 5
    } >backtrace
    launch 139 -H n1 sh -c 'ulimit -c 0; cat backtrace >&2; kill -SEGV $$'
    report '.stacks[0].frames | length' 5
    [[ ${stderr#*minirun: } != *$'\e'* ]]
    says '\x1b[31m'
}
