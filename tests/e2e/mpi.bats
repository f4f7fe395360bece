#!/usr/bin/env bats
# Unmodified MPI programs, built with each library.
# shellcheck disable=SC2016,SC2154 # the ranks' shells expand these; bats sets $stderr
load helpers

# wires_up LIBRARY: the world, an allreduce and the node-local groups are right.
wires_up() {
    needs_mpi "$1"
    local probe
    probe=$(mpi_program "$1" probe)
    launch 0 -np 3 "$probe"
    equal "$output" "size=3 sum=3"
    never_says minirun
    launch 0 -np 5 -H n1:2,n2:1,n3:2 "$probe" node
    equal "$(sort <<<"$output" | xargs)" "0:2 1:2 2:1 3:2 4:2"
    never_says minirun
}

# bats test_tags=quick
@test "Debian's Open MPI" { wires_up openmpi; }
# bats test_tags=quick
@test "Debian's MPICH" { wires_up mpich; }
@test "conda-forge's Open MPI 5" { wires_up openmpi5; }
@test "conda-forge's MPICH 5" { wires_up mpich5; }
@test "conda-forge's MVAPICH" { wires_up mvapich; }

@test "Intel MPI's IMB-MPI1" {
    needs_mpi intel
    for hosts in head n1,n2; do
        launch 0 -np 4 -H "$hosts" "$MINIRUN_CONDA/intel/bin/IMB-MPI1" Allreduce -npmin 4 -msglog 2:3 -iter 2
        [[ $output == *"#processes = 4"*"All processes entering MPI_Finalize"* ]]
    done
}

@test "mpi4py" {
    needs /usr/lib/python3/dist-packages/mpi4py
    for hosts in head n1,n2; do
        launch 0 -np 4 -H "$hosts" /usr/bin/python3 -c \
            'from mpi4py.MPI import COMM_WORLD as w; print(w.size, w.allreduce(w.rank))'
        equal "$(uniq <<<"$output")|$stderr" "4 6|"
    done
}

@test "ranks that are dealt across nodes still know their neighbours" {
    needs_mpi openmpi mpich
    for library in openmpi mpich; do
        launch 0 -np 5 -H n1,n2 --map-by node "$(mpi_program "$library" probe)" node
        equal "$(sort <<<"$output" | xargs)" "0:3 1:2 2:3 3:2 4:3"
    done
}

@test "more ranks than cores just runs, and the library is told to yield" {
    needs_mpi openmpi
    local count=$(($(nproc) + 8))
    launch 0 -np "$count" "$(mpi_program openmpi probe)"
    equal "$output|$stderr" "size=$count sum=$((count * (count - 1) / 2))|"
    launch 0 -np "$count" printenv OMPI_MCA_mpi_oversubscribe
    equal "$(uniq <<<"$output")" 1
    launch 1 -np 1 printenv OMPI_MCA_mpi_oversubscribe
}

@test "a wrapper script can run two Open MPI programs in turn" {
    needs_mpi openmpi
    launch 0 -np 2 -H n1,n2 sh -c '"$0" && "$0"' "$(mpi_program openmpi probe)"
    equal "$output" $'size=2 sum=1\nsize=2 sum=1'
}

@test "Open MPI's own explanations reach stderr" {
    needs_mpi openmpi openmpi5
    run minirun -np 2 -H n1 --mca pml no-such-pml "$(mpi_program openmpi probe)"
    ((status != 0))
    [[ $output == *"Component: no-such-pml"* ]]
    # Open MPI 5 sends its text from another thread, and may exit first. This keeps it from exiting.
    launch_in_background -np 2 -H n1 --mca pml no-such-pml --mca opal_abort_delay -1 "$(mpi_program openmpi5 probe)"
    eventually grep -q "Component: no-such-pml" err
    kill -TERM "$launcher"
    ends_with 143
}

# bats test_tags=threads
@test "MPI_Abort's code is the job's, and never becomes 0" {
    needs_mpi openmpi mpich
    launch 42 -np 2 -H n1,n2 "$(mpi_program openmpi probe)" abort 1
    blames n2 abort
    launch 1 -np 2 -H n1,n2 "$(mpi_program mpich probe)" abort-256 1
    blames n2 abort
}

