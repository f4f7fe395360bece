#!/usr/bin/env bats
# cluster: -n 4
# Daemons, programs and plug-ins that will not load.
# shellcheck disable=SC2016,SC2154

load helpers
load damage

# The daemon

@test "one node lacks the run-time library of the daemon's compiler" {
    with_daemon_that_needs_libimf
    hide n3 "$WORK/compiler"
    launch 125 "${EIGHT[@]}" echo up
    blames n3 library-not-found
    report '.failures[0] | [.stage, .subject]' '["daemon","libimf.so"]'
    says "minirun's daemon cannot start" "(from LD_LIBRARY_PATH; no such directory there)"
    detail "on head" "$WORK/compiler/lib/libimf.so"
    equal "$output" ""
}

@test "a daemon that the forwarded LD_LIBRARY_PATH breaks runs without it" {
    mkdir lib stale
    : >"stale/$(ldd "$PROGRAMS/minirund" | grep -o 'libhwloc[^ ]*' | head -1)"
    cover n3 lib stale
    launch 0 "${EIGHT[@]}" -x "LD_LIBRARY_PATH=$WORK/lib" printenv LD_LIBRARY_PATH
    equal "$(uniq -c <<<"$output" | xargs)" "8 $WORK/lib"
    report '[.failures, [.warnings[] | .nodes, .kind]]' '[[],[["n3"],"loader-variables-dropped"]]'
    says "runs without the forwarded LD_LIBRARY_PATH" "is empty"
}

# ldd finds the library, and the program does not

@test "a wrapper clears the environment" {
    with_libraries
    script wrap 'exec ./app'
    script clearing 'exec env -i ./app'
    cover n3 wrap clearing
    launch 127 "${EIGHT[@]}" ./wrap
    blames n3 library-not-found
    detail "it is in" "$WORK/lib (from LD_LIBRARY_PATH)"
    says "the wrapper ./wrap cleared or changed LD_LIBRARY_PATH"
}

@test "the program is set-uid" {
    needs_root
    with_libraries
    install -o nobody -m 4755 app privileged
    cover n3 app privileged
    launch 127 "${EIGHT[@]}" ./app
    blames n3 library-not-found
    detail but "./app is set-uid, so the loader ignores LD_LIBRARY_PATH"
    never_says wrapper
}

@test "a set-gid program cannot use \$ORIGIN" {
    needs_root
    needs patchelf
    with_libraries
    unset LD_LIBRARY_PATH
    patchelf --force-rpath --set-rpath '$ORIGIN/lib' app
    launch 0 -np 1 ./app
    chgrp 1 app
    chmod g+s app
    fails 127 library-not-found ./app
    detail but './app is set-gid, so the loader ignores $ORIGIN'
}

@test "a program has file capabilities" {
    needs_root
    needs setcap setpriv
    with_libraries
    with_own_install
    setcap cap_net_raw+ep app
    chmod a+rwx .
    run -127 setpriv --reuid 65534 --regid 65534 --clear-groups minirun -np 1 --report-json report.json ./app
    detail but "./app has file capabilities, so the loader ignores LD_LIBRARY_PATH"
}

@test "a set-uid bit that changes no id is not blamed" {
    with_libraries
    chmod u+s app
    rm lib/libdeep.so
    fails 127 library-not-found ./app
    report '.failures[0].subject' libdeep.so
    never_says set-uid
}

# A plug-in is there, and will not open

@test "after an upgrade, plug-ins lack a library, a symbol and a version" {
    with_libraries
    lose n2 lib/libdeep.so
    cover n3 lib/libdeep.so spare/hollow/libdeep.so
    cover n4 lib/libsolver.so spare/old/libsolver.so
    launch 1 "${EIGHT[@]}" ./opener plugins/solver.so
    report '[.failures[] | "\(.nodes[]) \(.stage) \(.kind) \(.subject)"] | sort | join(", ")' \
        "n2 plugin library-not-found libdeep.so, n3 plugin symbol-not-found deep, n4 plugin library-too-old libsolver.so"
    report "[.failures[].message | contains(\"$WORK/plugins/solver.so\")] | all" true
    says SOLVER_2.0
}

@test "Open MPI aborts for want of a component whose library is missing" {
    needs_mpi openmpi
    needs patchelf
    local component
    component=$(ompi_info --path pkglibdir --parsable | cut -d: -f3)/mca_pml_ob1.so
    patchelf --add-needed libgone.so.1 --output component "$component"
    cover n3 "$component" component
    launch 1 -H n1,n3 "$(mpi_program openmpi probe)"
    blames n3 abort
    report '.failures[1] | [.stage, .kind, .subject]' '["plugin","library-not-found","libgone.so.1"]'
    says "mca_pml_ob1.so will not load"
}

