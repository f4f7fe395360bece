#!/usr/bin/env bats
# Nodes that are odd or shared: old kernels, odd users, stray connections, and what dead jobs left.
# cluster: -n 2
# shellcheck disable=SC2016,SC2154 # the ranks' shells expand these; bats sets $status
load helpers

# as_stranger COMMAND...: as a user who has no passwd entry, with a copy of minirun in ./bin.
as_stranger() {
    [[ -e bin ]] || { cp -a "$MINIRUN_BUILD"/{bin,libexec} . && chmod -R a+rwX .; }
    setpriv --reuid 54321 --regid 54321 --clear-groups env ASAN_OPTIONS=detect_leaks=0 "$@"
}

# hold_before COUNT COMMAND...: start ranks on the launch host that run COMMAND once ./go exists.
# Sets $port to the PMIx port that they were given.
hold_before() {
    launch_in_background -n "$1" sh -c \
        'echo "${PMIX_SERVER_URI4##*:}" >>ports; until [ -e go ]; do sleep 0.1; done; exec "$@"' sh "${@:2}"
    eventually has_lines "$1" ports
    read -r port <ports
}

# stray PORT COUNT: open connections that say nothing, and one that says nonsense.
stray() {
    local i fd
    for ((i = 0; i < $2; i++)); do exec {fd}<>"/dev/tcp/127.0.0.1/$1"; done
    echo "GET / HTTP/1.0" >&"$fd" || true
}

# kill_outright: leave on n1 what a job does whose every process is killed. Prints its directories.
kill_outright() {
    local pids
    rm -f out
    launch_in_background -H n1 sh -c 'echo up; exec sleep 999'
    eventually has_lines 1 out >&2
    read -ra pids < <(procs n1 | cut -d' ' -f1 | xargs)
    kill -STOP "${pids[@]}"
    kill -KILL "${pids[@]}"
    wait "$launcher" || true
    on n1 find /tmp /dev/shm -maxdepth 1 -name 'minirun.*'
}

@test "without close_range and unshare, jobs run and ranks inherit no descriptor" {
    cc -o old_kernel "$SOURCE/tests/programs/old_kernel.c"
    local code
    for code in ENOSYS EPERM; do
        run -0 ./old_kernel "$code" minirun -n 12 sh -c 'echo $(ls /proc/self/fd)' 9</dev/null
        equal "$(uniq -c <<<"$output" | xargs)" "12 0 1 2 3 4" # PMI's, and that of ls
    done
}

@test "under umask 0777 minirun's own files work, and ranks get that umask" {
    needs_root
    echo payload >data
    run -0 as_stranger sh -c 'umask 0777; exec bin/minirun --ship-file data -n 1 sh -c "umask; cat \$MINIRUN_SHIPPED/data"'
    equal "$(xargs <<<"$output")" "0777 payload"
    as_stranger sh -c 'umask 0777; exec bin/minirun -n 2 -outfile-pattern logs/%r echo result'
    equal "$(cat logs/? | xargs) $(stat -c %a logs/0)" "result result 0"
}

@test "ulimit -f kills neither keeper nor daemon, but still holds for the ranks" {
    run -0 bash -c 'ulimit -f 0; exec minirun -n 1 echo result'
    equal "$output" result
    run -153 bash -c 'ulimit -c 0 -f 0; exec minirun -n 1 sh -c "echo result >file"'
    seq 1000 >data
    run -125 bash -c 'ulimit -f 1; exec minirun --ship-file data -n 1 true'
    [[ $output == *"cannot ship data to "*"ulimit -f allows 1024 bytes"* ]]
}

@test "a user with no passwd entry and no HOME runs MPI jobs" {
    needs_root
    needs_mpi openmpi mpich
    cp "$(mpi_program openmpi probe)" "$(mpi_program mpich probe)" .
    local library
    for library in openmpi mpich; do
        run -0 as_stranger env -u HOME bin/minirun -n 2 "./probe-$library"
        equal "$output" "size=2 sum=1"
    done
}

@test "failures are still diagnosed after the installation has been replaced" {
    mkdir install && cp -a "$MINIRUN_BUILD"/{bin,libexec} install
    libraries sound && rm sound/lib/libdeep.so
    LD_LIBRARY_PATH=$WORK/sound/lib PATH=$WORK/install/bin:$PATH launch 127 -H n1 sh -c \
        'mv install old && cp -a old install && rm -r old && exec sound/app'
    blames n1 library-not-found
}

@test "stray connections to the PMIx port cost a job with few descriptors nothing" {
    hold_before_limited() { ulimit -n 130 && hold_before 24 true && echo "$port" >port && wait "$launcher"; }
    hold_before_limited 3>&- &
    local job=$!
    eventually test -s port
    stray "$(<port)" 150
    touch go
    wait "$job"
    equal "$(<err)" ""
}

