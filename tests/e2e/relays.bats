#!/usr/bin/env bats
# cluster: -n 12
# Large broadcasts that go down a tree of nodes. With --fanout 2, n1 and n2 hear from the launcher,
# n3 and n4 from n1, n5 and n6 from n2, n7 and n8 from n3, and so on.
# shellcheck disable=SC2016,SC2154
load helpers

ALL=(--fanout 2 -H 'n[1-12]')

sent_by_head() {
    sed -n 's/^ *eth0://p' /proc/net/dev | awk '{ print $9 }'
}

# copies SIZE BEFORE: how many whole copies the launch host has sent.
copies() {
    echo $((($(sent_by_head) - $2) / $1))
}

all_have_the_data() {
    equal "$(sort <<<"$output" | uniq -c | xargs)" "12 $(cksum <data)"
}

SHIP=(--ship-file data sh -c 'cksum <"$MINIRUN_SHIPPED/data"')

# Each rank publishes 200 values of 1,000 bytes, twice over, and checks one of its neighbour's.
write_publisher() {
    cat >publisher <<'END'
#!/bin/bash
ask() { echo "cmd=$*" >&"$PMI_FD" && read -r reply <&"$PMI_FD"; }
ask init pmi_version=1
for round in 1 2; do
    for ((i = 0; i < 200; i++)); do
        printf -v value '%01000d' $((PMI_RANK + round))
        ask put "key=$round-$PMI_RANK-$i" "value=$value"
    done
    ask barrier_in
    next=$(((PMI_RANK + 1) % PMI_SIZE))
    ask get "key=$round-$next-199"
    ((10#${reply##*value=} == next + round)) || exit
    [[ $round == 2 ]] || eval "${1-}"
done
ask finalize
END
    chmod +x publisher
}

@test "the launch host sends a shipped file only as often as the fanout says" {
    head -c 3000000 /dev/urandom >data
    before=$(sent_by_head)
    launch 0 "${ALL[@]}" "${SHIP[@]}"
    all_have_the_data
    equal "$(copies 3000000 "$before")|$stderr" "2|"
    before=$(sent_by_head)
    launch 0 --fanout 0 -H 'n[1-12]' "${SHIP[@]}"
    all_have_the_data
    equal "$(copies 3000000 "$before")" 12
}

@test "so it does a library that some nodes lack, while the others only pass it on" {
    mkdir lib
    cc -shared -fPIC -o lib/libbig.so -x c - <<<'const char big[3000000] = {[2999999] = 7}; int get(int i) { return big[i]; }'
    cc -o app -x c - -Llib -lbig <<<'int get(int); int main(void) { return get(2999999) != 7; }'
    for node in n{3..12}; do hide "$node" "$WORK/lib"; done
    before=$(sent_by_head)
    LD_LIBRARY_PATH=$WORK/lib launch 0 --ship "${ALL[@]}" ./app
    equal "$(copies 3000000 "$before")" 2
}

@test "so it does a fence's data, and a small job builds no tree" {
    write_publisher
    before=$(sent_by_head)
    launch 0 "${ALL[@]}" ./publisher
    equal "$(copies $((2 * 12 * 200 * 1000)) "$before")" 2
    launch 0 --trace "${ALL[@]}" true
    never_says broadcasts
}

@test "where nodes cannot reach each other, the launcher sends directly and nobody is blamed" {
    head -c 3000000 /dev/urandom >data
    firewall n1 "tcp dport != 22 tcp flags syn / syn,ack drop"
    firewall n2 "tcp dport != 22 tcp flags syn / syn,ack reject"
    launch 0 --trace "${ALL[@]}" "${SHIP[@]}"
    all_have_the_data
    says "6 of 12 nodes get large broadcasts from other nodes"
    report '[.failures, .warnings]' '[[],[]]'
}

# after_a_megabyte NODE VERDICT: what becomes of the packets from n1 once NODE has had so much.
after_a_megabyte() {
    firewall "$1" "ip saddr $(getent ahostsv4 n1 | awk '{ print $1; exit }') quota over 1 mbytes counter $2"
}

@test "a firewall that rises in the middle of a broadcast costs only a moment" {
    head -c 8000000 /dev/urandom >data
    after_a_megabyte n3 drop
    after_a_megabyte n4 "meta l4proto tcp reject with tcp reset"
    launch 0 --trace "${ALL[@]}" "${SHIP[@]}"
    all_have_the_data
    [[ $stderr =~ n3\ +its\ relay\ has\ stalled && $stderr =~ n4\ +its\ relay\ has\ stalled ]]
    report '[.failures, .warnings]' '[[],[]]'
}

has_dropped() {
    on "$1" nft list ruleset | grep -q 'counter packets [1-9]'
}

@test "a relay that is killed in the middle of a broadcast is blamed alone, and the others can go on" {
    head -c 8000000 /dev/urandom >data
    after_a_megabyte n3 drop
    launch_in_background --skip-bad-nodes "${ALL[@]}" "${SHIP[@]}"
    eventually has_dropped n3
    on n3 kill -KILL "$(pid_on n3 minirund)"
    ends_with 0
    equal "$(sort <<<"$output" | uniq -c | xargs)" "11 $(cksum <data)"
    report '[.failures, [.warnings[].nodes[]]]' '[[],["n3"]]'
}

@test "a library does not run far ahead of a node that has no need of it" {
    mkdir lib
    cc -shared -fPIC -o lib/libnext.so -x c - <<<'int next;'
    cc -shared -fPIC -o lib/libbig.so -x c - -Wl,--no-as-needed -Llib -lnext <<<'const char big[12000000] = {7};'
    cc -o app -x c - -Wl,--no-as-needed,-rpath-link,lib -Llib -lbig <<<'int main(void) { return 0; }'
    for node in n{1..6}; do hide "$node" "$WORK/lib"; done
    firewall n12 "ip saddr $(getent ahostsv4 n5 | awk '{ print $1; exit }') quota over 1 mbytes drop"
    LD_LIBRARY_PATH=$WORK/lib launch 0 --trace --ship "${ALL[@]}" ./app
    # A node asks for libnext.so once it has all of libbig.so.
    [[ ${stderr%%libnext.so*} =~ n12\ +its\ relay\ has\ stalled ]]
    says libnext.so
}

@test "a relay that dies between two fences is blamed alone" {
    write_publisher
    launch_in_background "${ALL[@]}" ./publisher 'echo >>through; until [[ -e go ]]; do sleep 0.05; done'
    eventually has_lines 12 through
    on n1 kill -KILL "$(pid_on n1 minirund)"
    touch go
    ends_with 125
    blames n1 daemon-killed
}

@test "a node that a spawn adds in the middle of a broadcast gets the file too" {
    head -c 8000000 /dev/urandom >data
    cat >parent <<'END'
#!/bin/bash
echo "cmd=init pmi_version=1" >&"$PMI_FD" && read -r _ <&"$PMI_FD"
count=10 hosts=n2,n3,n4,n5,n6,n7,n8,n9,n10,n11
if ((PMI_RANK == 1)); then
    count=1 hosts=n12
    until [[ -e $1/go ]]; do sleep 0.05; done
fi
printf '%s\n' mcmd=spawn "nprocs=$count" "execname=$1/child" totspawns=1 info_num=1 \
    info_key_0=host "info_val_0=$hosts" endcmd >&"$PMI_FD"
read -r _ <&"$PMI_FD"
echo cmd=finalize >&"$PMI_FD" && read -r _ <&"$PMI_FD"
END
    printf '%s\n' '#!/bin/sh' 'cksum <"$MINIRUN_SHIPPED/data"' >child
    chmod +x parent child
    firewall n11 "tcp dport != 22 quota over 1 mbytes counter drop"
    launch_in_background --trace --fanout 2 -n 2 -H 'n1:2,n[2-12]' --ship-file data \
        ./parent "$WORK"
    eventually has_dropped n11
    touch go
    eventually grep -q 'n12  *gets data' err
    on n11 nft flush ruleset
    ends_with 0
    equal "$(sort <<<"$output" | uniq -c | xargs)" "11 $(cksum <data)"
}

@test "--fanout takes a number" {
    launch 125 --fanout wide true
    says "'wide' is not a number from 0 to 1024"
}
