#!/usr/bin/env bats
# The source keeps its shape, and the documentation keeps in step with it.
# cluster: -n 3
load helpers

FOLDERS=(bridge common daemon diagnose launcher pmi transport)

# Prints the words of a trace, without its times and paths, in no order.
trace_words() {
    sed -E 's/ +[0-9.]+ ms//g; s|/[^ ]*/libexec|libexec|; s/n[12] came/came/; s/ +/ /g' |
        grep -Ev '^ ?(preparing nodes|stopping ranks|cleaning up|waiting for keepers|rank 0: .*)$' | sort
}

# block PAGE LANGUAGE NUMBER: the contents of that fenced block.
block() {
    awk -v open="\`\`\`$2" -v wanted="$3" '/^```/ { inside = $0 == open && ++seen == wanted; next } inside' "$SOURCE/$1"
}

@test "includes run one way" {
    cd "$SOURCE"
    local folder below
    for folder in "${FOLDERS[@]}"; do
        below=common
        [[ $folder != @(launcher|daemon|bridge) ]] || below='common|transport|pmi|diagnose|bridge'
        equal "$(grep -r '^#include "' "$folder" --include='*.[ch]' | grep -Ev "\"($folder|$below)/")" ""
    done
    equal "$(grep -l '^#include <pmix' -r "${FOLDERS[@]}" --include='*.[ch]' | cut -d/ -f1 | uniq)" pmi
}

@test "each file opens by saying what it is for" {
    cd "$SOURCE"
    equal "$(find "${FOLDERS[@]}" -name '*.[ch]' -exec awk 'FNR == 1 && !/^\/\* / { print FILENAME }' {} +)" ""
}

@test "the files, functions and constants that the documentation names exist" {
    cd "$SOURCE"
    local name count=0
    while read -r name; do
        count=$((count + 1))
        case $name in
        */*) ls "$name" ;;
        *'()') grep -rqE "^[a-z].*[ *]${name%()}\(" "${FOLDERS[@]}" --include='*.c' ;;
        *) grep -rqw "$name" "${FOLDERS[@]}" --include='*.[ch]' ;;
        esac >/dev/null || { echo "no $name" && return 1; }
    done < <(grep -ohE "\`(($(IFS='|' && echo "${FOLDERS[*]}")|examples|tests)/[a-z_0-9/.]+|[a-z_]+\(\)|(MESSAGE|JOB|NODE|PHASE)_[A-Z_]+)\`" \
        docs/{tour,protocol,performance}.md CONTRIBUTING.md | tr -d '`' | sort -u)
    ((count > 80))
}

@test "the protocol page has every message and state" {
    cd "$SOURCE"
    local names
    names=$(grep -ohE '\b(MESSAGE|JOB|NODE|PHASE)_[A-Z_]+\b' transport/message.h launcher/{job,node}.h daemon/ending.c |
        grep -Ev '_(COUNT|H)$' | sort -u)
    equal "$(grep -oE '^\| .[A-Z_]{7,}' docs/protocol.md | cut -c4- | sort -u)" "$names"
}

@test "links between pages lead somewhere, and the README lists every page" {
    cd "$SOURCE"
    local page target
    for page in *.md docs/*.md; do
        while read -r target; do
            ls "$(dirname "$page")/$target"
        done < <(grep -oE '\]\([^):#]+[)#]' "$page" | sed -E 's/^..(.*).$/\1/')
    done
    for page in docs/*; do grep -qF "($page)" README.md || { echo "not listed: $page" && return 1; }; done
}

@test "the tour's commands print what it shows" {
    mkdir build
    ln -s "$MINIRUN_BUILD/bin" build
    ln -s "$SOURCE/examples" .
    for number in 1 2; do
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
