# What the tests of failures share, on top of helpers.bash.
# shellcheck shell=bash disable=SC2154,SC2034

# Four nodes with two ranks each, so n3 has ranks 4 and 5.
EIGHT=(-H 'n1:2,n2:2,n3:2,n4:2' -np 8)

# Fills the test's directory as tests/lab/libraries describes, and makes it all loadable.
with_libraries() {
    [[ -d $HOME/sound ]] || libraries "$HOME/sound"
    cp -r "$HOME/sound/." .
    export LD_LIBRARY_PATH=$WORK/lib
}

# lose NODE FILE: on that node alone, the file's directory has everything but that file.
lose() {
    local copy
    copy=$(mktemp -d "$WORK/lost.XXXXXX")
    cp -a "$(dirname "$2")/." "$copy"
    rm "$copy/${2##*/}"
    cover "$1" "$(realpath "$(dirname "$2")")" "$copy"
}

# Puts a copy of minirun in ./install and on the PATH, for the test to damage.
with_own_install() {
    INSTALL=$WORK/install/libexec/minirun
    mkdir -p "$INSTALL"
    cp "$PROGRAMS"/minirun{,d,-keeper} "$INSTALL"
    [[ ! -e $PROGRAMS/minirun-rdma ]] || cp "$PROGRAMS/minirun-rdma" "$INSTALL"
    PATH=$INSTALL:$PATH
}

# As if the daemon had been built with a compiler whose run-time library is in ./compiler/lib.
with_daemon_that_needs_libimf() {
    needs patchelf
    with_libraries
    with_own_install
    mkdir -p compiler/lib
    cp lib/libdeep.so compiler/lib/libimf.so
    patchelf --add-needed libimf.so "$INSTALL/minirund"
    export LD_LIBRARY_PATH=$WORK/compiler/lib ASAN_OPTIONS=${ASAN_OPTIONS-}:verify_asan_link_order=0
}

# script NAME LINE...
script() {
    printf '%s\n' '#!/bin/sh' "${@:2}" >"$1"
    chmod +x "$1"
}

# hold_ranks OPTION...: start eight ranks that sleep, and wait until they all do.
hold_ranks() {
    launch_in_background "${EIGHT[@]}" "$@" sh -c 'echo up; exec sleep 100'
    eventually has_lines 8 out
}

# fails STATUS KIND COMMAND...: as one rank on the launch host.
fails() {
    launch "$1" -np 1 "${@:3}"
    blames head "$2"
}

# detail LABEL EXPECTED: of the first failure.
detail() {
    report "[.failures[0].details[] | select(.label == \"$1\").text] | join(\"|\")" "$2"
}
