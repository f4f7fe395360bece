#!/usr/bin/env bats
# Jobs inside LSF, whose blaunch is the stand-in in tests/lab/lsf, with no sshd.
# cluster: -n 3
# shellcheck disable=SC2016,SC2154 # the job's shells expand these; bats sets stderr

load helpers
load batch

setup_file() {
    stop_sshd
    export LSB_JOBID=7 LSB_MCPU_HOSTS='head 1 n1 2 n2 1' LSF_BINDIR=$SOURCE/tests/lab/lsf
}

@test "blaunch starts the other nodes, found on the PATH or in LSF_BINDIR" {
    write_where
    launch 0 ./where
    prints 0:head 1:n1 2:n1 3:n2
    equal "$stderr" ""
    PATH=$SOURCE/tests/lab/lsf:$PATH LSF_BINDIR=/nowhere launch 0 -bootstrap lsf ./where
    prints 0:head 1:n1 2:n1 3:n2
}

@test "the forwarding rule decides what ranks get, not blaunch" {
    script show <<<'echo "${PLAIN-unset}/${DISPLAY-unset}/$CUDA_VISIBLE_DEVICES/$LSB_JOBID"'
    export PLAIN=1 DISPLAY=head:0 CUDA_VISIBLE_DEVICES=0
    launch 0 -ppn 1 ./show
    prints 1/head:0/0/7 1/unset/1/7 1/unset/2/7
    launch 0 -genvnone -host n2 ./show
    prints unset/unset/2/7
}

@test "blaunch's streams carry the link if TCP cannot" {
    firewall head 'tcp flags syn reject with tcp reset'
    launch 0 -host n2 hostname
    prints n2
    report '[.nodes[].transport | values]' '["lsf"]'
}

@test "a node without minirun is blamed, not blaunch" {
    hide n2 "$PROGRAMS"
    launch 125 true
    blames n2 not-installed
    never_says "uses ssh"
}

@test "the installation's path is not shell syntax" {
    ln -s "$MINIRUN_BUILD" "it's \$(here)"
    launch 0 --node-install "$PWD/it's \$(here)" -host n2 hostname
    prints n2
}

@test "a launcher that is killed leaves nothing" {
    write_hold
    launch_in_background ./hold
    eventually has_lines 4 out
    kill -KILL "$launcher"
}

@test "with --launcher lsf, no blaunch is an error, and so is no job" {
    LSF_BINDIR=/nowhere launch 125 --launcher lsf true
    blames n1,n2 agent-unusable
    says /nowhere/blaunch
    LSB_MCPU_HOSTS='' launch 125 --launcher lsf -host n1 true
    says "inside an LSF job"
}
