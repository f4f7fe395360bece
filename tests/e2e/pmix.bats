#!/usr/bin/env bats
# What PMIx gives a program beyond MPI's wire-up, across nodes.
# shellcheck disable=SC2016,SC2154 # the ranks' shells expand these; bats sets $stderr
load helpers

# asker [ENVIRONMENT]: ./asker is a client of the system's libpmix, or of that one's.
asker() {
    local flags prefix=$MINIRUN_CONDA/${1-}
    read -ra flags < <(pkg-config --cflags --libs pmix)
    if (($#)); then
        needs_mpi "$1"
        flags=(-L"$prefix/lib" "-Wl,-rpath,$prefix/lib,--allow-shlib-undefined" "${flags[@]}")
    fi
    cc -D_GNU_SOURCE -pthread -o asker "$SOURCE/tests/programs/pmix_asker.c" "${flags[@]}"
}

prints_sorted() {
    equal "$(sort <<<"$output" | paste -sd '|')" "$1"
}

@test "a rank knows its place in its job, its program and its node" {
    asker
    local keys=(keys pmix.{appnum,apprank,grank,lrank,nrank,hname,reinc} job:pmix.{lprocs,node.size,offset,num.nodes})
    launch 0 -H n1:2,n2 -n 1 ./asker "${keys[@]}" : -n 2 ./asker "${keys[@]}"
    prints_sorted "0: 0 0 0 0 0 n1 0 0,1 2 0 2|1: 1 0 1 1 1 n1 0 0,1 2 0 2|2: 1 1 2 0 0 n2 0 2 1 0 2"
    launch 0 -H n1 --map-by node --bind-to core ./asker keys job:pmix.{mapby,rankby,bindto,pmem}
    equal "$output" "0: node node core there"
}

@test "a rank finds its program's keys under its own name" {
    for library in "" openmpi5 pmix6; do
        asker $library
        local keys=(keys pmix.{app.size,aldr,wdir,app.argv})
        launch 0 -H n1:2,n2 -n 1 ./asker none : -n 2 ./asker "${keys[@]}"
        prints_sorted "1: 2 1 $PWD ./asker ${keys[*]}|2: 2 1 $PWD ./asker ${keys[*]}"
    done
}

@test "a client of libpmix 5 or later knows its session" {
    for library in openmpi5 pmix6; do
        asker "$library"
        launch 0 -H n1 ./asker keys {,job:}pmix.session.id
        equal "$output" "0: 0 0"
    done
}

@test "a rank gets the size of another node, and none for a node that the job lacks" {
    for library in "" openmpi5 pmix6; do
        asker $library
        launch 0 -H n1,n2:3 ./asker size n2
        equal "$output" 3
        launch 0 -H n1,n2:3 ./asker size n3
        equal "$output" absent
    done
}

@test "PMIX_TIMEOUT ends a wait for another node, and the job can go on" {
    for library in "" openmpi5 pmix6; do
        asker $library
        for call in get fence connect ${library:+group}; do
            launch 0 -H n1,n2 ./asker wait "$call"
            equal "$output" "timed out"
            rm "$call"
        done
    done
}

@test "a wait for a spawned rank's data ends with its world" {
    for library in "" openmpi5 pmix6; do
        asker $library
        launch 0 -H n1,n2 -n 1 ./asker outlive sleep 0.5
        equal "$output" absent
    done
}

@test "a name is found only within the range that it was published in" {
    for library in "" openmpi5 pmix6; do
        asker $library
        launch 0 -H n1:2,n2,n3 -n 3 ./asker names
        prints_sorted "0: rank node world job|1: node world job|2: world job|child 0: job|custom is refused"
    done
}

@test "a spawn fails if a directive that it requires is not honoured, and a query lists those that are" {
    asker
    launch 0 -H n1:2 -n 1 ./asker require pmix.job.time
    equal "$output" refused
    says "PMIX_JOB_TIMEOUT is marked as required, but is not honoured"
    launch 0 -H n1:2 -n 1 ./asker require pmix.novel
    equal "$output" refused
    says "pmix.novel is marked as required"
    launch 0 -H n1:2 -n 1 ./asker require pmix.wdir
    equal "$output$stderr" spawned
    launch 0 -H n1 ./asker query pmix.qry.spawn
    [[ ,$output, == *,pmix.wdir,* && $output != *pmix.job.time* ]]
}

@test "each rank has a directory of its own" {
    asker
    launch 0 -H n1:2 sh -c 'set -- $(./asker keys pmix.pdir) && test -d "$2" && echo "${2##*/}"'
    prints_sorted "0|1"
}

# Open MPI 5 looks only whether the key exists.
@test "only a node with more ranks than CPUs is called oversubscribed" {
    asker
    launch 0 -H n1 ./asker keys job:pmix.ndosub
    equal "$output" "0: absent"
    launch 0 -H "n1:$(($(nproc) + 1))" ./asker keys job:pmix.ndosub
    equal "$(cut -d ' ' -f 2 <<<"$output" | sort -u)" there
}

@test "a spawned rank knows its parent, and is numbered after the ranks that there are" {
    asker
    launch 0 -H n1:3 -n 2 ./asker spawn keys {,job:}pmix.parent pmix.{grank,nrank,lrank} job:pmix.{offset,node.size}
    equal "$output" "0: @1.1 @1.1 2 2 0 2 3"
    launch 0 -H n1 ./asker keys pmix.parent
    equal "$output" "0: absent"
}

@test "an event reaches every node, with its data" {
    for library in "" openmpi5 pmix6; do
        asker $library
        launch 0 -H n1:2,n2:2,n3 ./asker event
        prints_sorted "1: hello from 0|2: hello from 0|3: hello from 0|4: hello from 0"
    done
}

@test "the end of a spawned world, and a rank's bad exit, are events" {
    for library in "" openmpi5 pmix6; do
        asker $library
        launch 0 -H n1,n2 -n 1 ./asker await true
        equal "$output" heard
        launch 0 --with-ft ulfm -H n1:2,n2 ./asker mourn
        prints_sorted "heard|heard"
    done
}

# It reads the source only when its own thread gets to the event, so one run proves little.
@test "an event keeps its source under libpmix 6" {
    asker pmix6
    for _ in {1..10}; do
        launch 0 -H n1,n2 -n 1 ./asker await true
        equal "$output" heard
    done
}

@test "a spawn runs beside the ranks that it names" {
    asker
    launch 0 -H n1:2,n2,n3 -n 3 ./asker beside pmix.colnum.node hostname
    prints_sorted "heard|n1|n1|n2|n2"
    launch 0 -H n1:2,n2,n3 -n 3 ./asker beside pmix.colnum.proc hostname
    prints_sorted "heard|n1|n1|n1|n1|n2|n2"
    launch 1 -H n1 ./asker beside pmix.timeout hostname
    says "colocation takes either" "PMIX_TIMEOUT is not honoured"
}

@test "a group carries its members' data, and ends when all have left it" {
    for library in openmpi5 pmix6; do
        asker "$library"
        launch 0 -H n1:2,n2 ./asker group
        prints_sorted "0: 101|1: 102|2: 100"
        rm last-has-come
    done
}

@test "queries about worlds and processes are answered, and others are refused" {
    asker
    launch 0 -H n1:2,n2 ./asker query pmix.qry.ptable
    equal "$output" "0@n1:./asker:pid,1@n1:./asker:pid,2@n2:./asker:me"
    launch 0 -H n1:2,n2 ./asker query pmix.qry.lptable
    equal "$output" "2@n2:./asker:me"
    launch 0 -H n1,n2 -n 1 ./asker spawn query pmix.qry.ns
    [[ $output == *@1,*@2 ]]
    launch 0 -H n1 ./asker query pmix.qry.qlst
    equal "$output" refused
}

@test "a rank resolves the nodes and ranks of a world that is not on its node" {
    for library in openmpi5 pmix6; do
        asker "$library"
        launch 0 -H n1,n2:2,n3 -n 3 ./asker spawn resolve n2
        equal "$output" "n1,n2 1,2"
        launch 0 -H n1,n2:2,n3 -n 3 ./asker spawn resolve n3
        equal "$output" "n1,n2 "
    done
}

@test "--pset names a program's ranks as a process set" {
    asker
    launch 0 -H n1,n2 -n 1 --pset ocean ./asker none : -n 1 --pset air ./asker query pmix.qry.psets
    equal "$output" ocean,air
    launch 125 --pset a,b true
    says "a set's name has no comma"
}