@test "the most ranks that the descriptors allow all start, several at a time" {
    echo 'ulimit -n 240' >"$HOME/.bashrc"
    defer rm "$HOME/.bashrc"
    launch 125 -H n1:65 true
    blames n1 too-few-descriptors
    launch 0 -H n1:64 sh -c 'touch up.$MINIRUN_RANK; echo "cmd=barrier_in" >&$PMI_FD; read -r _ <&$PMI_FD'
    equal "$(find . -name 'up.*' | wc -l)" 64
}

# A child that is being forked may hold a copy, and then epoll would go on reporting it.
@test "no descriptor is closed while the loop still watches it" {
    needs strace
    echo input | ASAN_OPTIONS=detect_leaks=0 strace -f -qq -e trace=epoll_ctl -o calls \
        minirun --launcher local -H one:2,two:2 cat >out
    equal "$(<out)" input
    grep -q EPOLL_CTL_DEL calls
    equal "$(grep EBADF calls)" ""
}

@test "stray connections are capped, and do not hold up Open MPI" {
    needs_mpi openmpi
    hold_before 2 "$(mpi_program openmpi probe)"
    stray "$port" 100
    eventually eval "[[ \$(ss -Hltn sport = $port) == 'LISTEN 0 '* ]]" # all are accepted
    (($(find "/proc/$(pid_on head minirund)/fd" -mindepth 1 | wc -l) < 60))
    touch go
    ends_with 0
    equal "$output" "size=2 sum=1"
}

@test "nor do connections to either port of a libpmix that was started early" {
    needs_mpi openmpi
    launch_in_background -n 1 "$(mpi_program openmpi probe)" : -n 15 sh -c \
        'echo >>waiting; until [ -e go ]; do sleep 0.1; done; exec "$0"' "$(mpi_program openmpi probe)"
    eventually has_lines 15 waiting
    local ports
    read -ra ports < <(ss -Hltnp | grep -F '"minirund"' | grep -oP '127.0.0.1:\K\d+' | xargs)
    equal "${#ports[@]}" 2
    stray "${ports[0]}" 40
    stray "${ports[1]}" 40
    touch go
    ends_with 0
    equal "$output" "size=16 sum=120"
}

@test "another user's connection to the PMIx port is closed at once" {
    needs_root
    hold_before 1 true
    as_stranger timeout 20 bash -c 'cat <"/dev/tcp/127.0.0.1/$0"' "$port"
    touch go
    ends_with 0
}

@test "clean-up removes read-only directories, follows no link and crosses no mount" {
    needs_root
    mkdir -p scratch kept && touch kept/file
    as_stranger TMPDIR="$WORK/scratch" bin/minirun -n 1 sh -ec \
        'cd scratch/minirun.*; mkdir -p a/b/c; touch a/b/c/file; ln -s "$OLDPWD/kept" a/link
         chmod 0 a/b/c; chmod 500 a/b a .'
    equal "$(ls -A scratch)" ""
    launch 0 -H n1 -x "TMPDIR=$WORK/scratch" sh -ec 'cd scratch/minirun.*; mkdir in; mount --bind "$OLDPWD/kept" in'
    on n1 umount scratch/minirun.*/in
    equal "$(ls kept)" file
}

@test "the next job removes what a job that was killed outright left, but not a living job's" {
    kill_outright >dead
    equal "$(wc -l <dead)" 2
    rm out
    launch_in_background -H n1 sh -c 'echo up; until [ -e go ]; do sleep 0.1; done'
    eventually has_lines 1 out
    launch 0 -H n1 true
    on n1 find /tmp /dev/shm -maxdepth 1 -name 'minirun.*' >now
    equal "$(wc -l <now) $(grep -cFf dead now)" "2 0"
    touch go
    ends_with 0
}

@test "it leaves alone what has no marker, another host's or user's, a copy, and what a link leads to" {
    needs_root
    kill_outright >dead
    on n1 sh -ec 'cd /tmp; set -- minirun.*
        for name in minirun.bare minirun.host minirun.user minirun.dead target; do
            cp -a "$1" $name; sed -i "s/$1/$name/" $name/.minirun-host
        done
        cp -a "$1" minirun.copy; ln -s target minirun.link
        rm minirun.bare/.minirun-host; sed -i 1s/n1/n2/ minirun.host/.minirun-host; chown 54321 minirun.user'
    launch 0 -H n1 true
    equal "$(on n1 sh -c 'cd /tmp; echo minirun.* $(ls -A target)')" \
        "minirun.bare minirun.copy minirun.host minirun.link minirun.user .minirun-host"
    on n1 sh -c 'rm -r /tmp/minirun.* /tmp/target'
}
