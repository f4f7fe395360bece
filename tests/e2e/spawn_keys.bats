#!/usr/bin/env bats
# The info keys of MPI_Comm_spawn, and what is left of a spawned world that has ended.
# shellcheck disable=SC2016,SC2154 # the ranks' shells expand these; bats sets $stderr
load helpers

export OMPI_MCA_pml=ob1 OMPI_MCA_btl=^ofi,openib,uct MPIR_CVAR_CH4_NETMOD=ofi

# ./parent STEP...: a PMI-1 client. A step is a shell command, in which `spawn PROGRAM [KEY=VALUE]`
# spawns one rank.
write_parent() {
    cat >parent <<'END'
#!/bin/bash
spawn() {
    printf '%s\n' mcmd=spawn nprocs=1 "execname=$1" totspawns=1 "info_num=$(($# - 1))" \
        "info_key_0=${2%%=*}" "info_val_0=${2#*=}" endcmd >&"$PMI_FD"
    read -r reply <&"$PMI_FD" && [[ $reply == *rc=0 ]]
}
retired() { until grep -q "world $1 is retired" trace; do sleep 0.02; done; }
for step; do eval "$step" || exit; done
END
    chmod +x parent
}

@test "the key path finds the program" {
    mkdir -p somewhere/else
    for library in mpich5 mvapich intel; do
        use "$library" spawner
        cp spawner somewhere/else/child
        for name in child ./child; do
            launch 0 -np 1 -H n1,n2 ./spawner 1 path=/nowhere:somewhere/else "$name" word
            equal "$output" "0/1 0 n2 $WORK word"
        done
    done
}

@test "the key hostfile chooses the hosts" {
    printf 'n3\r\nn2\r\n' >hosts
    for library in openmpi openmpi5 mpich5; do
        use "$library" spawner
        launch 0 -np 1 -H n1,n2,n3 ./spawner 2 hostfile=hosts ./spawner word
        equal "$output" "0/2 0 n3 $WORK word"$'\n'"1/2 0 n2 $WORK word"
    done
    launch 0 -np 1 -H n1,n2 ./spawner 1 hostfile=absent ./spawner word
    equal "$output" "the spawn failed"
    says "cannot do MPI_Comm_spawn" "$WORK/absent"
}

@test "the key env sets a variable" {
    printf '#!/bin/sh\nexec ./spawner "$COLOUR"\n' >child && chmod +x child
    for library in openmpi mpich5; do
        use "$library" spawner
        launch 0 -np 1 -H n1,n2 ./spawner 1 env=COLOUR=red ./child word
        equal "$output" "0/1 0 n2 $WORK red"
    done
}

@test "the key map_by spreads the children, or draws a warning" {
    use openmpi spawner
    launch 0 -np 1 -H n1:3,n2:3 ./spawner 2 map_by=node ./spawner word
    equal "$(cut -d ' ' -f 3 <<<"$output" | xargs)|$stderr" "n1 n2|"
    launch 0 -np 1 -H n1:3,n2:3 ./spawner 1 map_by=numa ./spawner word
    says "a spawn's info key map_by is not honoured"
}

@test "a key that cannot be honoured draws one warning, and one that nobody defines draws none" {
    write_parent
    launch 0 -n 1 -H n1 ./parent 'spawn true arch=sparc' 'spawn true arch=sparc' 'spawn true colour=red'
    report '[.warnings[] | .kind, .subject]' '["spawn-key-ignored","arch"]'
}

@test "Intel MPI spawns across nodes" {
    use intel spawner
    launch 0 -np 1 -H n1,n2,n3 ./spawner 2 - ./spawner word
    equal "$output" "0/2 0 n2 $WORK word"$'\n'"1/2 0 n3 $WORK word"
}

@test "PMI-2 spawns several programs, each with its arguments and keys" {
    launch 0 -n 1 -H n1,n2,n3 bash -c '
        send() { printf "%-6d%s" "${#1}" "$1" >&"$PMI_FD" && read -rN 6 n <&"$PMI_FD" && read -rN $((n)) reply <&"$PMI_FD"; }
        echo cmd=init pmi_version=2 >&"$PMI_FD" && read -r reply <&"$PMI_FD"
        send "cmd=spawn;ncmds=2;preputcount=0;subcmd=sh;maxprocs=1;argc=2;argv0=-c;argv1=echo one;; hostname;infokeycount=1;infokey0=host;infoval0=n3;subcmd=hostname;maxprocs=1;argc=0;infokeycount=0;"
        [[ $reply == cmd=spawn-response\;jobid=*rc=0\; ]] && send "cmd=finalize;"'
    equal "$(sort <<<"$output" | xargs)" "n2 n3 one"
}

@test "the children's universe has room for them and their parents" {
    write_parent
    printf '#!/bin/sh\necho "$OMPI_UNIVERSE_SIZE"\n' >child && chmod +x child
    launch 0 -n 1 -H n1 ./parent 'spawn ./child'
    equal "$output" 2
    launch 0 -n 1 -H n1:5 ./parent 'spawn ./child'
    equal "$output" 5
    launch 0 -n 1 -H n1 -usize 1 ./parent 'spawn ./child'
    equal "$output" 1
}

@test "a world that has ended gives back its slot" {
    write_parent
    launch 0 --trace-file trace -n 1 -H n1,n2,n3 ./parent 'spawn hostname && retired '{1,2,3}
    equal "$(xargs <<<"$output")" "n2 n2 n2"
}

@test "where no slot is free, children stay away from their parent" {
    write_parent
    printf '#!/bin/sh\nhostname >>seen; until [ "$(wc -l <seen)" = 2 ]; do sleep 0.02; done\n' >child && chmod +x child
    launch 0 -n 1 -H n1,n2 ./parent 'spawn ./child' 'spawn ./child'
    equal "$(xargs <seen)" "n2 n2"
}

@test "a world is not retired before its late output has come, and its unfinished line stays apart" {
    write_parent
    printf '#!/bin/sh\n(sleep 0.3; printf late) &\n' >child && chmod +x child
    launch 0 -l --trace-file trace -n 1 -H n1,n2 ./parent 'spawn ./child && retired 1' 'echo after'
    [[ $output == *'] late'$'\n[0] after' ]]
}

@test "a node that starts for a later world needs none that has been retired" {
    write_parent
    launch 0 --trace-file trace -n 1 -H n1:2,n2 ./parent 'spawn hostname && retired 1' 'spawn hostname host=n2'
    equal "$(xargs <<<"$output")" "n1 n2"
}

@test "Open MPI's spawned worlds leave no files while the job goes on" {
    for library in openmpi openmpi5; do
        use "$library" respawner
        launch 0 -n 1 -H n1:2 ./respawner 4 '
            cd "$(dirname "$(find /tmp -path "*minirun*/0/0" -type d | head -n 1)")/.." &&
            until [ "$(echo [0-9]*)" = 0 ]; do sleep 0.02; done; echo gone'
        equal "$output" gone
    done
}