@test "libltdl's \"file not found\" hides a missing library" {
    with_libraries
    lose n3 lib/libdeep.so
    launch 1 "${EIGHT[@]}" ./opener --ltdl plugins/solver
    blames n3 library-not-found
    says "file not found" "plug-in $WORK/plugins/solver.so will not load: library libdeep.so not found"
}

@test "libltdl's \"file not found\" hides a library that was opened RTLD_LOCAL" {
    with_libraries
    mkdir -p far/away
    mv lib/libdeep.so far/away
    script job '[ "$(hostname)" = n3 ] && scope=--local || scope=--global' \
        'LD_BIND_NOW=1 exec ./opener $scope far/away/libdeep.so --ltdl plugins/bare.so'
    launch 1 "${EIGHT[@]}" ./job
    blames n3 symbol-not-found
    says "symbol deep is undefined" "$WORK/far/away/libdeep.so" RTLD_LOCAL RTLD_GLOBAL
}

@test "Python opens a library RTLD_LOCAL, and the advice cures it" {
    needs /usr/bin/python3
    with_libraries
    mkdir core
    mv lib/libdeep.so core
    printf '%s\n' 'from ctypes import CDLL' 'CDLL("core/libdeep.so")' 'CDLL("plugins/bare.so")' >job.py
    fails 1 symbol-not-found /usr/bin/python3 job.py
    detail try "open that with RTLD_GLOBAL, or add -x LD_PRELOAD=$WORK/core/libdeep.so"
    launch 0 -np 1 -x "LD_PRELOAD=$WORK/core/libdeep.so" /usr/bin/python3 job.py
}

@test "Python names only the missing library, and minirun finds the module that needs it" {
    needs /usr/bin/python3
    with_libraries
    mkdir -p site/package
    cp plugins/solver.so site/package/native.so
    echo 'from . import native' >site/package/__init__.py
    rm -r lib/libsolver.so plugins
    fails 1 library-not-found -x PYTHONPATH=site /usr/bin/python3 -c 'import package'
    detail "needed by" "$WORK/site/package/native.so"
}

@test "--debug-dlopen tells of the failures that leave no trace" {
    with_libraries
    lose n3 lib/libdeep.so
    local job=(./opener --quiet plugins/solver.so libabsent.so plugins/bare.so)
    launch 0 "${EIGHT[@]}" "${job[@]}"
    equal "$stderr" ""
    launch 0 "${EIGHT[@]}" --debug-dlopen "${job[@]}"
    report '[.warnings[] | select(.subject == "libdeep.so").nodes]' '[["n3"]]'
    report '[.warnings[] | select(.subject == "libabsent.so").nodes]' '[["n1","n2","n3","n4"]]'
    report '[.warnings[] | select(.subject == "deep").nodes] | sort' '[["n1","n2","n4"],["n3"]]'
    says "dlopen failed in opener: plug-in $WORK/plugins/solver.so will not load" RTLD_LOCAL
}

# Crashes

build_id() {
    readelf -n "$1" | sed -En 's/.*Build ID: (.{12}).*/\1/p'
}

@test "ranks segfault in a plug-in's library that differs on their node" {
    with_libraries
    cover n3 lib/libdeep.so spare/crashing/libdeep.so
    script job '[ "$(hostname)" = n3 ] || exec sleep 100' 'exec ./opener plugins/solver.so'
    launch 139 "${EIGHT[@]}" ./job
    blames n3 signal
    report '.failures[0] | [.ranks, .evidence]' '[[4,5],"going deep"]'
    detail differs "$WORK/lib/libdeep.so (build-id $(build_id spare/crashing/libdeep.so); on head $(build_id lib/libdeep.so))"
    says SIGSEGV "minirun stopped the other 6 ranks"
}

@test "a plug-in that only the program's text names is compared too, in a path with spaces" {
    mkdir "my project"
    cd "my project"
    with_libraries
    LD_LIBRARY_PATH=$PWD/lib
    cp plugins/solver.so lib/libplugin.so
    cc -o host -x c - -ldl <<<'#include <dlfcn.h>
        int main(void) { return ((int (*)(void))dlsym(dlopen("libplugin.so", RTLD_NOW), "run"))(); }'
    cover n3 "$PWD/lib/libdeep.so" spare/crashing/libdeep.so
    launch 139 -H n1,n3 sh -c './host || exit'
    blames n3 exit
    says "killed by SIGSEGV" "differs     $PWD/lib/libdeep.so"
    hide n2 "$PWD/lib"
    launch 1 -H n1,n2 ./opener --ltdl "$PWD/plugins/solver"
    blames n2 library-not-found
}

