#!/usr/bin/env bats
# The commands that the tour and examples/ show do what they say.
# cluster: -n 3
# shellcheck disable=SC2154 # bats sets $output
load helpers

# Prints the words of a trace, without its times and paths, in no order.
trace_words() {
    sed -E 's/ +[0-9.]+ ms//g; s|/[^ ]*/libexec|libexec|; s/n[12] came/came/; s/(pid|daemon) [0-9]+/\1/g; s/ +/ /g' |
        grep -Ev '^ ?(preparing nodes|stopping ranks|cleaning up|waiting for keepers|rank 0: .*)$' | sort
}

@test "the tour's commands print what it shows" {
    mkdir build
    ln -s "$MINIRUN_BUILD/bin" build
    ln -s "$SOURCE/examples" .
    for number in 1 2; do
        [[ -n $(block docs/tour.md text "$number") ]]
        run bash -c "$(block docs/tour.md sh "$number" | sed 's|^tests/lab/cluster -n 2 -- ||')"
        equal "$(trace_words <<<"$output")" "$(block docs/tour.md text "$number" | trace_words)"
    done
}

@test "the daemon-library example is cured, diagnosed and cured again" {
    needs patchelf
    run -0 "$SOURCE/examples/daemon_library.sh"
    equal "$(grep -cx 'n[123]' <<<"$output") $(grep -c '^(status' <<<"$output")" "6 1"
    [[ $output == *"n2: minirun's daemon cannot start: library libimf.so not found"* ]]
}

@test "the tour shows the driver's step as it is, and the size of the core within a tenth" {
    equal "$(block docs/tour.md c 1)" "$(sed -n '/^static void step(/,/^}/p' "$SOURCE/launcher/run.c")"
    cd "$SOURCE"
    local table file stated total=0
    table=$(sed -n '/^## The core/,/^| All/p' docs/tour.md)
    while read -r file; do
        total=$((total + $(cat "${file%c}"[ch] | wc -l)))
    done < <(grep -oE '[a-z_0-9/]+\.c\b' <<<"$table")
    stated=$(tail -1 <<<"$table" | tr -dc 0-9)
    ((stated > 1000 && total > stated * 9 / 10 && total < stated * 11 / 10))
}
