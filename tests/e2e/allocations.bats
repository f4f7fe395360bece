#!/usr/bin/env bats
# Batch jobs whose nodes are reached over ssh.
# cluster: -n 3
# shellcheck disable=SC2016,SC2154 # the ranks expand these; bats sets stderr

load helpers
load batch

@test "Grid Engine's host file gives hosts and slots" {
    write_where
    printf '%s\n' 'n2 2 all.q@n2 UNDEFINED' 'n1 1 all.q@n1 0,0:0,1' 'n2 1 long.q@n2 <NULL>' >hosts
    export PE_HOSTFILE=$PWD/hosts JOB_ID=7 SGE_ROOT=/opt/sge
    launch 0 ./where
    prints 0:n2 1:n2 2:n1 3:n2
    launch 125 -host n3 true
    says n3 allocation
}

@test "LSF's variables give hosts and slots" {
    write_where
    LSB_JOBID=7 LSB_MCPU_HOSTS='n3 2 n1 1 ' launch 0 ./where
    prints 0:n3 1:n3 2:n1
    LSB_JOBID=7 LSB_HOSTS='n2 n1 n2' launch 0 ./where
    prints 0:n2 1:n1 2:n2
}

@test "without qrsh or blaunch, minirun says why and uses ssh" {
    mkdir bin
    ln -s "$(command -v ssh)" bin
    echo 'n1 1 all.q@n1 UNDEFINED' >hosts
    submit 0 env PATH="$PWD/bin" PE_HOSTFILE=hosts JOB_ID=7 "$MINIRUN_BUILD/bin/minirun" /bin/hostname
    prints n1
    says "no qrsh" "uses ssh"
    LSB_JOBID=7 LSB_HOSTS='n1 n2' launch 0 hostname
    prints n1 n2
    says "no blaunch" "uses ssh"
    report '[.warnings[] | [.kind, .nodes]]' '[["agent-unusable",["n1","n2"]]]'
}

@test "an option that asks for ssh or another agent gets it, and --ship still brings minirun" {
    export LSB_JOBID=7 LSB_MCPU_HOSTS='n1 1' LSF_BINDIR=$SOURCE/tests/lab/lsf
    script how <<<'echo "${SSH_CONNECTION:+ssh}${LSF_PM_TASKID:+blaunch}"'
    launch 0 ./how
    prints blaunch
    for option in --launcher --rsh -bootstrap-exec --transport; do
        launch 0 "$option" ssh ./how
        prints ssh
    done
    for variable in OMPI_MCA_plm_rsh_agent I_MPI_HYDRA_BOOTSTRAP HYDRA_LAUNCHER HYDRA_BOOTSTRAP; do
        submit 0 env "$variable=ssh" minirun ./how
        prints ssh
    done
    I_MPI_HYDRA_BOOTSTRAP=lsf launch 0 ./how
    prints blaunch
    I_MPI_HYDRA_BOOTSTRAP=ssh launch 0 --launcher lsf ./how
    prints blaunch
    hide n1 "$PROGRAMS"
    launch 0 --ship ./how
    prints ssh
}

@test "without a TM library, minirun says why and uses ssh" {
    pbs_job 0 -n "n1 n2 n3" env PBS_CONF_FILE=/nowhere minirun hostname
    prints n1 n2 n3
    says /nowhere libpbs.so.0 "uses ssh"
}

@test "so it does if PBS does not know the job" {
    pbs_job 0 -t -n "n1 n2" env PBS_TASKNUM=77 minirun hostname
    prints n1 n2
    says "tm_init gave error 17006" "uses ssh"
}

@test "and if the library crashes" {
    cc -shared -fPIC -o crash.so -x c - <<<'void __attribute__((constructor)) f(void) { __builtin_trap(); }'
    pbs_job 0 -t -n "n1 n2" minirun --tm-library "$PWD/crash.so" hostname
    prints n1 n2
    says "minirun-tm was killed by SIG" "uses ssh"
}

@test "--launcher ssh does not try TM" {
    pbs_job 0 -t -f refuse:n2 -n "n1 n2" minirun --launcher ssh hostname
    prints n1 n2
    equal "$stderr" ""
}

@test "a replaced node file rules TM out, because its lines are no longer PBS's node ids" {
    printf '%s\n' n1 n3 >fewer
    pbs_job 0 -t env PBS_NODEFILE="$PWD/fewer" minirun hostname
    prints n1 n3
    says "has 2 lines, but PBS wrote 6" "uses ssh"
}
