#!/bin/bash
# The failure that minirun was written for, on a throw-away cluster: the launcher's own daemon needs
# a library that only LD_LIBRARY_PATH leads to. Run it as root, or with user namespaces, after
# ./quickstart test has installed sshd and patchelf.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
build=$(realpath "${MINIRUN_BUILD:-$root/build}")
[[ -n ${CLUSTER_DIR-} ]] || exec "$root/tests/lab/cluster" -n 3 -s "$root" -s "$build" -- "$root/examples/daemon_library.sh"

show() {
    printf '\n$ %s\n' "$*"
    "$@" 2>&1 || echo "(status $?)"
}

# Install minirun as if it had been built with a vendor's compiler and its run-time library.
cd "$(mktemp -d "$HOME/site.XXXXXX")"
cp -a "$build"/{bin,libexec} .
mkdir vendor empty
cc -shared -o vendor/libimf.so -x c /dev/null
patchelf --add-needed libimf.so libexec/minirun/minirund
export LD_LIBRARY_PATH=$PWD/vendor

echo "Cured: the daemons get LD_LIBRARY_PATH too, with nothing in any login file."
show bin/minirun -H n1,n2,n3 hostname

printf '\n%s\n' "Diagnosed: now n2 has lost the vendor's directory."
on n2 mount --bind empty vendor
show bin/minirun -H n1,n2,n3 hostname

printf '\n%s\n' "Cured again: --ship brings the library along."
show bin/minirun --ship -H n1,n2,n3 hostname
on n2 umount vendor
