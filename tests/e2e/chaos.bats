#!/usr/bin/env bats
# cluster: -n 2
# One fault at a random moment of a job's life. Whenever it comes, the job ends, blames only what
# was harmed, claims success only with all its output, and leaves nothing.
#
# A seed picks the fault, the node, the transport and the moment. Every seed's fault must land. The
# default seeds have each fault once. For more:
#     CHAOS_SEEDS=$(seq 200) tests/run tests/e2e/chaos.bats
# shellcheck disable=SC2016,SC2154 # the ranks' shells expand these; bats sets $status
load helpers

# A pause is over before any timeout; a freeze or a cut outlasts them.
FAULTS=(KILL\ {launcher,ssh,keeper,daemon,rank,node} TERM\ {launcher,keeper,daemon}
    pause\ {launcher,ssh,keeper,daemon,rank,node} freeze\ {launcher,ssh,keeper,daemon,node} cut\ node)
# Lines of the trace, each with the most milliseconds that may follow it.
MOMENTS=("starting nodes:150" "NODE .*starting its daemon:10" "NODE .*the link is:5"
    "running ranks:20" "running ranks:250" "rank . exited:5" "cleaning up:3" "cleaning up:900")
TRANSPORTS=(auto auto ssh)
# Those above 14 freeze or cut while the ranks run, which is when it matters.
DEFAULT_SEEDS=({0..14} 36 79 59 81 187 83)
# Each rank leaves a process behind for minirun to remove. Some keep the rank's stdout open.
RANK='if [ $1 = 0 ]; then sleep 999 & else sleep 999 >&- 2>&- & fi
      while [ -e hold ]; do sleep 0.05; done
      sleep 0.1 && ./pmi1_client >/dev/null && sleep 0.1 && echo done'

# Consecutive seeds go through every fault.
choose() {
    local nodes=(n1 n2 head)
    read -r action victim <<<"${FAULTS[$1 % ${#FAULTS[@]}]}"
    [[ $victim != @(ssh|node) ]] || nodes=(n1 n2)
    RANDOM=$1
    node=${nodes[RANDOM % ${#nodes[@]}]}
    transport=${TRANSPORTS[RANDOM % ${#TRANSPORTS[@]}]}
    moment=${MOMENTS[RANDOM % ${#MOMENTS[@]}]/NODE/$node}
    printf -v delay 0.%03d $((RANDOM % ${moment#*:}))
    moment=${moment%:*}
    closes_output=$((RANDOM % 3))
    [[ $delay != 0.[3-9]* ]] || closes_output=0 # or there is no clean-up to hit so late
}

harm() {
    local -A signals=([KILL]=KILL [TERM]=TERM [pause]=STOP [freeze]=STOP [cut]=0)
    read -ra struck < <(strike "$launcher" err "$moment" "$delay" "$node" "$victim" "${signals[$action]}")
    [[ $action != cut ]] || on "$node" tc qdisc add dev eth0 root pfifo limit 0
    rm -f hold
    case $action-$victim in
    pause-*) sleep 0.3 && resume ;;
    freeze-launcher) sleep 4 && resume ;;
    esac
}

resume() {
    ((${#struck[@]} == 0)) || kill -CONT "${struck[@]}" 2>/dev/null || true
}

repair() {
    case $action-$victim in
    cut-*) on "$node" tc qdisc del dev eth0 root && on head ip neigh flush all && on "$node" ip neigh flush all ;;
    freeze-*) resume ;;
    # With keeper and daemon both gone, it takes the node's restart to clear up.
    KILL-node) eventually restart_node ;;
    esac
}

restart_node() {
    procs "$node" | awk '{ print $1 }' | xargs -r kill -KILL 2>/dev/null
    on "$node" sh -c 'rm -rf /tmp/minirun.* /dev/shm/minirun.*'
    [[ -z $(procs "$node") ]]
}

# Any fault may come too late to matter.
judge_outcome() {
    if ((status == 0)); then
        equal "$(uniq -c out | xargs)" "6 done"
        report '[.failures[].kind]' '[]'
        return
    fi
    case $action-$victim in
    pause-* | freeze-launcher) equal "$status" 0 ;;
    KILL-launcher) equal "$status" 137 ;;
    TERM-launcher) equal "$status" 143 ;;
    KILL-rank) equal "$status" 137 && blames "$node" signal && report '[.failures[].ranks[]] | length' 1 ;;
    # The ranks may be seen to die just before their daemon does.
    KILL-node) [[ $status == @(125|137|143) ]] && report '[.failures[].nodes[]] | unique[]' "$node" ;;
    *) equal "$status" 125 && report '[.failures[].nodes[]] | unique[]' "$node" ;;
    esac
}

try_fault() {
    echo "seed $seed: $action $victim of $node, $delay s after \"$moment\", transport $transport"
    rm -f report.json
    : >err
    launch_in_background --trace --start-timeout 6 --node-timeout 3 --transport "$transport" \
        -H head:2,n1:2,n2:2 ./rank -c "$RANK" rank "$closes_output"
    harm
    eventually has_ended "$launcher" || kill -ABRT "$launcher"
    status=0
    wait "$launcher" || status=$?
    repair
    echo "status $status"
    cat err
    judge_outcome
    eventually nothing_is_left
}

# The victim may have gone before a late moment comes. The job then runs again, and its ranks wait
# for the fault.
try_seed() {
    choose "$seed"
    try_fault >story 2>&1
    if ((${#struck[@]} == 0)); then
        moment="running ranks"
        touch hold
        try_fault >story 2>&1
    fi
    echo "# $(head -1 story): ${#struck[@]} struck, status $status" >&3
    ((${#struck[@]} > 0))
}

@test "a job survives a fault at any moment, or ends and blames what was harmed" {
    needs tc
    cc -o pmi1_client "$SOURCE/examples/pmi1_client.c"
    ln -s /bin/sh rank
    defer cat story # bats shows it if the test fails
    for seed in ${CHAOS_SEEDS:-${DEFAULT_SEEDS[*]}}; do try_seed; done
}

@test "the default seeds have every fault" {
    equal "$(for seed in "${DEFAULT_SEEDS[@]}"; do choose "$seed" && echo "$action $victim"; done | sort)" \
        "$(printf '%s\n' "${FAULTS[@]}" | sort)"
}
