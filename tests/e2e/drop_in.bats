#!/usr/bin/env bats
# Command lines and files written for other launchers, and where their ranks really run.
# cluster: -n 4
# shellcheck disable=SC2016,SC2153,SC2154 # the ranks expand their own variables; bats sets output and stderr

load helpers

# ./app leaves a note of its host, arguments and environment. Every node has 2 packages of 4 cores.
prepare() {
    export HWLOC_SYNTHETIC='pack:2 [numa] l3:1 core:4 pu:2'
    printf '%s\n' '#!/bin/sh' 'read -r host </proc/sys/kernel/hostname' \
        'echo "$host" >"ran/$MINIRUN_RANK"' 'echo "$*" >"ran/arguments.$MINIRUN_RANK"' \
        'export -p >"ran/environment.$MINIRUN_RANK"' 'echo "${SAY-}"' >app
    chmod +x app
    printf 'n%d slots=4\n' 1 2 3 4 >hosts.slots
    printf 'n%d:4\n' 1 2 3 4 >hosts.colon
    printf 'n%d\n' 1 2 3 4 >hosts.bare
    printf 'n%d\n' 1 1 1 1 2 2 2 2 3 3 3 3 4 4 4 4 >nodefile
}

# runs_on MAP [NAME=VALUE]... ARGUMENT...: MAP has a character for each rank: its node's number, or
# h for the head.
runs_on() {
    local expected=$1 map='' rank=0 host
    shift
    while [[ $1 == [A-Z]*=* ]]; do
        local -x "$1"
        shift
    done
    rm -rf ran
    mkdir ran
    launch 0 "$@"
    while [[ -e ran/$rank ]]; do
        host=$(<"ran/$rank") host=${host#n}
        map+=${host:0:1} rank=$((rank + 1))
    done
    equal "$map" "$expected"
}

# rank_has RANK NAME VALUE
rank_has() {
    equal "$(env -i sh -c '. "$0" && printenv "$1"' "./ran/environment.$1" "$2")" "$3"
}

@test "lines for one machine" {
    prepare
    runs_on hh -n 2 ./app
    equal "$stderr" ''
    runs_on hh -np 2 -- ./app
    runs_on hhhhhh -n 6 ./app
    equal "$stderr" ''
    runs_on hhhh -np 4 -host localhost ./app
    runs_on hhhhhh -n 6 --map-by corecpus --use-hwthread-cpus ./app
    runs_on hhhh --oversubscribe -n 4 ./app
    runs_on hhhh -launcher fork -n 4 ./app
    runs_on hhhh MPIEXEC_TIMEOUT=100 -n 4 -disable-auto-cleanup ./app
    runs_on hhhhhhhhhhhhhhhhhhhh PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe \
        OMPI_MCA_rmaps_base_oversubscribe=1 -np 20 ./app
    runs_on hhhhhhhh ./app
    runs_on h -n 1 -usize 17 ./app
    rank_has 0 OMPI_UNIVERSE_SIZE 17
    runs_on h -n 1 -host localhost:17 ./app
    rank_has 0 OMPI_UNIVERSE_SIZE 17
    runs_on hhhh -n 2 ./app ocean : -n 2 ./app air
    equal "$(cat ran/arguments.* | xargs)" 'ocean ocean air air'
    runs_on hh -x LD_PRELOAD -bind-to hwthread -np 2 ./app
    says 'LD_PRELOAD is not set'
    runs_on hhhh -n 4 --map-by socket --bind-to socket --report-bindings ./app
    says 'rank 2 on head: CPUs 0-7 ' 'rank 3 on head: CPUs 8-15 '
    runs_on hh --map-by ppr:1:socket:pe=4 --report-bindings ./app
    says 'rank 1 on head: CPUs 8-15 (package 1, cores 4-7)'
}

@test "lines for Open MPI" {
    prepare
    runs_on 11112222 LD_LIBRARY_PATH=/opt/x -np 8 -H n1:4,n2:4 -bind-to none -map-by slot \
        -x NCCL_DEBUG=INFO -x LD_LIBRARY_PATH -x PATH -mca pml ob1 -mca btl ^openib ./app
    rank_has 7 NCCL_DEBUG INFO
    rank_has 7 LD_LIBRARY_PATH /opt/x
    rank_has 7 OMPI_MCA_btl ^openib
    runs_on 1122 SAY=hi --allow-run-as-root --tag-output -np 4 -H n1:2,n2:2 -bind-to none \
        -map-by slot -mca plm_rsh_args '-p 22 -o SetEnv=A=1' --output-filename out -x PATH ./app
    equal "$(sort <<<"$output" | tail -1)" '[1,3]<stdout>:hi'
    [[ $(<out/1/rank.3/stdout) == *hi ]]
    runs_on 111 -np 3 --hostfile hosts.slots --mca orte_keep_fqdn_hostnames t --display-map \
        --tag-output --timestamp-output sh -c ./app
    says 'n1: ranks 0-2'
    [[ ${lines[0]} == *[0-9]:[0-9][0-9]:*'[1,'?']<stdout>:' ]]
    runs_on 11 OMPI_MCA_orte_default_hostfile=hosts.slots \
        OMPI_MCA_plm_rsh_args='-o ConnectionAttempts=10' -np 2 -bind-to none -map-by slot ./app
    runs_on 11112222 -n 8 -hostfile hosts.slots --mca btl ^openib -x UCX_TLS=tcp ./app
    runs_on 11223344 -n 8 -N 2 --mca btl tcp,self --bind-to none --hostfile hosts.slots \
        ./app -b 8 -n 100
    equal "$(<ran/arguments.7)" '-b 8 -n 100'
    runs_on 1122 -np 4 -host n1,n2 --oversubscribe --bind-to numa --map-by ppr:2:node \
        -x CUDA_VISIBLE_DEVICES=2,1 ./app
    rank_has 3 CUDA_VISIBLE_DEVICES 2,1
    runs_on 1234 FOAM_SETTINGS=x -np 4 -hostfile hosts.bare -x FOAM_SETTINGS ./app -parallel
    runs_on 1234 --bind-to none -n 4 --hostfile hosts.bare /bin/sh ./app
    runs_on 12 -np 2 --host n1,n2 --map-by node ./app
    runs_on 112211 -np 6 -host n1:2,n2:2 ./app
    says '6 ranks for 4 slots'
}

@test "lines for Hydra, Intel MPI and PALS" {
    prepare
    runs_on 1122 SAY=hi -l -np 4 -ppn 2 -hosts n1,n2 -bootstrap=ssh -bootstrap-exec-args '-p 22' \
        -genv NCCL_SOCKET_IFNAME=eth0 ./app
    equal "$(sort <<<"$output" | tail -1)" '[3] hi'
    rank_has 3 NCCL_SOCKET_IFNAME eth0
    runs_on 1122 SAY=hi -l -np 4 -ppn 2 -hosts n1,n2 -bind-to none -map-by slot \
        -outfile-pattern out.log ./app
    equal "$output/$(grep -c hi out.log)" /4
    runs_on 12 I_MPI_HYDRA_HOST_FILE=hosts.colon I_MPI_PERHOST=1 -n 2 ./app
    runs_on 12 -ppn 1 -genv I_MPI_PIN 0 -hosts n1,n2 -n 1 -env RANK 0 ./app : -n 1 -env RANK 1 ./app
    rank_has 1 RANK 1
    rank_has 1 I_MPI_PIN 0
    runs_on 11112222 HYDRA_HOST_FILE=nodefile -n 8 -ppn 4 --depth=2 --cpu-bind verbose,depth \
        --env OMP_NUM_THREADS=2 ./app
    says 'rank 7 on n2: CPUs 6-7 '
    rank_has 7 OMP_NUM_THREADS 2
    runs_on 1122 HYDRA_HOST_FILE=nodefile --np 4 --ppn 2 --cpu-bind=list:0:1 --genvall \
        --genv=PYTHONPATH=/opt/py --report-bindings ./app
    says 'rank 3 on n2: CPU 1 '
    rank_has 3 PYTHONPATH /opt/py
    runs_on 1122 HYDRA_HOST_FILE=nodefile --pmi=pmix -n 4 -ppn 2 -l --line-buffer ./app
    rank_has 3 PMI_RANK ''
}

@test "ssh gets the arguments that any dialect names" {
    prepare
    launch 125 -H n1 -mca plm_rsh_args '-p 2222' ./app
    says 'port 2222'
    launch 125 -H n1 -bootstrap-exec-args '-p 2223' ./app
    says 'port 2223'
}

@test "lines from batch scripts, started over ssh" {
    prepare
    export PBS_NODEFILE=$PWD/nodefile
    runs_on 1111222233334444 -machinefile "$PBS_NODEFILE" ./app
    runs_on 11112222 -launcher ssh -launcher-exec "$(command -v ssh)" -n 8 \
        -machinefile "$PBS_NODEFILE" ./app
    runs_on 11112222 -r ssh -machinefile "$PBS_NODEFILE" -genv I_MPI_PIN_DOMAIN auto \
        -genv OMP_NUM_THREADS 2 -n 8 ./app
    equal "$stderr" ''
    runs_on 11112222 -np 8 -hostfile "$PBS_NODEFILE" --map-by numa:PE=2 --bind-to core \
        --report-bindings --display-allocation -x PATH -wd "$PWD" ./app
    says 'n4 slots=4' 'rank 5 on n2: CPUs 8-11 (package 1, cores 4-5)'
    launch 0 -machinefile "$PBS_NODEFILE" -np 16 cat <<<'the input'
    equal "$output" 'the input'
    launch 125 -H head ./app
    says "host head is not in this PBS job's allocation"
    unset PBS_NODEFILE
    printf '%s\n' 'n3 2 all.q@n3 UNDEFINED' 'n1 1 all.q@n1 UNDEFINED' >queues
    runs_on 331 PE_HOSTFILE=queues ./app
    runs_on 244 'LSB_MCPU_HOSTS=n2 1 n4 2' ./app
}

@test "host, rank and app files" {
    prepare
    printf '\xef\xbb\xbf# all dialects\r\nn2 SLOTS = 2\r\n\r\n\t%s@n1:1 # me\r\nn4:0\r\nn[2-3] 1\r\nhead' \
        "$USER" >mixed
    runs_on 22123h -f mixed ./app
    printf '%s\n' 'rank 1=n1 slot=1:0-1' 'rank 0=n3 slots=2' >ranks
    runs_on 31 -np 2 -rf ranks --report-bindings ./app
    says 'rank 0 on n3: CPUs 4-5 ' 'rank 1 on n1: CPUs 8-11 '
    printf '%s\n' '# two programs' '-host n2 -np 2 ./app "a  b" $HOME' '' "-host n4 \\" '-n 1 ./app' >apps
    runs_on 224 --app apps
    equal "$(<ran/arguments.0)" 'a  b $HOME'
    runs_on 224 -configfile apps
}

@test "a refused line starts nothing" {
    local line
    printf 'n1 n2\n' >doubtful
    while IFS='|' read -r line expected; do
        # shellcheck disable=SC2086 # the line is several words
        launch 125 $line touch started </dev/null
        says "$expected"
        [[ ! -e started && -z $output && ${#stderr_lines[@]} == 1 ]]
    done <<'END'
-np 2 MV2_CPU_MAPPING=0|put -x before it
--hostfiel hosts|the nearest is --hostfile
-soft 2:4|-soft is not supported
-np 2000000000|from 1 to 1048576
-H n[1-999999999]|more than 65536 hosts
-H -oProxyCommand=x|is not a host name
-f doubtful|doubtful:1:
END
}

@test "tools that probe the launcher get the answers that they look for" {
    launch 0 --version
    [[ ${lines[0]} =~ ^minirun\ [0-9]+\.[0-9]+\.[0-9]+$ && ${lines[1]} == *'Open MPI'* ]]
    local version=$output spelling
    for spelling in -V -info; do equal "$(minirun "$spelling")" "$version"; done
    launch 0 -help all
    for spelling in --oversubscribe -rf -f; do grep -qw -e "$spelling" <<<"$output"; done
    launch 125 -npernode
    says '-npernode needs a value'
    launch 0 --pmi pmi1 -n 1 printenv
    equal "$(grep -cE '^(MPIR_CVAR_CH3|OMPI_COMM_WORLD_SIZE)' <<<"$output")" 0
    grep -qx PMI_SIZE=1 <<<"$output"
}

@test "CTest runs an MPI test through MPIEXEC_EXECUTABLE" {
    needs cmake
    needs_mpi mpich
    cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.10)
project(probe C)
find_package(MPI REQUIRED)
enable_testing()
add_test(NAME probe COMMAND \${MPIEXEC_EXECUTABLE} \${MPIEXEC_NUMPROC_FLAG} 3 $(mpi_program mpich probe))
END
    cmake -B build -DMPI_C_COMPILER=mpicc.mpich -DMPIEXEC_EXECUTABLE="$(command -v minirun)"
    run -0 env -C build ctest --verbose
    [[ $output == *'/minirun "-n" "3"'*'size=3 sum=3'* ]]
}

# Each row of the table as "NAMES|VARIABLES".
table_rows() {
    tr -d '\n' <"$SOURCE/launcher/options/options_table.c" | sed 's/" *"//g; s/refusals\[\].*//' |
        grep -oP '\{"\K-[^"]*",\s*(NULL|"[^"]*"),\s*(NULL|"[^"]*")' |
        sed -E 's/",\s*(NULL|"[^"]*"),\s*"?/|/; s/(NULL|")$//'
}

# completions WORDS: in a shell of its own, because bats traces every command and slows loops down.
completions() {
    bash -c 'source "$0" || exit
        read -ra COMP_WORDS <<<"minirun $1"
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1)) _minirun minirun
        printf "%s\n" "${COMPREPLY[@]}"' "$SOURCE/launcher/completions/minirun" "$1"
}

@test "the manual, the help and the completion have every option, and the manual no other" {
    local spellings manual
    spellings=$(table_rows | cut -d'|' -f1 | tr ' ' '\n' | sort)
    (($(wc -l <<<"$spellings") > 100))
    manual=$(sed 's/\\-/-/g' "$SOURCE/docs/minirun.1")
    equal "$(grep -A1 '^\.TP' <<<"$manual" | grep -oP '\\fB\K-[\w-]+' | sort)" "$spellings"
    equal "$(table_rows | cut -d'|' -f2 | xargs -n1 | grep -vxFf <(grep -oP '\w+' <<<"$manual"))" ''
    equal "$(completions - | sort)" "$spellings"
}

# completes WORDS EXPECTED
completes() {
    local offered
    offered=$(completions "$1") && equal "${offered//$'\n'/ }" "$2"
}

@test "completion knows options, their values and where the program begins" {
    completes '-n 2 --overs' --oversubscribe
    completes '--transport r' rdma
    completes '--transport = t' tcp
    completes '--bind-to pa' package
    completes '-l -genv A 1 miniru' minirun
    completes '-genv A = 1 miniru' minirun
    completes '-n 2 ./app --overs' ''
    completes './app : --overs' --oversubscribe
}
