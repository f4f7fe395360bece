#!/usr/bin/env bats
# The less common options and settings of Open MPI's launcher and of Hydra.
# cluster: -n 2
# shellcheck disable=SC2016,SC2154 # the ranks' shells expand these; bats sets $output and $stderr
load helpers

# knows_all LEAST: stdin is a launcher's help, with at least so many options. Each is tried with a
# value that is wrong for most, which is enough to tell whether it is known.
knows_all() {
    local option options unknown=''
    options=$(grep -oP '(^\s{0,4}|[|/"])\K--?[a-zA-Z][\w-]*+(?<!-)' | sort -u)
    (($(wc -l <<<"$options") >= $1)) || { echo "too few options: $options" && return 1; }
    for option in $options; do
        [[ $(minirun "$option" 2>&1) != *'unknown option'* ]] || unknown+=" $option"
    done
    equal "$unknown" ''
}

@test "no option in the help of Open MPI 4 or Hydra 4 is unknown" {
    needs mpirun.openmpi mpiexec.mpich
    knows_all 150 < <(mpirun.openmpi --help all)
    knows_all 35 < <(mpiexec.mpich --help)
}

@test "no option in the help of Open MPI 5 or Hydra 5 is unknown" {
    needs_mpi openmpi5 mpich5
    # Its mpirun only refers to the manual, and runs prterun, whose help cuts long names in two.
    knows_all 65 < <("$MINIRUN_CONDA/openmpi5/bin/prterun" --help |
        sed -E '/^\| ".*[a-z]- *\|/ { N; s/- *\|[^\n]*\n\| /-/ }')
    knows_all 35 < <("$MINIRUN_CONDA/mpich5/bin/mpiexec" --help)
}

@test "another launcher's option is accepted, ignored with a warning, or refused with advice" {
    launch 0 --noprefix -demux poll -n 1 echo ran
    equal "$output/$stderr" ran/
    launch 0 --debug-daemons -n 1 echo ran
    equal "$output" ran
    report '.warnings[].kind' unused-setting
    says '--debug-daemons is ignored' --trace
    launch 125 --merge-stderr-to-stdout -n 1 echo ran
    says 'is not supported' '2>&1'
    launch 125 --frobnicate-all -n 1 echo ran
    says 'unknown option --frobnicate-all'
    never_says nearest
}

@test "another launcher's word in a value is refused with advice" {
    launch 125 --map-by PE-LIST=0,1:ordered true
    says --cpu-set '--bind-to core'
    OMPI_MCA_rmaps_base_mapping_policy=seq launch 125 true
    says 'order written' --rankfile
    launch 125 --output tag,file=out true
    says -outfile-pattern
    launch 125 --output tag-detailed true
    says -prepend-pattern
    launch 125 --stdin all true
    says 'give each a file'
    launch 125 --stdin seq true
    never_says --rankfile
}

@test "--nolocal keeps ranks off the launch host" {
    launch 0 --nolocal -H head,n1 -n 2 hostname
    equal "${lines[*]}" 'n1 n1'
    launch 0 --nolocal -H 10.74.0.1,127.0.1.1,10.74.1.1 -n 3 hostname
    equal "${lines[*]}" 'n1 n1 n1'
}

@test "--cpu-set confines ranks, and the report gives the cores their true numbers" {
    local core
    needs hwloc-calc
    core=$(hwloc-calc --restrict "$(hwloc-bind --get)" --physical-output --intersect pu core:0)
    launch 0 --cpu-set 0 -H n1 sh -c 'hwloc-calc --physical-output --intersect pu "$(hwloc-bind --get)"'
    equal "$output" "$core"
    HWLOC_SYNTHETIC='pack:2 core:4 pu:1' launch 0 --cpu-set 5-6 --bind-to core --report-bindings -H n1:2 true
    says 'rank 1 on n1: CPU 6 (package 1, core 6)'
}

@test "-path finds a program before the PATH does" {
    mkdir tools
    printf '%s\n' '#!/bin/sh' 'echo mine' >tools/hostname
    chmod +x tools/hostname
    launch 0 -path "/nowhere:$PWD/tools" -H n1 hostname : -H n2 hostname
    equal "$(sort <<<"$output" | xargs)" 'mine n2'
    launch 0 -path tools -H n1 hostname
    equal "$output" mine
    mv tools/hostname tools/only-here
    hide n1 "$WORK/tools"
    launch 0 --ship -path tools -H n1 only-here
    equal "$output" mine
}

