#!/usr/bin/env bats
# Jobs inside a real Slurm, with no sshd. Each node has four CPUs.
# cluster: -n 3
# shellcheck disable=SC2016,SC2154 # the job's shells expand these; bats sets stderr

load helpers
load damage
load batch # last, for its own kind of script

setup_file() {
    needs slurmctld slurmd srun
    needs_root
    stop_sshd
    SLURM_CONF=$(slurm printenv SLURM_CONF 3>&-)
    export SLURM_CONF
}

# allocate STATUS ARGUMENT...: salloc, which runs its command on the head, outside the allocation.
allocate() {
    submit "$1" salloc --quiet "${@:2}"
}

# batch_job STATUS ARGUMENT...: sbatch, which runs its script on the first node. Its own --wait
# looks only every few seconds.
batch_job() {
    local id
    id=$(sbatch --parsable -o out -e err "${@:2}")
    eventually job_is_over "$id"
    output=$(<out) stderr=$(<err)
    printf 'stdout:\n%s\nstderr:\n%s\n' "$output" "$stderr"
    scontrol show job "$id" | grep "ExitCode=$1:0"
}

job_is_over() {
    [[ -z $(squeue --noheader --jobs "$1") ]]
}

@test "the allocation gives hosts and slots, and one step starts them all" {
    write_where
    allocate 0 -N3 -n7 minirun ./where
    prints 0:n1 1:n1 2:n1 3:n1 4:n2 5:n2 6:n3
    equal "$stderr" ""
    allocate 0 -N3 minirun sh -c '[ $MINIRUN_RANK != 0 ] || squeue -h --steps -j $SLURM_JOB_ID -o %j:%N'
    equal "$output" 'minirun:n[1-3]'
}

@test "Hydra's choice of ssh does not take a job out of the step" {
    HYDRA_LAUNCHER=ssh I_MPI_HYDRA_BOOTSTRAP=ssh allocate 0 -N2 minirun hostname
    prints n1 n2
}

@test "hosts may be chosen in any order, but only from the allocation" {
    write_where
    allocate 0 -N3 minirun -host n3,n1 ./where
    prints 0:n3 1:n1
    allocate 125 -w n1,n2 minirun -host n2,n3 touch ran
    says n3 allocation
    [[ ! -e ran ]]
}

@test "the documented job script runs Open MPI and MPICH" {
    needs_mpi openmpi mpich5
    documented_script SBATCH >job
    for library in openmpi mpich5; do
        cp "$(mpi_program "$library" probe)" app
        batch_job 0 job
        prints "size=4 sum=6"
        equal "$stderr" ""
    done
}

@test "no MPI library takes the keepers' step for its job" {
    needs_mpi openmpi mpich5
    for library in openmpi mpich5; do
        SLURM_MPI_TYPE=pmi2 allocate 0 -N2 -n3 minirun "$(mpi_program "$library" probe)"
        prints "size=3 sum=3"
    done
}

@test "Intel MPI knows its neighbours under each of Slurm's distributions" {
    needs_mpi intel
    local distribution
    for distribution in cyclic plane=1 block:cyclic; do
        batch_job 0 -N2 --ntasks-per-node=2 -m "$distribution" --wrap "minirun $(mpi_program intel neighbours)"
        prints right right right right
    done
}

@test "ranks see the job's variables, and none of a keeper's task" {
    script show <<'END'
echo "$SLURM_NTASKS/$SLURM_TASKS_PER_NODE/$SLURM_CPUS_PER_TASK/$SLURMD_NODENAME"
! env | grep -E '^SLURM_(PROCID|NODEID|LOCALID|GTIDS|TASK_PID|STEP_NUM_TASKS|OVERLAP|WHOLE)='
END
    batch_job 0 -N2 --ntasks-per-node=2 -n4 -c2 --wrap 'minirun -ppn 1 ./show'
    prints '4/2(x2)/2/n1' '4/2(x2)/2/n2'
}

@test "all of the allocation's CPUs are usable, whatever srun is told about tasks" {
    script show <<<'echo "$SLURM_CPUS_ON_NODE/$(nproc)"'
    SLURM_EXACT=1 SRUN_CPUS_PER_TASK=1 SLURM_CPU_BIND=map_cpu:0 SLURM_STDINMODE=0 \
        allocate 0 -N2 --ntasks-per-node=4 minirun -ppn 1 --bind-to none ./show
    prints "4/$(nproc)" "4/$(nproc)"
}

