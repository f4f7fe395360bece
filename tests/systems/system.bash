# Turns the throw-away cluster into one of another system (see tests/lab/roots), with an ordinary
# user. A second sshd on each node confines that user's logins to the system's root.
# shellcheck shell=bash disable=SC2154,SC2034

load ../e2e/helpers
load ../e2e/batch

ROOT=/run/system
ARCHIVE=$SOURCE/minirun-$(minirun --version | awk 'NR == 1 { print $2 }')-linux-$(uname -m).tar.gz
UNPACKED="$HOME/user/un packed"
PATH=$BATS_TEST_DIRNAME:$PATH

setup_file() {
    needs_root
    local node
    echo "user:*:4242:4242::$HOME/user:/bin/sh" >>/etc/passwd
    mkdir "$ROOT" "$HOME/user" "$HOME/ssh" "$UNPACKED"
    install -o user -m 600 "$CLUSTER_DIR/key" "$HOME/user"
    cp /etc/ssh/ssh_known_hosts "$HOME/ssh"
    printf '%s\n' "IdentityFile $HOME/user/key" "User user" "Port 2222" "BatchMode yes" \
        "CheckHostIP no" "UpdateHostKeys no" >"$HOME/ssh/ssh_config"
    chown user "$HOME/user" "$UNPACKED"
    for node in ${CLUSTER_HOSTS//,/ }; do
        on "$node" env -i "$(command -v sshd)" -p 2222 -o "ChrootDirectory=$ROOT" \
            -o "PidFile=$HOME/$node.sshd" 3>&-
        eventually test -s "$HOME/$node.sshd"
    done
}

# mount_system NODE DIRECTORY: it is read-only, but for the node's temporary directories and $HOME.
mount_system() {
    # shellcheck disable=SC2016 # for the shell on the node
    on "$1" sh -ec 'mount --bind -o ro "$0" "$1"
        for path in /dev /proc /sys /tmp /var/tmp /etc/passwd /etc/hosts /etc/nsswitch.conf; do
            mount --rbind $path "$1$path"
        done
        mount -t tmpfs -o mode=755 tmpfs "$1/run"
        mkdir -p "$1$HOME"
        mount --bind "$HOME" "$1$HOME"
        mount --bind "$HOME/ssh" "$1/etc/ssh"' "$2" "$ROOT"
    defer on "$1" umount -l "$ROOT"
}

# enter SYSTEM [NODE]...: by default on all nodes. It covers any that was entered before.
enter() {
    local node nodes=${*:2}
    [[ -d $MINIRUN_ROOTS/$1 ]] || skip "./quickstart systems makes $1"
    chown user "$WORK"
    for node in ${nodes:-head ${CLUSTER_HOSTS//,/ }}; do mount_system "$node" "$MINIRUN_ROOTS/$1"; done
}

# The user unpacks it with the system's own tar, into a folder with a space in its name.
unpack() {
    needs "$ARCHIVE"
    rm -rf "${UNPACKED:?}"/*
    inside tar -xzf - -C "$UNPACKED" --strip-components=1 <"$ARCHIVE"
}

# Makes ./openmpi and ./mpich from that test program. Debian 13's libraries run Debian 11's programs.
compile_mpi() {
    local library
    cp "$SOURCE/tests/programs"/{"$1.c",*.h} .
    enter debian11 head
    for library in openmpi mpich; do inside "mpicc.$library" -D_GNU_SOURCE -o $library "$1.c"; done
}

# runs_mpi MINIRUN [OPTION]... PROGRAM: that build of probe.c runs across nodes.
runs_mpi() {
    submit 0 inside "$1" -np 4 -H n1,n2 "${@:2}" && equal "$output" "size=4 sum=6" && equal "$stderr" ""
}