@test "a rank that fails after MPI_Finalize lets the others finish" {
    needs_mpi openmpi
    launch 5 -np 2 -H n1,n2 sh -c '"$0" fail-after-finalize 1 && sleep 2 && echo finished' \
        "$(mpi_program openmpi probe)"
    equal "$output" $'size=2 sum=1\nfinished'
    blames n2 exit
}

# bats test_tags=threads
@test "the example clients wire up by PMI-1, by a PMIx fence and by direct modex" {
    local expected="rank 0: rank 1 is on n1 rank 1: rank 2 is on n2 rank 2: rank 0 is on n1" flags
    read -ra flags < <(pkg-config --cflags --libs pmix)
    cc -o pmi1 "$SOURCE/examples/pmi1_client.c"
    cc -o pmix "$SOURCE/examples/pmix_client.c" "${flags[@]}"
    launch 0 -H n1:2,n2:1 ./pmi1
    equal "$(sort <<<"$output" | xargs)" "$expected"
    launch 0 -H n1:2,n2:1 --trace ./pmix
    equal "$(sort <<<"$output" | xargs)" "$expected"
    never_says "direct modex"
    launch 0 -H n1:2,n2:1 --trace ./pmix direct
    equal "$(sort <<<"$output" | xargs)" "$expected"
    says "direct modex of rank 2"
}

@test "the shared topology is the one that a rank would have found for itself" {
    needs_mpi mpich
    needs lstopo-no-graphics
    printf '#include <mpi.h>\n#include <stdlib.h>\nint main(int c, char **v) { MPI_Init(0, 0); MPI_Finalize(); return system(v[1]); }' >app.c
    mpicc.mpich -o app app.c
    launch 0 -np 2 ./app 'test -e "$HWLOC_XMLFILE" && lstopo-no-graphics >"seen.$PMI_RANK"'
    equal "$(<seen.0)" "$(lstopo-no-graphics)"
    launch 0 -np 2 --no-shared-topology ./app 'echo "${HWLOC_XMLFILE-none}"'
    equal "$(uniq <<<"$output")" none
}

@test "--quick-start leaves jobs across nodes working, with every library" {
    for library in openmpi openmpi5 mpich mpich5 mvapich intel; do
        needs_mpi "$library"
        launch 0 --quick-start -H n1:2,n2 "$(mpi_program "$library" probe)"
        equal "$output" "size=3 sum=3"
    done
}

@test "--quick-start yields to the user's parameter file, and the trace says so" {
    needs_mpi openmpi
    unset OMPI_MCA_pml OMPI_MCA_btl UCX_TLS UCX_NET_DEVICES FI_PROVIDER
    cp "$(mpi_program openmpi probe)" .
    mkdir .openmpi plain
    cover n1 /sys/class plain
    printf '%s\n' 'btl = tcp,self' 'mtl = ofi' >.openmpi/mca-params.conf
    # The file is read only if the command names a program of Open MPI's.
    # shellcheck disable=SC2016 # the rank expands them
    HOME=$WORK launch 0 --quick-start --trace -H n1 \
        sh -c 'echo "${OMPI_MCA_pml--} ${OMPI_MCA_btl--} $UCX_MEM_EVENTS"; true || ./probe-openmpi'
    equal "$output" "- - no"
    says "OMPI_MCA_pml=ob1 yields to OMPI_MCA_mtl=ofi" "yields to OMPI_MCA_btl=tcp,self"
}

@test "--quick-start yields to the user's settings, and to a fabric on any node" {
    unset OMPI_MCA_pml OMPI_MCA_btl UCX_TLS UCX_NET_DEVICES FI_PROVIDER
    # shellcheck disable=SC2016 # the ranks expand them
    local show=(sh -c 'echo "${OMPI_MCA_pml--} ${OMPI_MCA_btl--} ${UCX_MEM_EVENTS--}"')
    mkdir -p plain fabric/infiniband/mlx5_0
    cover n1 /sys/class plain
    cover n2 /sys/class fabric
    launch 0 -H n1 "${show[@]}"
    equal "$output" "- - -"
    launch 0 --quick-start -H n1 "${show[@]}"
    equal "$output" "ob1 ^ofi,uct,openib no"
    launch 0 --quick-start --mca btl tcp,self --mca mtl ofi -H n1 "${show[@]}"
    equal "$output" "- tcp,self no"
    launch 0 --quick-start --trace --transport tcp -H n1,n2 "${show[@]}"
    equal "$output" $'- - -\n- - -'
    says "has /sys/class/infiniband/mlx5_0, so --quick-start changes nothing"
}