@test "each node's ranks get all the job's GPUs there, however it asked" {
    local request
    for request in '-n2 --gpus=4' '-n4 --gpus-per-task=1' --gpus-per-node=2 --gres=gpu:2 \
        '--gpus-per-socket=2 --sockets-per-node=1' '--gpus=4 --ntasks-per-gpu=1' \
        '--gpus=4 --cpus-per-gpu=2' '--gres=gpu:1 --exclusive' --exclusive; do
        # shellcheck disable=SC2086 # several options
        batch_job 0 -N2 $request --wrap 'minirun -ppn 1 printenv CUDA_VISIBLE_DEVICES'
        prints 0,1 0,1
        # shellcheck disable=SC2086
        allocate 0 -N2 $request minirun -ppn 1 printenv CUDA_VISIBLE_DEVICES
        prints 0,1 0,1
    done
}

@test "so they do with uneven GPUs, and on a part of the nodes" {
    allocate 0 -N2 -n3 --gpus-per-task=1 minirun -ppn 1 printenv CUDA_VISIBLE_DEVICES
    prints 0,1 0
    batch_job 0 -N3 --gpus=5 --wrap 'minirun -ppn 1 printenv CUDA_VISIBLE_DEVICES'
    prints 0,1 0,1 0
    batch_job 0 -N3 --gpus=6 --wrap 'minirun -host n3:1 printenv CUDA_VISIBLE_DEVICES SLURM_GPUS'
    prints 0,1 6
}

@test "the step asks for no GPUs if a node of an exclusive job has none, as Slurm would refuse it" {
    mkdir bin
    script bin/srun <<<"env >srun.env; exec $(command -v srun) \"\$@\""
    script bin/scontrol <<<"$(command -v scontrol) \"\$@\"; echo '  Nodes=n3 CPU_IDs=0-3 Mem=1 GRES=(null)'"
    PATH=$PWD/bin:$PATH allocate 0 -N2 --exclusive minirun -ppn 1 true
    equal "$(grep -E '^SLURM_(GPUS|WHOLE)' srun.env)" SLURM_WHOLE=1
}

@test "each node keeps the network card that Slurm gives it, or else gets the script's" {
    script show <<<'echo "${OMPI_MCA_btl_openib_if_include-unset}/${SLURM_GPUS_PER_SOCKET-unset}"'
    batch_job 0 -N2 -w n1,n2 --gpus=2 --gres=nic:1 --wrap 'minirun ./show'
    prints mlx4_1/unset mlx4_2/unset
    batch_job 0 -N2 --wrap 'OMPI_MCA_btl_openib_if_include=mine minirun ./show'
    prints mine/unset mine/unset
    OMPI_MCA_btl_openib_if_include=mine allocate 0 -N1 minirun -genvnone ./show
    prints unset/unset
}

@test "a newer srun is told of an external launcher, and not to redirect the keepers" {
    mkdir bin
    script bin/srun <<<"env >srun.env; exec $(command -v srun) \"\$@\""
    PATH=$PWD/bin:$PATH SRUN_INPUT=in SRUN_OUTPUT=out SRUN_ERROR=err allocate 0 -N1 minirun env
    equal "$(grep -E '^(SRUN_|SLURM_EXTERNAL)' srun.env)" SLURM_EXTERNAL_LAUNCHER=1
    equal "$(grep -cE '^(SRUN_|SLURM_EXTERNAL)' <<<"$output")" 3
}

@test "the launch host's ranks are in the step, with the script's own variables" {
    script show <<<'echo "$(hostname)/${DISPLAY-unset}/$CUDA_VISIBLE_DEVICES/$(squeue -h -s -o %j:%N | grep minirun)"'
    batch_job 0 -N2 --gres=gpu:2 --wrap 'DISPLAY=:7 CUDA_VISIBLE_DEVICES=1 minirun ./show'
    prints 'n1/:7/1/minirun:n[1-2]' 'n2/unset/0,1/minirun:n[1-2]'
}

