#!/usr/bin/env bats
# cluster: -n 4 -l tcsh
# --ship, to nodes whose login shell is tcsh.
# shellcheck disable=SC2016,SC2154

load helpers
load damage

# uninstall NODE LIBRARY...: there, no file of the system's has a name that starts so.
uninstall() {
    local system layer library file
    system=$(dirname "$(realpath "$(cc -print-file-name=libc.so.6)")")
    layer=$(mktemp -d "$WORK/layer.XXXXXX")
    for library in "${@:2}"; do
        while read -r file; do
            mkdir -p "$layer/$(dirname "$file")"
            mknod "$layer/$file" c 0 0 # to overlayfs, a deleted file
        done < <(find "$system" -maxdepth 3 -name "$library.so*" -printf '%P\n')
    done
    on "$1" mount -t overlay -o "lowerdir=$layer:$system" overlay "$system"
    defer on "$1" umount -l "$system"
}

# temporary NODE OPTIONS: its /var/tmp is a new tmpfs with those mount options.
temporary() {
    on "$1" mount -t tmpfs -o "$2" tmpfs /var/tmp
    defer on "$1" umount /var/tmp
}

# got NODE: the files that --trace says it was sent.
got() {
    grep -E "\b$1\b.* gets " <<<"$stderr" | sed 's|.*/||' | sort | xargs
}

# arriving NODE PATTERN [MIB]: part of such a file is there, and more than that much.
arriving() {
    [[ $(on "$1" find /tmp -path "*/minirun.*/$2" -size "+${3-0}M") ]]
}

# runs_on_bare_nodes LIBRARY NODE...
runs_on_bare_nodes() {
    needs_mpi "$1"
    with_libraries
    "mpicc.$1" -o solver "$SOURCE/tests/programs/probe.c" -Wl,--no-as-needed -Llib -lsolver
    local node
    for node in "${@:2}"; do
        uninstall "$node" libpmix libhwloc 'libevent_*' libsodium libmpich
        hide "$node" "$PROGRAMS"
        hide "$node" "$WORK"
    done
    run -127 on n1 "$(mpi_program "$1" probe)"
    launch 0 --ship -np 4 -H "$(IFS=, && echo "${*:2}")" ./solver
    equal "$output" "size=4 sum=6"
    never_says minirun
}

@test "Open MPI runs on nodes without the program, its libraries, PMIx, hwloc or minirun" {
    runs_on_bare_nodes openmpi n1 n2
}

@test "--ship is advised only where it cures" {
    with_libraries
    hide n2 "$WORK/lib"
    launch 127 -H n1,n2 ./app
    says "add --ship"
    launch 0 --ship -H n1,n2 ./app
    mkdir bin && cp /bin/true bin/tool
    hide n2 "$WORK/bin"
    launch 127 -H n1,n2 env bin/tool
    never_says --ship
}

@test "a node that lacks Open MPI altogether is not told to ship it, and fails --check --ship" {
    needs_mpi openmpi
    local program library
    program=$(mpi_program openmpi probe)
    for library in libmpi.so.40 libopen-rte.so.40 libopen-pal.so.40; do
        cover n2 "$(realpath "$(cc -print-file-name="$library")")" /dev/null
    done
    launch 0 --check --ship -H n1,n2 "$program"
    hide n2 "$(dirname "$(dpkg -L libopenmpi3 | grep mca_pml_ob1.so)")"
    launch 127 -H n1,n2 "$program"
    never_says --ship
    launch 125 --check --ship -H n1,n2 "$program"
    blames n2 ship-failed
    says "Open MPI's components are not in"
}

# On one node, since Debian's MPICH may spin in MPI_Finalize across several.
@test "MPICH runs on such a node, which lacks MPICH too" {
    runs_on_bare_nodes mpich n1
}

@test "a node gets only the libraries that it lacks, or has in a build that will not do" {
    with_libraries
    hide n2 "$WORK/lib"
    cover n3 lib/libsolver.so spare/old/libsolver.so
    cover n4 lib/libdeep.so spare/hollow/libdeep.so
    launch 0 --ship --trace -H head,n1,n2,n3,n4 ./app
    equal "$(uniq -c <<<"$output" | xargs)" "5 solved"
    equal "$(got head)|$(got n1)|$(got n2)" "|app|app libdeep.so libsolver.so"
    equal "$(got n3)|$(got n4)" "app libsolver.so|app libdeep.so"
}