@test "ranks segfault everywhere, in a plug-in whose references have no version" {
    with_libraries
    script job 'exec ./opener --backtrace "$PWD/plugins/$1.so"'
    launch 139 "${EIGHT[@]}" ./job verbs
    report '[.failures[] | .kind, (.nodes | length)]' '["signal",4,"symbol-unversioned",4]'
    says "$WORK/plugins/verbs.so calls libverbs.so.1 with no symbol version" list_ports VERBS_1.0
    never_says differs
}

@test "unversioned references to the real libibverbs are pointed out, and versioned ones are not" {
    echo 'void *ibv_get_device_list(int *); int main(void) { ibv_get_device_list(0); __builtin_trap(); }' >app.c
    echo 'void ibv_get_device_list(void) {}' | cc -shared -x c -o stub.so -Wl,-soname,libibverbs.so.1 -
    cc -o sound app.c -l:libibverbs.so.1 || skip "libibverbs is not installed"
    cc -o app app.c stub.so
    run minirun -np 1 --report-json report.json ./sound
    report '[.failures[].kind]' '["signal"]'
    launch "$status" -np 1 ./app
    report '[.failures[].kind]' '["signal","symbol-unversioned"]'
    says ibv_get_device_list IBVERBS_1.0 IBVERBS_1.1
}

# Near misses and bad files

@test "each bad library file is described" {
    with_libraries
    mv lib/libdeep.so good.so
    : >lib/libdeep.so
    fails 127 library-damaged ./app
    says "$WORK/lib/libdeep.so is empty"
    seq 1000 >lib/libdeep.so
    fails 127 library-damaged ./app
    says "is not an ELF file"
    cp spare/foreign/libdeep.so lib
    fails 127 library-not-found ./app
    says "$WORK/lib/libdeep.so is built for another architecture"
    ln -sf nowhere lib/libdeep.so
    fails 127 library-not-found ./app
    says "$WORK/lib/libdeep.so is a dangling link"
    rm lib/libdeep.so
    cp good.so lib/libdeep.so.3
    fails 127 library-not-found ./app
    says "$WORK/lib/libdeep.so.3 lacks the link named libdeep.so"
}

@test "a truncated file, which kills without a word, is named" {
    with_libraries
    truncate -s 5000 lib/libdeep.so
    fails 127 library-damaged ./app
    says "libdeep.so is truncated, at 5000 bytes"
    fails 127 library-damaged sh -c ./app
    fails 135 library-damaged ./opener plugins/solver.so
    truncate -s 3000 app
    fails 126 program-bad-format ./app
    says "it is truncated, at 3000 bytes"
}

@test "every missing library is named in one run" {
    needs patchelf
    with_libraries
    patchelf --add-needed libabsent.so app
    rm lib/libdeep.so
    fails 127 library-not-found env ./app
    report '[.failures[].subject]' '["libabsent.so","libdeep.so"]'
}

@test "a RUNPATH does not serve a library's library" {
    needs patchelf
    with_libraries
    unset LD_LIBRARY_PATH
    patchelf --set-rpath '$ORIGIN/lib' app
    fails 127 library-not-found ./app
    says "is on the RUNPATH of ./app, which serves only direct dependencies"
    detail try "add $WORK/lib to LD_LIBRARY_PATH"
}

@test "a relative search path starts in the ranks' directory" {
    with_libraries
    mkdir run
    LD_LIBRARY_PATH=lib launch 0 -H n1 ./app
    LD_LIBRARY_PATH=lib launch 127 -H n1 -wdir run "$WORK/app"
    blames n1 library-not-found
    says "lib (from LD_LIBRARY_PATH; no such directory there)"
}

@test "a noexec mount is named, for a library and for a program" {
    with_libraries
    mkdir scratch
    mount -t tmpfs -o noexec tmpfs scratch
    defer umount "$WORK/scratch"
    cp app lib/libdeep.so scratch
    fails 126 program-noexec scratch/app
    says "is on $WORK/scratch, which is mounted noexec"
    fails 127 library-noexec -x "LD_LIBRARY_PATH=scratch:lib" ./app
    says "libdeep.so is on $WORK/scratch, which is mounted noexec"
}

@test "a preload that is missing gets one warning, and the job runs" {
    launch 0 "${EIGHT[@]}" -x LD_PRELOAD=libabsent.so true
    report '[.warnings[] | .kind, .subject, (.nodes | length)]' '["preload-ignored","libabsent.so",4]'
}

