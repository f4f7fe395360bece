#!/usr/bin/env bats
# The archive that ./quickstart bundle has made, on other systems and for a user who is not root.
# cluster: -n 2
# shellcheck disable=SC2016,SC2154 # the ranks expand these; bats sets stderr

load system

OWN=$UNPACKED/libexec/minirun

# lacks_minirun NODE
lacks_minirun() {
    mkdir -p empty && cover "$1" "$ROOT$UNPACKED" empty
}

# runs_on_both [OPTION]...
runs_on_both() {
    submit 0 inside minirun "$@" -np 2 -H n1,n2 sh -c 'echo "$(hostname):$(id -u)"' &&
        prints n1:4242 n2:4242 && equal "$stderr" ""
}

# names_the_line [OPTION]...: of a crash, on a system that has no libdw.
names_the_line() {
    local line
    cc -g -static -pthread -o plain "$SOURCE/tests/programs/plain_crash.c" || return
    line=$(grep -n '/\* store \*/' "$SOURCE/tests/programs/plain_crash.c" | cut -d: -f1)
    submit 139 inside minirun "$@" --stacks always -H n1 ./plain && says store_cell "plain_crash.c:$line"
}

# from_this_system STATUS MINIRUN ARGUMENT...: the launch host is not of the nodes' system.
from_this_system() {
    script rsh <<<'exec ssh -F "$HOME/ssh/ssh_config" "$@"'
    submit "$1" "$2" --rsh ./rsh "${@:3}"
}

runs_both_families() {
    compile_mpi probe
    enter "$1"
    unpack
    runs_mpi minirun ./openmpi
    runs_mpi minirun ./mpich
    lacks_minirun n2
    runs_mpi minirun --ship ./openmpi
    runs_mpi minirun --ship ./mpich
}

# Fills ./decoys with files that have the names of the archive's libraries, and will not load.
make_decoys() {
    local library
    mkdir decoys
    for library in "$OWN"/lib/*.so*; do echo 'no library' >"decoys/${library##*/}"; done
}

# serves_pmix_from DIRECTORY [OPTION]...: the daemon's libpmix and plug-in match that pattern.
serves_pmix_from() {
    submit 0 inside env "LD_LIBRARY_PATH=$WORK/decoys" minirun "${@:2}" -H n1 \
        -x PMIX_MCA_mca_base_component_path=/mine sh -ec '
        env -u LD_LIBRARY_PATH -u PMIX_MCA_mca_base_component_path ./openmpi >/dev/null
        echo "$PMIX_MCA_mca_base_component_path"
        grep -o "/.*pmix.*\.so.*" /proc/$PPID/maps | sort -u' || return
    # shellcheck disable=SC2053 # it is a pattern
    [[ $output$stderr == /mine$'\n'$1/libpmix.so.2$'\n'$1/pmix_mca_pcompress_zlib.so ]]
}