@test "minirun is brought where it is absent, of another version, or cannot load" {
    with_own_install
    local version
    version=$(minirun --version | grep -Eom1 '[0-9]+\.[0-9]+\.[0-9]+')
    sed "s|$version/|${version//[0-9]/9}/|g" "$INSTALL/minirun-keeper" >other
    chmod +x other
    hide n2 "$INSTALL"
    cover n3 "$INSTALL/minirun-keeper" other
    uninstall n4 libhwloc
    local transport
    for transport in tcp ssh; do
        launch 0 --ship --transport "$transport" -H n1,n2,n3,n4 \
            sh -c 'echo "$(hostname)" "$(readlink /proc/$PPID/exe | cut -d. -f1)"'
        equal "$(sort <<<"$output" | xargs)" \
            "n1 ${INSTALL%%.*} n2 /tmp/minirun n3 /tmp/minirun n4 /tmp/minirun"
        equal "$stderr" ""
    done
}

@test "named files arrive whole and private, whatever they and TMPDIR are called" {
    local name="it's \$a \"file\"!" directory="$WORK/it's \$a \`dir\`! \\n"
    mkdir "$directory"
    head -c 3000001 /dev/urandom >"$name"
    : >empty
    hide n2 "$PROGRAMS"
    launch 0 -x "TMPDIR=$directory" --ship-file "$name" --ship-file empty -H head,n1,n2 sh -ec \
        'cd "$MINIRUN_SHIPPED"; cmp "$0" "$OLDPWD/$0"; echo "${PWD%/minirun.*}" $(stat -c %a:%s empty) $(stat -c %a ..) | tr -d "\n"; echo' "$name"
    equal "$(grep -c ' 600:0 700$' <<<"$output")" 3
    equal "$(grep -cF "$WORK/it's \$a \`dir\`!" <<<"$output")" 3
    equal "$(ls -A "$directory")" ""
}

@test "a TMPDIR that a node lacks gives way to /tmp, for minirun's own programs too" {
    hide n1 "$PROGRAMS"
    launch 0 --ship -x TMPDIR=/nowhere -H n1 true
    report '[.warnings[].kind]' '["tmpdir-unusable"]'
}

@test "where the working directory is missing, ranks run among the shipped files, with a notice" {
    mkdir -p away/{one,two}
    cd away/one
    script show 'echo "$(hostname) $(cat input) ${PWD##*/}"'
    echo data >input
    on n2 mount --bind "$(mktemp -d "$WORK/empty.XXXXXX")" "$WORK/away"
    defer env -C / on n2 umount "$WORK/away"
    launch 0 --ship-file input -H n1,n2 ./show
    equal "$(sort <<<"$output" | xargs)" "n1 data one n2 data ship"
    report '[.warnings[] | .nodes, .kind]' '[["n2"],"working-directory"]'
    launch 0 --ship-file input -H n1 ./show : -H n2 -wdir / true : -H n2 -wdir "$WORK/away/two" pwd
    report '[.warnings[] | select(.subject | endswith("two")).nodes]' '[["n2"]]'
}

@test "a full or noexec directory is named, whichever file meets it" {
    head -c 2M /dev/zero | cat /bin/true - >large
    chmod +x large
    local node
    for node in n1 n2; do temporary "$node" size=64k; done
    for node in n3 n4; do temporary "$node" noexec; done
    for node in n2 n4; do hide "$node" "$PROGRAMS"; done
    launch 125 --ship -x TMPDIR=/var/tmp -H n2,n4 ./large
    blames n2,n4 ship-failed
    says "n2: cannot ship minirun itself: its temporary directory is full" \
        "n4: cannot ship minirun itself: its temporary directory does not allow programs to run"
    launch 125 --ship -x TMPDIR=/var/tmp -H n1,n3 ./large
    says "n1: cannot ship large to /var/tmp: No space left on device" \
        "n3: cannot ship large to /var/tmp: it is mounted noexec" "-x TMPDIR=DIR"
    on n2 mount -o remount,size=$(($(stat -c %s "$PROGRAMS/minirun-keeper") + 8192)) /var/tmp
    launch 125 --ship -x TMPDIR=/var/tmp -H n2 ./large
    says "n2: cannot ship minirund to /var/tmp: No space left on device"
}

