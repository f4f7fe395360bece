#!/usr/bin/env bats
# A real Slurm that signals only a step's tasks, as it does with cgroups.
# cluster: -n 2

load helpers
load batch

setup_file() {
    needs slurmctld slurmd srun
    needs_root
    SLURM_CONF=$(slurm -p pgid printenv SLURM_CONF 3>&-)
    export SLURM_CONF
}

@test "scancel's SIGUSR1 reaches every rank once, by way of the keeper" {
    every_scancel_arrives_once
}

@test "so do SIGURG and SIGXCPU" {
    WARNING=URG every_scancel_arrives_once
    WARNING=XCPU every_scancel_arrives_once
}

@test "scancel's SIGHUP and SIGINT reach every rank once, end the job and blame no node" {
    interrupts_blame_no_node
}

@test "with --launcher ssh, a signal for the script reaches every rank once" {
    write_count
    id=$(sbatch --parsable -N2 -o out --wrap 'exec minirun --launcher ssh ./count')
    signals_arrive_once 2 scancel "$id" --batch --signal
}