@test "it is one folder of under 15 MiB, with a licence for each library and no path of its builder" {
    enter bare head
    unpack
    (($(stat -c %s "$ARCHIVE") < 15 * 1024 * 1024))
    equal "$(tar -tf "$ARCHIVE" | cut -d/ -f1 | sort -u).tar.gz" "${ARCHIVE##*/}"
    local library package
    for library in "$OWN"/lib/*.so*; do
        package=$(grep -lE "\"lib/(pmix/)?${library##*/}\"" "$MINIRUN_CONDA"/bundle-libraries/conda-meta/*.json)
        [[ $(find "$UNPACKED/licences/$(jq -r .name "$package")" -type f -size +0) ]]
    done
    run -1 grep -rlF -e "$MINIRUN_CONDA" -e "$SOURCE" "$OWN"
    equal "$(inside minirun --version | wc -l)" 2 # a third would say what the build lacks
}

@test "it asks for nothing newer than glibc 2.28" {
    enter bare head
    unpack
    equal "$({ echo GLIBC_2.28 && readelf -V "$OWN"/minirun* "$OWN"/lib/*.so*; } |
        grep -o 'GLIBC_2[0-9.]*' | sort -V | tail -1)" GLIBC_2.28
}

@test "on bare glibc 2.28 it runs a job across nodes, and names the line of a crash" {
    enter bare
    unpack
    runs_on_both
    runs_on_both --transport ssh
    names_the_line
    submit 0 inside minirun --check -H n1,n2
    [[ $output == *2.28* ]]
}

@test "--ship brings it, stacks included, to nodes with only glibc 2.28 and a shell" {
    enter bare
    unpack
    lacks_minirun n1
    lacks_minirun n2
    submit 125 inside minirun -H n1,n2 true
    blames n1,n2 not-installed
    runs_on_both --ship
    names_the_line --ship
}

@test "on Debian 11 it runs Open MPI and MPICH across nodes, also with --ship" {
    runs_both_families debian11
}

@test "on Debian 13 it runs Open MPI and MPICH across nodes, also with --ship" {
    runs_both_families debian13
}

@test "its libraries win over LD_LIBRARY_PATH, in which the ranks get nothing but the user's" {
    enter bare
    unpack
    make_decoys
    submit 0 inside env "LD_LIBRARY_PATH=$WORK/decoys" minirun -H n1 env
    equal "$stderr" ""
    grep -x "LD_LIBRARY_PATH=$WORK/decoys" <<<"$output"
    run -1 grep libexec/minirun <<<"$output"
    names_the_line -x "LD_LIBRARY_PATH=$WORK/decoys"
    lacks_minirun n1
    submit 0 inside env "LD_LIBRARY_PATH=$WORK/decoys" minirun --ship -H n1 \
        sh -c 'ls "$MINIRUN_SHIPPED"; echo "${LD_LIBRARY_PATH#"$MINIRUN_SHIPPED"}"'
    equal "$output$stderr" ":$WORK/decoys"
}

@test "the daemon opens the archive's libpmix and its plug-in, whatever the system and the user have" {
    compile_mpi probe
    enter debian13
    unpack
    make_decoys
    serves_pmix_from "$OWN/lib"
    lacks_minirun n1
    serves_pmix_from '/tmp/minirun.????????????????' --ship
}

@test "the RDMA helper loads with the node's verbs" {
    enter debian11 head
    unpack
    run -0 inside ldd -r "$OWN/minirun-rdma"
    equal "$(grep -Ec 'lib(ibverbs|rdmacm)\.so\.1 => /(usr/)?lib/' <<<"$output")" 2
    [[ $output != *@(not found|undefined)* ]]
}

@test "the TM helper takes the site's PBS library, and has no path to the archive's libraries" {
    enter bare head
    unpack
    write_where
    pbs_job 0 -n "n1 n2" "$UNPACKED/bin/minirun" --launcher tm ./where
    prints 0:n1 1:n2
    run -0 readelf -d "$OWN/minirun-tm"
    [[ $output != *PATH* ]]
}

@test "a build from source that is shipped to too old a glibc gets one paragraph for all nodes" {
    enter bare
    from_this_system 125 minirun --ship -H n1,n2 true
    blames n1,n2 library-too-old
    report '.failures | length' 1
    says "libc.so.6 is too old" "use its archive"
}

@test "a keeper that is linked dynamically and meets too old a glibc is not called missing" {
    enter bare
    mkdir -p install/libexec
    cp -r "$PROGRAMS" install/libexec
    cc -pthread -o install/libexec/minirun/minirun-keeper "$MINIRUN_BUILD"/keeper/main.o \
        -Wl,--start-group "$MINIRUN_BUILD"/lib*.a -Wl,--end-group
    local option
    for option in --tag-output --ship; do
        from_this_system 125 install/libexec/minirun/minirun "$option" -H n1,n2 true
        blames n1,n2 library-too-old
        report '.failures | length' 1
        says "minirun's keeper cannot start" "libc.so.6 is too old" "use its archive"
    done
}