@test "a job for the launch host alone needs no step of its own" {
    batch_job 0 -N1 --wrap 'srun minirun --report-json report.json true'
    report '[.nodes[].transport]' '["local"]'
    batch_job 0 -N1 --wrap 'minirun minirun --report-json inner.json true && mv inner.json report.json'
    report '[.nodes[].transport]' '["local"]'
    batch_job 0 -N1 --wrap "PATH=/nowhere $MINIRUN_BUILD/bin/minirun /bin/hostname"
    prints n1
    equal "$stderr" ""
    batch_job 0 -N1 --wrap 'SLURM_JOB_ID=999999 minirun hostname'
    prints n1
    says "Invalid job id" "outside any step"
    batch_job 0 -N1 --wrap 'minirun --node-install /nowhere hostname'
    prints n1
    says /nowhere "outside any step"
}

@test "scancel's SIGUSR1 reaches every rank once" {
    every_scancel_arrives_once
}

@test "so does SIGXCPU, which kills any process that does not expect it" {
    WARNING=XCPU every_scancel_arrives_once
}

@test "SIGHUP and SIGINT for every process of the step end the job and blame no node" {
    interrupts_blame_no_node -u
}

@test "the forwarding rule decides what ranks get, not srun" {
    script show <<<'echo "${PLAIN-unset}/${DISPLAY-unset}/${NAMED-unset}"'
    export PLAIN=1 DISPLAY=head:0
    allocate 0 -N1 minirun ./show
    prints 1/unset/unset
    allocate 0 -N1 minirun -genvnone -x NAMED=2 ./show
    prints unset/unset/2
}

@test "the daemon finds a library through the script's LD_LIBRARY_PATH, or that of -x" {
    install_with_needy_daemon
    batch_job 0 -N3 --wrap 'export LD_LIBRARY_PATH=$PWD/lib; minirun hostname'
    prints n1 n2 n3
    allocate 0 -N3 minirun -x LD_LIBRARY_PATH="$PWD/lib" hostname
    prints n1 n2 n3
}

@test "the report names the node that lacks the daemon's library, and the library" {
    install_with_needy_daemon
    hide n3 "$WORK/lib"
    allocate 125 -N3 minirun -host n3,n1,n2 -x LD_LIBRARY_PATH="$PWD/lib" hostname
    report '[.failures[] | [.nodes, .stage, .kind, .subject]]' \
        '[[["n3"],"daemon","library-not-found","libneeded.so.23"]]'
    says n3 libneeded.so.23 "$WORK/lib"
    never_says --ship # it does not send the daemon's files under Slurm
}

@test "a keeper that Slurm cannot execute is reported in Slurm's words" {
    hide n2 "$PROGRAMS"
    allocate 125 -N3 minirun true
    blames n2 not-installed
    says "$PROGRAMS/minirun-keeper" "No such file or directory" --node-install
}

@test "a step that Slurm refuses is reported in srun's words" {
    allocate 125 -N2 env SLURM_JOB_ID=999999 minirun true
    blames n1,n2 starter-failed
    says "Invalid job id"
}

@test "two launchers share a job" {
    script meet <<<'touch "$1"; until [[ -e $2 ]]; do sleep 0.05; done; echo "$1:$(hostname)"'
    allocate 0 -N2 sh -c 'minirun ./meet a b & minirun ./meet b a && wait $!'
    prints a:n1 a:n2 b:n1 b:n2
}

@test "scancel leaves nothing behind" {
    write_hold
    id=$(sbatch --parsable -N3 -o out --wrap 'minirun ./hold')
    eventually has_lines 3 out
    scancel "$id"
}

@test "scancel blames no node, whether minirun runs inside the allocation or outside it" {
    write_hold
    id=$(sbatch --parsable -N3 -o out --wrap 'exec minirun --report-json report.json ./hold')
    eventually has_lines 3 out
    scancel "$id"
    eventually job_is_over "$id"
    blames "" interrupted
    report .exit_status 143

    rm out report.json
    submit_in_background salloc --quiet -N2 sh -c 'echo $SLURM_JOB_ID >id; trap "" HUP; exec minirun ./hold'
    eventually has_lines 2 out
    scancel "$(<id)"
    eventually has_ended "$launcher"
    eventually test -s report.json
    blames "" interrupted
    report .exit_status 143
}

