# What the job tests share. tests/run gives each file a throw-away cluster (see tests/lab/cluster).
# Each test gets an empty directory that all nodes see, and fails if it leaves anything behind.
#
# set -e is off inside a function that runs as a condition, under `eventually`, or before && or ||.
# So a helper that asserts returns its failure itself, and never relies on set -e.
# shellcheck shell=bash disable=SC2154 # bats sets status, output and stderr

bats_require_minimum_version 1.8.0

SOURCE=$(realpath "$BATS_TEST_DIRNAME/../..")
PROGRAMS=$MINIRUN_BUILD/libexec/minirun
export SOURCE PROGRAMS PATH=$MINIRUN_BUILD/bin:$SOURCE/tests/lab:$PATH
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

setup() {
    WORK=$(mktemp -d "$HOME/test.XXXXXX")
    cd "$WORK" || return
    deferred=()
}

teardown() {
    local left=0 i
    [[ -z ${KILLS_MPI_RANKS-} ]] || remove_library_files
    eventually nothing_is_left || left=1
    ((left == 0)) || { echo "left behind:" && leftovers; }
    # So that the next tests do not fail for it too.
    ((left == 0)) || [[ $(jobs -pr) != *"${launcher:-none}"* ]] || kill -KILL "$launcher"
    for ((i = ${#deferred[@]} - 1; i >= 0; i--)); do eval "${deferred[i]}"; done
    cd / && rm -rf "$WORK"
    return "$left"
}

# defer COMMAND...: run it when the test ends, to undo a fault.
defer() {
    deferred+=("$(printf '%q ' "$@")")
}

# eventually COMMAND...: wait until it succeeds. The deadline only bounds a test that is failing.
eventually() {
    local deadline=$((SECONDS + 30))
    until "$@"; do
        ((SECONDS < deadline)) || { echo "never came true: $*" && return 1; }
        sleep 0.05
    done
}

# A job's processes have its directory as theirs, or are minirun's own. Its files are in /tmp,
# /var/tmp or /dev/shm, where a fresh node has none.
leftovers() {
    local node init places=()
    find /proc/[0-9]*/exe -maxdepth 0 -lname '*/libexec/minirun/*' -printf '%h %l\n' 2>/dev/null
    grep -lsz '^MINIRUN_RANK=' /proc/[0-9]*/environ
    for node in head ${CLUSTER_HOSTS//,/ }; do
        read -r init <"$CLUSTER_DIR/$node.init"
        places+=("/proc/$init/root"/{tmp,var/tmp,dev/shm}/)
    done
    find "${places[@]}" -mindepth 1 -maxdepth 1 -newer "$CLUSTER_DIR/started" ! -name 'bats-*'
}

nothing_is_left() {
    [[ -z $(leftovers) ]]
}

# MPICH and its relatives leave shared memory behind when they are killed.
remove_library_files() {
    local node
    for node in ${CLUSTER_HOSTS//,/ }; do
        on "$node" find /dev/shm -mindepth 1 -maxdepth 1 ! -name 'minirun.*' -delete
    done
}

# needs COMMAND-OR-PATH...: skip the test, visibly, unless they are installed.
needs() {
    local thing
    for thing; do
        [[ -e $thing ]] || command -v "$thing" >/dev/null || skip "$thing is not installed"
    done
}

needs_root() {
    ((EUID == 0)) || skip "only root can do this"
}

# launch STATUS ARGUMENT...: run minirun, which must exit with STATUS. Sets $output and $stderr,
# and leaves the report in report.json.
launch() {
    # bats would take every status of 127 for a mistyped command.
    BATS_WARNING_FILE=/dev/null MINIRUN_REPORT_JSON=$WORK/report.json \
        run --separate-stderr timeout -k 5 100 minirun "${@:2}"
    printf 'minirun %s\nstatus: %s\nstdout:\n%s\nstderr:\n%s\n' "${*:2}" "$status" \
        "${output:0:5000}" "${stderr:0:8000}"
    ((status == $1))
}

# launch_in_background ARGUMENT...: sets $launcher to minirun's process id. Its streams go to the
# files out and err.
launch_in_background() {
    MINIRUN_REPORT_JSON=$WORK/report.json env --default-signal minirun "$@" >out 2>err 3>&- &
    launcher=$!
}

has_ended() {
    [[ -n $1 ]] && ! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

# ends_with STATUS: wait for the launch in the background. Sets $output and $stderr.
ends_with() {
    eventually has_ended "$launcher" || kill -KILL "$launcher"
    status=0
    wait "$launcher" || status=$?
    output=$(<out) stderr=$(<err)
    printf 'status: %s\nstdout:\n%s\nstderr:\n%s\n' "$status" "${output:0:5000}" "${stderr:0:8000}"
    ((status == $1))
}

# has_lines COUNT FILE
has_lines() {
    [[ -e $2 ]] && (($(wc -l <"$2") >= $1))
}

equal() {
    [[ $1 == "$2" ]] || { printf 'expected: %s\n     got: %s\n' "$2" "$1" && return 1; }
}

# says TEXT...: minirun's stderr has each of them.
says() {
    local text
    for text; do
        [[ $stderr == *"$text"* ]] || { echo "stderr lacks: $text" && return 1; }
    done
}

never_says() {
    [[ $stderr != *"$1"* ]] || { echo "stderr has: $1" && return 1; }
}

# report FILTER EXPECTED: ask jq about report.json.
report() {
    local found
    found=$(jq -cr "$1" "$WORK/report.json") && equal "$found" "$2"
}

# blames NODES KIND: the report's failures name just these nodes ("n2,n4"), and the first is of KIND.
blames() {
    report '[.failures[].nodes[]] | unique | join(",")' "$1" &&
        report '.failures[0].kind' "$2"
}

# cover NODE PATH REPLACEMENT: on that node alone, PATH is another file or directory.
cover() {
    on "$1" mount --bind "$3" "$2"
    defer on "$1" umount -l "$2"
}

# hide NODE DIRECTORY: on that node alone, the directory is empty.
hide() {
    cover "$1" "$2" "$(mktemp -d "$WORK/empty.XXXXXX")"
}

# firewall NODE RULE: an nftables rule for the packets that NODE receives.
firewall() {
    needs nft
    on "$1" nft "add table inet test; add chain inet test in { type filter hook input priority 0; };
                 add rule inet test in $2"
    defer on "$1" nft flush ruleset
}

# pid_on NODE NAME: the id of the job's process of that name there.
pid_on() {
    procs "$1" | awk -v name="$2" '{ sub(".*/", "", $2) } $2 == name { print $1 }'
}

# mpi_program LIBRARY NAME: build tests/programs/NAME.c and print its path. LIBRARY is openmpi or
# mpich for Debian's, or the name of a conda-forge environment (see tests/lab/conda).
mpi_program() {
    local built=$HOME/built/$2-$1 source=$SOURCE/tests/programs/$2.c prefix=$MINIRUN_CONDA/$1
    mkdir -p "$HOME/built"
    if [[ ! -e $built && $1 == @(openmpi|mpich) ]]; then
        "mpicc.$1" -D_GNU_SOURCE -o "$built" "$source"
    elif [[ ! -e $built && $1 == intel ]]; then # it comes without headers, and fits MPICH's
        # shellcheck disable=SC2046 # several flags
        cc -D_GNU_SOURCE -o "$built" "$source" $(pkg-config --cflags mpich) "$prefix/lib/libmpi.so.12" \
            -Wl,-rpath,"$prefix/lib" -Wl,--allow-shlib-undefined
    elif [[ ! -e $built ]]; then
        cc -D_GNU_SOURCE -o "$built" "$source" -I"$prefix/include" -L"$prefix/lib" \
            -Wl,-rpath,"$prefix/lib" -Wl,--allow-shlib-undefined -lmpi
    fi
    echo "$built"
}

# needs_mpi LIBRARY...
needs_mpi() {
    local library
    for library; do
        case $library in
        openmpi | mpich) needs "mpicc.$library" ;;
        *) [[ -d $MINIRUN_CONDA/$library ]] || skip "conda-forge's $library needs micromamba" ;;
        esac
    done
}

# use LIBRARY NAME: ./NAME is tests/programs/NAME.c, built with that library.
use() {
    needs_mpi "$1"
    ln -sf "$(mpi_program "$1" "$2")" "$2"
}

# block PAGE LANGUAGE NUMBER: the contents of that fenced block of the docs.
block() {
    awk -v open="\`\`\`$2" -v wanted="$3" '/^```/ { inside = $0 == open && ++seen == wanted; next } inside' "$SOURCE/$1"
}
