# What the tests of crashes share. See tests/programs/crasher.c and plain_crash.c.
# shellcheck shell=bash disable=SC2154 # bats sets $stderr

# shellcheck disable=SC2034 # the tests and their teardown use these
ALL_LIBRARIES=(openmpi openmpi5 mpich mpich5 mvapich intel) KILLS_MPI_RANKS=true

# build_crasher LIBRARY [FLAG]...: ./crasher
build_crasher() {
    build_with_debug_data crasher "$@"
    ulimit -c 0
}

# build_plain [FLAG]...: ./plain
build_plain() {
    cc -g -pthread -o plain "$SOURCE/tests/programs/plain_crash.c" "$@"
    ulimit -c 0
}

# detail LABEL: that line of the first failure.
detail() {
    jq -r --arg wanted "$1" '.failures[0].details[] | select(.label == $wanted).text' "$WORK/report.json"
}

# fails_at FILE FUNCTION MARK: the first failure's innermost frame is there, in words and as data.
fails_at() {
    local where
    where=$(place "$1" "$3")
    grep -qE "^  (where)? +$2 +$where\$" <<<"$stderr" || { echo "no frame: $2 $where" && return 1; }
    report '.stacks[0].frames[0] | "\(.function) \(.file):\(.line)"' "$2 $where"
}

# count_of TEXT: how often stdout and stderr have it.
count_of() {
    grep -cF -- "$1" <<<"$output"$'\n'"$stderr" || true
}