@test "mca_base_env_list and --tune set variables and parameters" {
    launch 0 -H n1 -genvnone --mca mca_base_env_list 'FOO=bar;SOURCE' printenv FOO SOURCE
    equal "${lines[*]}/$stderr" "bar $SOURCE/"
    printf '%s\n' '-x FOO=1 --mca btl self' 'orte_default_dash_host = n2' >tune.conf
    launch 0 --tune tune.conf sh -c 'echo "$FOO $OMPI_MCA_btl $(hostname)"'
    equal "$output" '1 self n2'
    launch 0 --tune tune.conf -H n1 hostname
    equal "$output" n1
    launch 0 --mca orte_fork_agent valgrind -n 1 true
    says 'orte_fork_agent is ignored'
}

# parameters LINE...: the user's own file.
parameters() {
    export HOME=$WORK
    mkdir -p .openmpi
    printf '%s\n' "$@" >.openmpi/mca-params.conf
}

@test "the user's parameter file counts for Open MPI alone, and never moves a rank" {
    needs_mpi openmpi mpich
    cp "$(mpi_program openmpi probe)" "$(mpi_program mpich probe)" .
    echo n2 >hosts
    parameters "orte_default_hostfile = $WORK/hosts" 'hwloc_base_binding_policy = core' \
        'orte_tag_output = 1' 'mca_base_env_list = FOO=bar' 'btl = ^openib'
    launch 0 -n 1 --display-map ./probe-openmpi
    equal "$output" '[1,0]<stdout>:size=1 sum=0'
    says 'head: rank 0' "orte_default_hostfile in $WORK/.openmpi/mca-params.conf is ignored"
    report '[.warnings[].subject] | sort | join(" ")' 'hwloc_base_binding_policy orte_default_hostfile'
    launch 0 -H n1 --bind-to none sh -c 'echo $FOO; ./probe-openmpi'
    equal "${lines[0]}/$stderr" '[1,0]<stdout>:bar/'
    launch 0 -n 1 ./probe-mpich
    equal "$output/$stderr" 'size=1 sum=0/'
    parameters 'rmaps_base_oversubscribe = 1' 'hwloc_base_binding_policy = none'
    launch 0 -n 2 -H head:1 ./probe-openmpi
    equal "$stderr" ''
}

@test "Open MPI's library does not bind the ranks that minirun has left unbound" {
    needs_mpi openmpi openmpi5
    local library caller setting all show='grep Cpus_allowed_list /proc/self/status'
    launch 0 -H n1 sh -c "$show"
    all=$output
    for library in openmpi openmpi5; do
        caller=$(mpi_program "$library" caller)
        for setting in 'hwloc_base_binding_policy = core' 'hwloc_base_cpu_list = 0'; do
            parameters "$setting"
            launch 0 -H n1:2 "$caller" "$show"
            equal "$(sort -u <<<"$output")" "$all"
        done
        OMPI_MCA_hwloc_base_binding_policy=core launch 0 --bind-to none -H n1:2 "$caller" "$show"
        equal "$(sort -u <<<"$output")" "$all"
    done
}

@test "a parameter file that is broken or never answers costs only a warning" {
    needs_mpi openmpi
    cp "$(mpi_program openmpi probe)" .
    parameters 'what is this'
    launch 0 --dry-run -n 1 ./probe-openmpi
    says 'mca-params.conf:1: expected KEY = VALUE'
    rm .openmpi/mca-params.conf
    mkfifo .openmpi/mca-params.conf
    launch 0 --dry-run -n 1 ./probe-openmpi
    says 'no answer in 3 s'
}

@test "a process that has initialised MPI can call minirun, whether it runs alone or as a rank" {
    needs_mpi openmpi mpich openmpi5 mpich5
    local library caller inner
    for library in openmpi mpich openmpi5 mpich5; do
        caller=$(mpi_program "$library" caller)
        inner="minirun -H head,n1 $(mpi_program "$library" probe)"
        # Alone, Open MPI would leave its session directory and shared memory behind.
        TMPDIR=$WORK OMPI_MCA_btl=self run -0 timeout 60 "$caller" "env -u OMPI_MCA_btl $inner"
        equal "$output" 'size=2 sum=1'
        launch 0 -n 1 "$caller" "$inner"
        equal "$output/$stderr" 'size=2 sum=1/'
    done
}

@test "Python can call minirun after importing mpi4py, alone or under Open MPI's mpirun" {
    needs_mpi openmpi
    /usr/bin/python3 -c 'import mpi4py' || skip 'mpi4py is not installed'
    local script=(/usr/bin/python3 -c 'import subprocess, sys; from mpi4py import MPI; subprocess.run(sys.argv[1:], check=True)'
        minirun -H 'head,n1' "$(mpi_program openmpi probe)")
    TMPDIR=$WORK run -0 timeout 60 "${script[@]}"
    equal "$output" 'size=2 sum=1'
    TMPDIR=$WORK run -0 timeout 60 mpirun.openmpi -n 1 "${script[@]}"
    equal "$output" 'size=2 sum=1'
}