@test "SIGTERM to every process, as at a time limit, is reported and leaves nothing behind" {
    write_hold
    id=$(sbatch --parsable -N2 -o out --wrap 'exec minirun ./hold')
    eventually has_lines 2 out
    # A real limit takes a minute at the least.
    scancel --full --signal=TERM "$id"
    eventually job_is_over "$id"
    grep -E 'SIGTERM' out
}

@test "a launcher that is killed leaves nothing, not even its step" {
    script hold <<<'trap "" TERM; echo holding; sleep 1000'
    script job <<'END'
minirun ./hold >held &
until [[ $(wc -l <held) == 2 ]] || ((SECONDS > 20)); do sleep 0.05; done 2>/dev/null
kill -KILL $!
while [[ $(squeue -h --steps) ]]; do sleep 0.05; done
END
    allocate 0 -N2 ./job
    has_lines 2 held
}

@test "a keeper that is killed is reported" {
    allocate 125 -N2 minirun sh -c '[ $MINIRUN_RANK = 0 ] || kill -KILL $(ps -o ppid= $PPID); sleep 100'
    blames n2 daemon-killed
}

@test "an srun that needs the user's LD_LIBRARY_PATH gets it" {
    mkdir bin lib
    ln -s "$(ldd "$(command -v srun)" | awk '/libslurmfull/ { print $3 }')" lib/libslurmmine.so
    LC_ALL=C sed 's/libslurmfull/libslurmmine/' "$(command -v srun)" >bin/srun
    chmod +x bin/srun
    PATH=$PWD/bin:$PATH allocate 125 -N1 minirun hostname
    says libslurmmine.so
    PATH=$PWD/bin:$PATH LD_LIBRARY_PATH=$PWD/lib allocate 0 -N1 minirun hostname
    prints n1
}

@test "outside a job, --launcher slurm is refused" {
    launch 125 --launcher slurm -host n1 true
    says Slurm
}

@test "the tools for testing a cluster work together in an allocation" {
    with_libraries
    export LD_LIBRARY_PATH=$WORK/lib
    lose n2 lib/libsolver.so
    allocate 0 -N3 minirun --skip-bad-nodes --usage --report-json report.json ./app
    report '[.usage[].node], [.warnings[] | .nodes[], .kind]' $'["n1","n3"]\n["n2","library-not-found"]'
    allocate 0 -N3 minirun --exclude n1 --fold -x CUDA_VISIBLE_DEVICES=5,6 --gpus-per-rank 1 printenv CUDA_VISIBLE_DEVICES
    equal "$output" $'==> n[2-3], ranks 0-1 <==\n5'
    BATS_WARNING_FILE=/dev/null allocate 127 -N3 -n6 minirun --check --good-hosts good ./app
    equal "$(grep -v '^#' good | cut -d ' ' -f 1 | xargs)" "n1 n3"
    allocate 124 -N3 minirun --timeout 3 --kill-after 60 bash -c 'trap "sleep 4; echo saved; exit" TERM; sleep 100 & wait'
    equal "$(xargs <<<"$output")" "saved saved saved"
}

@test "a node that Slurm has taken out of the job is blamed alone, or is skipped" {
    script job <<'END'
scontrol update nodename=n3 state=down reason=test
minirun --skip-bad-nodes --report-json skipped.json hostname && minirun true
END
    defer scontrol update nodename=n3 state=idle
    allocate 125 --no-kill -N3 ./job
    prints n1 n2
    equal "$(jq -c '[.failures[], .warnings[].nodes[]]' skipped.json)" '["n3"]'
    blames n3 starter-failed
    says "Slurm has taken the node out of the job"
}

# Last, because n2 does not come back.
@test "a node whose slurmd is down is blamed alone, although srun kills the other tasks, or is skipped" {
    allocate 125 --no-kill -N3 bash -c 'kill -KILL $0 &&
        minirun --skip-bad-nodes --report-json skipped.json hostname && exec minirun true' "$(pid_on n2 slurmd)"
    prints n1 n3
    equal "$(jq -c '[.failures[], (.warnings[] | .nodes[], .kind)]' skipped.json)" '["n2","starter-failed"]'
    blames n2 starter-failed
    says "srun cannot start a task there"
}