@test "a program marked for a newer CPU is told from a missing library" {
    [[ $(uname -m) == x86_64 ]] || skip "only x86-64 has the mark"
    # No CPU has the level of the highest bit.
    cc -o app -x c - <<<'int main(void) {} __asm__(".section .note.gnu.property,\"a\",@note; .p2align 3;"
        ".long 4, 16, 5; .asciz \"GNU\"; .long 0xc0008002, 4, 0x80, 0; .text");'
    fails 127 program-needs-newer-cpu ./app
    says "$(sed -n 's/^model name.*: //p;T;q' /proc/cpuinfo)"
}

# exec

@test "a script's interpreter is missing, or ends in a carriage return" {
    for line in '/opt/python/bin/python' '/usr/bin/env python9'; do
        printf '#!%s\n' "$line" >job
        chmod +x job
        fails 127 program-interpreter-not-found ./job
        says "its interpreter ${line#* } was not found"
    done
    for line in /bin/sh '/usr/bin/env sh'; do
        printf '#!%s\r\ntrue\r\n' "$line" >job
        fails 127 program-interpreter-not-found ./job
        says "the #! line of ./job ends in a carriage return"
    done
}

@test "a file that cannot be executed says why" {
    echo true >job
    fails 126 program-not-executable ./job
    says "lacks execute permission"
    chmod +x job
    fails 126 program-bad-format ./job
    says "nor a script with a #! line"
    fails 126 program-not-executable /usr
    says "is a directory"
    cp /bin/true busy
    fails 126 program-busy ./busy 7>>busy
    says "still open for writing"
    fails 127 program-not-found no-such-program
    says "(from PATH)"
}

# Wrappers

@test "the program behind any wrapper is diagnosed" {
    with_libraries
    rm lib/libdeep.so
    mkdir bin
    script bin/beside 'cd "$(dirname "$0")/.."' './app "$@"'
    script hiding './app 2>/dev/null'
    for wrapper in "env ./app" "nice timeout 50 ./app" bin/beside ./hiding "bash hiding"; do
        # shellcheck disable=SC2086
        fails 127 library-not-found $wrapper
        detail "needed by" "$WORK/lib/libsolver.so, which ./app needs"
    done
    fails 3 library-not-found sh -c './app || exit 3'
    detail "then" "sh exited with status 3"
}

@test "the directories that a wrapper adds are counted in" {
    with_libraries
    unset LD_LIBRARY_PATH
    rm lib/libdeep.so
    script wrap 'export LD_LIBRARY_PATH="$PWD/lib:$LD_LIBRARY_PATH"' 'exec ./app'
    fails 127 library-not-found ./wrap
    report '[.failures[].subject]' '["libdeep.so"]'
    detail "needed by" "$WORK/lib/libsolver.so, which ./app needs"
    fails 127 library-not-found env "LD_LIBRARY_PATH=lib:/opt/absent" ./app
    says "/opt/absent (from LD_LIBRARY_PATH; no such directory there)"
}

@test "a program that a wrapper cannot find is named" {
    script wrap 'exec ./solver'
    fails 127 program-not-found ./wrap
    report '.failures[0].subject' ./solver
    fails 127 program-not-found env solver
}

@test "a script's interpreter lacks a library" {
    with_libraries
    printf '#!%s\n' "$WORK/app" >job
    chmod +x job
    rm lib/libdeep.so
    fails 127 library-not-found ./job
    report '.failures[0].subject' libdeep.so
}

# What is no load failure

@test "a program that merely exits 127 is not called a load failure" {
    with_libraries
    fails 127 exit sh -c 'exit 127'
    fails 127 exit sh -c 'echo "input.dat: No such file or directory" >&2; exit 127'
    unset LD_LIBRARY_PATH
    echo 'export LD_LIBRARY_PATH=lib' >setup
    script wrap '. ./setup' './app 2>&1' 'exit 127'
    fails 127 exit ./wrap
    equal "$output" solved
}

@test "a plug-in that loaded is not blamed for being named" {
    with_libraries
    script job './opener --global libdeep.so plugins/bare.so' 'echo "used plugins/bare.so" >&2' 'exit 4'
    fails 4 exit ./job
}

@test "diagnosis runs no code of the program, its libraries or its plug-ins" {
    cat >mark.c <<<'int system(const char *);
        __attribute__((constructor)) static void mark(void) { system("echo ran >>marks"); }'
    cc -shared -fPIC -o libmark.so mark.c
    cc -o app mark.c -Wl,--no-as-needed ./libmark.so -x c - <<<'long write(int, char *, long);
        int main(void) { write(2, "cannot use ./libmark.so\n", 24); return 1; }'
    fails 1 exit ./app
    equal "$(wc -l <marks)" 2
}

@test "a diagnosis that hangs is given up" {
    with_libraries
    script job './app' 'rm lib/libdeep.so' 'mkfifo lib/libdeep.so' 'exit 3'
    fails 3 exit ./job
    says "did not finish"
}
