#!/bin/bash
# Each fallback of minirun's link, on a throw-away cluster that needs no RDMA hardware. Run it as
# root, or with user namespaces, after ./quickstart test has installed sshd.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
build=$(realpath "${MINIRUN_BUILD:-$root/build}")
[[ -n ${CLUSTER_DIR-} ]] || exec "$root/tests/lab/cluster" -n 1 -s "$root" -s "$build" -- "$root/examples/fallbacks.sh"

show() {
    printf '\n%s\n$ minirun --trace -H n1 hostname\n' "$1"
    "$build/bin/minirun" --trace -H n1 hostname 2>&1 | grep -E 'tries|has failed|link is|^minirun: |^n1$'
}

cd "$(mktemp -d "$HOME/site.XXXXXX")"
mkdir -p class/infiniband/mlx5_0 class/infiniband_verbs/uverbs0
on head mount --bind class /sys/class
show "RDMA to TCP: the launch host seems to have a device, but verbs cannot open it."
on head umount /sys/class

# Replies from sshd come from port 22. Every other packet to the launch host is refused.
on n1 ip rule add to 10.74.0.1 ipproto tcp prohibit
on n1 ip rule add to 10.74.0.1 ipproto tcp sport 22 lookup main
show "TCP to ssh: n1 may not call the launch host."
on n1 ip rule flush
on n1 ip rule add lookup main
