#!/usr/bin/env bats
# What a user may ask of a login: another port or account, X11, and patience with new nodes.
# cluster: -n 2
# shellcheck disable=SC2016,SC2154 # the ranks' shells expand these; bats sets $output
load helpers

# second_sshd NODE ARGUMENT...
second_sshd() {
    on "$1" "$(command -v sshd)" "${@:2}" -o "PidFile=$WORK/$1.pid" 3>&-
    eventually has_lines 1 "$1.pid" || return
    defer kill "$(<"$1.pid")"
}

@test "a host file gives each host its port" {
    second_sshd n1 -p 2222
    printf '%s\n' 'n1 port=2222 slots=1' 'n[2:2]' >hosts
    launch 0 -f hosts sh -c 'echo "$(hostname) ${SSH_CONNECTION##* }"'
    equal "$(sort <<<"$output" | xargs)" 'n1 2222 n2 22'
    second_sshd head -p 2223
    echo 'localhost port=2223' >hosts
    launch 0 -f hosts sh -c 'echo "${SSH_CONNECTION##* }"'
    equal "$output" 2223
}

@test "X11 is forwarded if the user asks for it, and only then" {
    needs xauth
    second_sshd n1 -p 2200 -o X11Forwarding=yes
    defer rm -f "$HOME/.Xauthority"
    export DISPLAY=:77
    local show=(-H n1 sh -c 'echo "${DISPLAY%%:*}"') trusted='-p 2200 -o ForwardX11Trusted=yes'
    launch 0 --ssh-args '-p 2200 -Y' "${show[@]}"
    equal "$output" localhost
    launch 0 --ssh-args "$trusted -o ForwardX11=yes" "${show[@]}"
    equal "$output" localhost
    launch 0 --ssh-args "$trusted" -enable-x "${show[@]}"
    equal "$output" localhost
    launch 0 --ssh-args "$trusted" "${show[@]}"
    equal "$output" ''
    launch 0 --ssh-args '-p 2200 -Y' -disable-x "${show[@]}"
    equal "$output" ''
}

tried_more_than() {
    (($(grep -c 'not up yet' err) > $1))
}

@test "--wait-for-hosts waits for a name, and then for its sshd" {
    cp /etc/hosts known
    defer cp "$WORK/known" /etc/hosts
    echo 'late port=2224' >hosts
    launch_in_background --wait-for-hosts --start-timeout 90 --trace -f hosts hostname
    # More often than a busy sshd is tried.
    eventually tried_more_than 8
    awk '$2 == "n2" { print $1, "late" }' known >>/etc/hosts
    eventually tried_more_than $(($(grep -c 'not up yet' err) + 1))
    second_sshd n2 -p 2224
    ends_with 0
    equal "$output" n2
}

@test "a pause does not use up the time of --wait-for-hosts" {
    echo 'n2 port=2225' >hosts
    launch_in_background --wait-for-hosts --start-timeout 12 --trace -f hosts hostname
    eventually tried_more_than 0
    kill -STOP "$launcher"
    sleep 12
    local before
    before=$(grep -c 'not up yet' err)
    kill -CONT "$launcher"
    eventually tried_more_than $((before + 1))
    second_sshd n2 -p 2225
    ends_with 0
    equal "$output" n2
}

@test "a misspelt host is tried once, and with --wait-for-hosts only until the start timeout" {
    launch 125 --trace -H misspelt true
    blames misspelt ssh-unknown-host
    never_says 'trying again'
    launch 125 --trace --wait-for-hosts --start-timeout 4 -H misspelt true
    blames misspelt ssh-unknown-host
    says 'trying again'
}

@test "a rank under another login has that login's HOME, USER and LOGNAME, unless an option sets them" {
    needs_root
    cp /etc/passwd passwd
    defer cp "$WORK/passwd" /etc/passwd
    echo "pi:*:4711:4711::$WORK/pi:/bin/sh" >>/etc/passwd
    install -d -o 4711 pi
    cp -a "$MINIRUN_BUILD"/{bin,libexec} . && chmod -R a+rX .
    export PATH=$WORK/bin:$PATH USER=me LOGNAME=me ASAN_OPTIONS=detect_leaks=0
    local show=(sh -c 'echo "$(hostname) $USER $LOGNAME $HOME"')
    HOME=$WORK launch 0 -H n1,pi@n2 "${show[@]}"
    equal "$(sort <<<"$output")" "n1 me me $WORK"$'\n'"n2 pi pi $WORK/pi"
    launch 0 -H n2 --ssh-args '-o User=pi' "${show[@]}"
    equal "$output" "n2 pi pi $WORK/pi"
    launch 0 -H pi@n2 -x HOME -env USER other "${show[@]}"
    equal "$output" "n2 other pi $HOME"
}
