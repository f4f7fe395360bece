#!/usr/bin/env bats
# cluster: -n 2
# When minirun probes the network and when it must not, and --mpi-iface.
# shellcheck disable=SC2016,SC2154
load helpers
load network

ROUND_OVER="the network is probed"

# daemon_ports NODE: where its daemon listens for other hosts.
daemon_ports() {
    on "$1" ss -Hltnp | awk '/"minirund"/ && $4 !~ /^127\./ { print $4 }'
}

# has_waited_long NODE PORT: for over 12 s, the window of a connection to that port has been closed.
has_waited_long() {
    on "$1" ss -Htno dport "$2" | grep -Eq 'timer:\(persist,1[0-3]sec'
}

@test "--mpi-iface lets every library run beside Docker's bridge" {
    needs_mpi openmpi mpich openmpi5 mpich5 mvapich intel
    with_docker n1 n2
    for library in openmpi mpich openmpi5 mpich5 mvapich; do
        with_library "$library"
        is_cured --mpi-iface eth0
    done
    MINIRUN_MPI_IFACE=eth0 launch 0 -H n1,n2 "$MINIRUN_CONDA/intel/bin/IMB-MPI1" Allreduce -msglog 2:3 -iter 2
    [[ $output == *"All processes entering MPI_Finalize"* ]]
}

# bats test_tags=quick
@test "the user's variables win over --mpi-iface, --iface sets none, and a wrong name is refused" {
    local show=(sh -c 'echo "$OMPI_MCA_btl_tcp_if_include,$UCX_NET_DEVICES,$FI_TCP_IFACE,$FI_SOCKETS_IFACE"')
    launch 0 -H n1 --mpi-iface eth0 "${show[@]}"
    equal "$output" eth0,eth0,eth0,eth0
    UCX_NET_DEVICES=all launch 0 -H n1 --mpi-iface eth0 -x OMPI_MCA_btl_tcp_if_exclude=lo "${show[@]}"
    equal "$output" ,all,eth0,eth0
    launch 0 -H n1 --iface eth0 "${show[@]}"
    equal "$output" ,,,
    spare_interface n1 eth1 10.75.0.1/24
    launch 125 -H n1,n2 --mpi-iface eth1 sleep 100
    blames n2 no-such-interface
}

@test "a slow receiver, a stopped peer and a dead outside server get no word and no probe" {
    needs ss /usr/bin/python3
    with_docker n1 n2
    firewall head "tcp dport 7002 drop"
    cat >job.py <<'END'
import os, signal, socket, threading, time
if os.environ["MINIRUN_RANK"] == "1":
    server = socket.create_server(("", 7001))
    open("listening", "w").close()
    connection = server.accept()
    os.kill(os.getpid(), signal.SIGSTOP)
while not os.path.exists("listening"):
    time.sleep(0.05)
threading.Thread(target=socket.create_connection, args=[("head", 7002)]).start()
socket.create_connection(("n2", 7001)).sendall(bytes(100 << 20))
END
    launch_in_background -H n1,n2 /usr/bin/python3 job.py
    eventually has_waited_long n1 7001
    equal "$(daemon_ports n1)$(daemon_ports n2)$(<err)" ""
    kill -TERM "$launcher"
    ends_with 143
    warns
}

@test "a stuck connection that no probe confirms is told only at the time limit" {
    closed n2 drop 7100
    launch 124 --trace --timeout 14 --port-range 7100-7100 -H n1,n2 \
        sh -c '[ $MINIRUN_RANK = 1 ] && exec sleep 100; bash -c ": >/dev/tcp/n2/7001"; exit 1'
    report '[.warnings[] | .kind, .nodes, .ranks]' '["network-stalled",["n1"],[0]]'
    says "(10.74.1.2 port 7001, eth0)" "a probe connects to port 7100"
    [[ $stderr == *"$ROUND_OVER"*"stopping ranks"*"has tried for"* ]]
}

@test "a firewall that admits only the probe's port is named unasked, and opening it cures" {
    with_library openmpi
    closed n1 drop 7100
    closed n2 drop 7100
    speaks_up --port-range 7100-7100 -H n1,n2 "$PROBE"
    equal "$status" 143
    warns network-dropped
    says "a firewall admits only some ports" "open TCP between the nodes"
    never_says --mpi-iface
    on n1 nft flush ruleset
    on n2 nft flush ruleset
    is_cured --port-range 7100-7100
}

has_been_probed() {
    (($(grep -c "$ROUND_OVER" err) >= $1))
}

# Once the queue has overflowed it gets room again, and the rule keeps the call waiting, as TCP's
# own pause does for a while.
@test "a peer that has been too busy to take a call is no firewall" {
    needs nft /usr/bin/python3
    cat >job.py <<'END'
import os, socket, time
def await_file(name):
    while not os.path.exists(name):
        print(flush=True)
        time.sleep(0.05)
if os.environ["MINIRUN_RANK"] == "1":
    server = socket.create_server(("", 7001), backlog=0)
    open("listening", "w").close()
    await_file("go")
    connection = server.accept()
    open("accepted", "w").close()
    time.sleep(999)
await_file("listening")
calls = [socket.create_connection(("n2", 7001)) for _ in range(2)]
END
    launch_in_background --trace --output-timeout 8 -H n1,n2 /usr/bin/python3 job.py
    eventually has_been_probed 1
    firewall n2 "tcp dport 7001 drop"
    touch go
    eventually test -e accepted
    ends_with 124
    warns network-stalled
}

@test "the program's own exit, abort or crash is not probed" {
    with_library mpich
    with_docker n1 n2
    for ending in exit-7:7 abort:42 segfault:139; do
        launch "${ending#*:}" --trace --mpi-iface eth0 -H n1,n2 "$PROBE" "${ending%:*}" 1
        never_says "$ROUND_OVER"
    done
}

@test "a time limit on a sound network is probed, and nothing is said of it" {
    launch 124 --trace --timeout 3 -H n1,n2 sleep 100
    says "$ROUND_OVER: 2 paths"
    warns
}

@test "a firewall on nodes with a fabric is said to be perhaps harmless" {
    mkdir -p class/{net,infiniband/mlx5_0/ports/1}
    echo "4: ACTIVE" >class/infiniband/mlx5_0/ports/1/state
    cover n1 /sys/class "$WORK/class"
    cover n2 /sys/class "$WORK/class"
    closed n2 "reject with tcp reset"
    launch 124 --timeout 4 --transport tcp --no-steer --mpi-iface eth0 -H n1,n2 \
        sh -c 'echo $UCX_NET_DEVICES; exec sleep 100'
    equal "$(uniq <<<"$output")" eth0,mlx5_0:1
    says "this may be harmless"
}