@test "another architecture is named, the node's or the program's" {
    with_libraries
    launch 126 --ship -H n1,n2 spare/foreign/app
    report '[.failures[] | .nodes, .kind]' '[["n1","n2"],"program-wrong-architecture"]'
    script uname 'echo s390x'
    cover n3 /bin/uname uname
    hide n3 "$PROGRAMS"
    launch 125 --ship -H n1,n3 ./app
    blames n3 ship-failed
    says "another architecture" s390x
    equal "$output" ""
}

@test "the C library, the loader and the verbs stay the node's own" {
    with_libraries
    local name
    for name in libc.so.6 ld-linux-x86-64.so.2 libibverbs.so.1 libmlx5.so.1 librxe-rdmav34.so; do
        touch "$name"
        launch 125 --ship-file "$name" -H n1 true
        says "cannot ship $name: a node must keep its own"
    done
    cc -shared -o lib/libibverbs.so.1 -x c /dev/null
    cc -o verbs -x c - -Wl,--no-as-needed -Llib -l:libibverbs.so.1 <<<'int main(void) {}'
    uninstall n1 libibverbs
    hide n1 "$WORK/lib"
    launch 127 --ship -H n1 ./verbs
    report '.failures[0] | [.kind, .subject]' '["library-not-found","libibverbs.so.1"]'
    hide n2 "$PROGRAMS"
    touch ld-notes
    launch 0 --ship-file ld-notes -H n2 sh -c 'ls /tmp/minirun.*/ "$MINIRUN_SHIPPED"'
    [[ $output == *libpmix* && ! $output =~ libc\.so|libm\.so|ld-linux|verbs ]]
}

@test "what cannot be shipped is refused before any node starts" {
    with_libraries
    launch 125 --ship -H n1 ./absent
    says "absent: No such file"
    launch 125 --ship-file lib -H n1 true
    says "cannot ship lib: it is not a regular file"
    launch 125 --ship-file spare/foreign/app -H n1 ./app
    says "they would have the same name"
    launch 125 --ship -H n1 ./app : -env LD_LIBRARY_PATH "$WORK/spare/crashing:$WORK/lib" ./app
    says "cannot ship both $WORK/lib/libdeep.so and $WORK/spare/crashing/libdeep.so"
}

@test "--check tells whether shipping would do" {
    with_libraries
    hide n2 "$WORK/lib"
    hide n2 "$PROGRAMS"
    temporary n3 noexec
    launch 125 --check --ship -x TMPDIR=/var/tmp -H head,n1,n2,n3 ./app
    report '[.failures[] | .nodes, .kind], .drift' $'[["n3"],"ship-failed"]\n[]'
}

@test "a program of 1 GB takes little memory at either end" {
    cp /bin/sh large
    truncate -s 1G large
    # AddressSanitizer would hold on to what has been freed.
    export ASAN_OPTIONS=${ASAN_OPTIONS-}:quarantine_size_mb=1
    launch_in_background --ship -H n1 ./large -c 'stat -Lc %s /proc/$$/exe; exec sleep 100'
    local pid size
    has_read() { (($(awk '/^rchar/ { print $2 }' "/proc/$launcher/io") >> 20 > $1)); }
    for size in {63..1023..64}; do eventually has_read "$size"; done
    for size in {63..1023..64}; do eventually arriving n1 ship/large "$size"; done
    eventually has_lines 1 out
    for pid in "$launcher" "$(pid_on n1 minirund)"; do
        (($(awk '/^VmHWM/ { print $2 }' "/proc/$pid/status") < 64 * 1024))
    done
    kill "$launcher"
    ends_with 143
    equal "$output" $((1 << 30))
}

@test "nothing is left when minirun is killed or interrupted in the middle of a file" {
    cp /bin/true large
    truncate -s 1G large
    hide n2 "$PROGRAMS"
    local signal
    for signal in KILL INT; do
        launch_in_background --ship -H n1,n2 ./large
        eventually arriving n2 ship/large
        kill -"$signal" "$launcher"
        ends_with $((128 + $(kill -l "$signal")))
        eventually nothing_is_left
    done
}

@test "nothing is left when minirun is killed while its own programs are under way" {
    needs tc
    hide n1 "$PROGRAMS"
    tc qdisc add dev eth0 root tbf rate 80mbit burst 32k latency 1s
    defer tc qdisc del dev eth0 root
    local file
    for file in minirun-keeper minirund; do
        launch_in_background --ship -H n1 sleep 100
        eventually arriving n1 "$file"
        kill -KILL "$launcher"
        ends_with 137
        eventually nothing_is_left
    done
}
