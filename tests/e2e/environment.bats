#!/usr/bin/env bats
# What ranks and daemons inherit from the launcher.
# shellcheck disable=SC2016,SC2154,SC2030,SC2031 # the ranks' shells expand these; each test is a subshell
load helpers

# Installs minirun with a daemon that needs lib/libvendor.so, which no search path names.
install_needy_daemon() {
    needs patchelf
    mkdir -p lib bin libexec
    cp -r "$PROGRAMS" libexec
    ln -s ../libexec/minirun/minirun bin
    cc -shared -o lib/libvendor.so -x c /dev/null
    patchelf --add-needed libvendor.so libexec/minirun/minirund
    PATH=$WORK/bin:$PATH
}

DAEMON_HAS='tr "\0" "\n" </proc/$PPID/environ | grep "^$0="'

@test "a daemon finds its library through -x LD_LIBRARY_PATH, an export, or a relative ." {
    install_needy_daemon
    launch 125 -H head,n1,n2 hostname
    blames head,n1,n2 library-not-found

    launch 0 -H head,n1,n2 -x LD_LIBRARY_PATH="$WORK/lib" hostname
    equal "$(sort <<<"$output" | xargs)|$stderr" "head n1 n2|"
    LD_LIBRARY_PATH=$WORK/lib launch 0 -H head,n1,n2 hostname
    equal "$(sort <<<"$output" | xargs)|$stderr" "head n1 n2|"
    launch 0 -H head,n1,n2 --daemon-env LD_LIBRARY_PATH="$WORK/lib" sh -c 'echo "[$LD_LIBRARY_PATH]"'
    equal "$(uniq <<<"$output")" "[]"
    cd lib
    launch 0 -H head,n1,n2 -x LD_LIBRARY_PATH=. hostname
    equal "$(sort <<<"$output" | xargs)|$stderr" "head n1 n2|"
}

@test "variables and arguments arrive byte for byte" {
    # shellcheck disable=SC2317 # the ranks call it
    greet() {
        echo "hello, $1"
    }
    export -f greet
    export LINES_OF=$'one\ntwo\n' BYTES=$'\xff\xfe\x01 $(touch ran) `x` "\'!' EMPTY=''
    LARGE=$(head -c 75000 /dev/urandom | base64 -w0)
    export LARGE
    local script='greet you; printf "<%s>" "$LINES_OF" "$BYTES" "${EMPTY-unset}" "$LARGE" "$@" | cksum'
    local arguments=("" "a b" $'\n' $'\xc3' '*' "" -n)
    for host in head n1; do
        launch 0 -H "$host" bash -c "$script" bash "${arguments[@]}"
        equal "$output" "$(bash -c "$script" bash "${arguments[@]}")"
    done
    equal "$(env 'odd.name-1=kept' minirun -H n1 printenv odd.name-1)" kept
    [[ ! -e ran ]]
}

@test "what describes a node or a login stays the node's own, unless it is named" {
    export DISPLAY=:7 SSH_CONNECTION=ours KRB5CCNAME=ticket
    launch 0 -H n1 -x KRB5CCNAME sh -c 'echo "${DISPLAY-none} ${SSH_CONNECTION%% *} $KRB5CCNAME"'
    equal "$output" "none 10.74.0.1 ticket"
    launch 0 -n 1 printenv DISPLAY
    equal "$output" :7
}

@test "-genvnone forwards only what is named, on the launch host too" {
    export SECRET=1 WANTED=2 WANTED_TOO=3
    launch 0 -H head,n1 -genvnone -x 'WANT*' -x SET=4 sh -c 'echo "${SECRET-no} $WANTED $WANTED_TOO $SET"'
    equal "$(uniq <<<"$output")" "no 2 3 4"
}

@test "-x of a variable that is not set is only a warning" {
    launch 0 -n 1 -x NO_SUCH_THING true
    says "NO_SUCH_THING is not set"
}

@test "LD_PRELOAD reaches only ranks, and --daemon-env only daemons" {
    cc -shared -o libspy.so -x c /dev/null
    launch 0 -H head,n1 -x LD_PRELOAD="$WORK/libspy.so" --daemon-env ONLY=daemon sh -c \
        'echo $(grep -lc libspy /proc/$$/maps /proc/$PPID/maps | wc -l) ${ONLY-no} $('"$DAEMON_HAS"')' ONLY
    equal "$(uniq <<<"$output")" "1 no ONLY=daemon"
}

@test "the user's loader variables do not break ssh" {
    mkdir lib
    : >"lib/$(ldd "$(command -v ssh)" | grep -o 'libgssapi[^ /]*' | head -1)"
    LD_LIBRARY_PATH=$WORK/lib run -127 ssh -V
    LD_LIBRARY_PATH=$WORK/lib launch 0 -H n1 printenv LD_LIBRARY_PATH
    equal "$output" "$WORK/lib"
}

@test "--prefix puts the MPI library's directories first" {
    launch 0 -H n1 --prefix /opt/mpi sh -c 'echo "${PATH%%:*} $LD_LIBRARY_PATH"'
    equal "$output" "/opt/mpi/bin /opt/mpi/lib"
}

@test "ranks get the umask and the stack, core and descriptor limits, and no other" {
    umask 027
    ulimit -Ss 4000 -Sc 0 -Sn 555 -St 9000 -Sl 0
    launch 0 -H n1 bash -c 'echo $(umask; ulimit -s; ulimit -c; ulimit -n; ulimit -t; ulimit -l)'
    equal "$output" "0027 4000 0 555 unlimited $(ssh n1 ulimit -Hl)"
}

@test "no secret is in a rank's environment, and no value in any command line" {
    export TOKEN=very-private
    launch 0 -H n1 sh -c 'env | grep -c MINIRUN_ORDERS; grep -ls "very-priv[a]te" /proc/[0-9]*/cmdline; true'
    equal "$output" 0
}

@test "a forwarded path with another libpmix, hwloc and libevent works" {
    needs_mpi openmpi5
    export LD_LIBRARY_PATH=$MINIRUN_CONDA/openmpi5/lib
    launch 0 -np 4 -H n1,n2 --mca btl ^ofi "$(LD_LIBRARY_PATH='' mpi_program openmpi5 probe)"
    equal "$output" "size=4 sum=6"
    launch 0 -H n1 sh -c 'grep -o "/.*libhwloc" /proc/$PPID/maps | uniq'
    equal "$output" "$(realpath "$LD_LIBRARY_PATH")/libhwloc"
}

@test "the PMI library of Slurm reaches Intel MPI's ranks only if -x names it" {
    export I_MPI_PMI_LIBRARY=/usr/lib/libpmi2.so
    launch 0 -H n1 sh -c 'echo "${I_MPI_PMI_LIBRARY-none}"'
    equal "$output" none
    launch 0 -x I_MPI_PMI_LIBRARY -H n1 printenv I_MPI_PMI_LIBRARY
    equal "$output" /usr/lib/libpmi2.so
}
