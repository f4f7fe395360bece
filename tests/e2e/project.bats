#!/usr/bin/env bats
# The source keeps its shape, and the documentation keeps in step with it. No job runs here.
# cluster: -n 1
# shellcheck disable=SC2016,SC2153 # awk and make expand these; helpers sets $SOURCE
load helpers

# Top first. Folders on one level do not know each other. "." is launcher/ itself.
LAYERS='launcher daemon tm | keeper network | rdma pmi stacks | diagnose transport | protocol | common'
LAUNCHER_LAYERS='. | check hang tools | network | starter | ship | relay | state | console wireup | report | plan | options | text'
read -ra FOLDERS <<<"${LAYERS//|/}"

setup() {
    cd "$SOURCE" || return
    mapfile -t SOURCES < <(find "${FOLDERS[@]}" -name '*.[ch]' | sort)
    ((${#SOURCES[@]} > 100))
}

teardown() { :; }

# prints_nothing COMMAND...: it succeeds, and has no complaint to print.
prints_nothing() {
    local said
    said=$("$@" 2>&1) || said+=" (status $?)"
    equal "$said" ""
}

# matches_nowhere PATTERN FILE...
matches_nowhere() {
    local status=0
    grep -nE "$@" || status=$?
    ((status == 1))
}

# make_variable NAME: its value in Makefile.am, with every condition taken as true.
make_variable() {
    MAKEFLAGS='' make -s --no-print-directory -f <(sed '/^else/,/^endif/d; /^if /d; /^endif/d' Makefile.am) \
        --eval "show: ; @echo \$($1)" show
}

# objects_of PROGRAM: in the order of linking. Makefile.am says which, since a build directory
# keeps the objects of files that have gone.
objects_of() {
    local name=${1//[\/-]/_} lists library
    lists=$(make_variable "${name}_SOURCES")
    for library in $(make_variable "${name}_LDADD"); do
        [[ $library != *.a ]] || lists+=" $(make_variable "${library%.a}_a_SOURCES")"
    done
    xargs -n 1 <<<"$lists" | sed -n 's/\.c$/.o/p'
}

# uses OBJECT...: prints "A B" wherever A uses a function or variable that B defines.
uses() {
    local symbols
    symbols=$(cd "$MINIRUN_BUILD" && nm --print-file-name --portability --extern-only "$@") || return
    awk '{ sub(":$", "", $1) }
         $3 == "U" { wanted[$1, $2]; next }
         !($2 in home) { home[$2] = $1 }
         END { for (pair in wanted) { split(pair, use, SUBSEP); if (use[2] in home) print use[1], home[use[2]] } }' \
        <<<"$symbols" | sort -u
}

# Prints "NAME PROPERTIES" for each row of the table of kinds.
kinds() {
    tr -d '\n' <common/finding_kind.c | grep -oP '\[FINDING_\w+\]\s*=\s*\{\s*"\K[^}]*' | tr -d '",' | tr -s ' '
}

@test "includes run one way" {
    prints_nothing awk -v outer="$LAYERS" -v inner="$LAUNCHER_LAYERS" '
        function number(layers, prefix,    words, count, i, level) {
            count = split(layers, words, " ")
            for (i = 1; i <= count; i++)
                if (words[i] == "|") level++; else depth[prefix words[i]] = level + 0
        }
        function folder(path, within,    parts) {
            return split(path, parts, "/") > 2 && within ? "launcher/" parts[2] : within ? "launcher/." : parts[1]
        }
        BEGIN { number(outer, ""); number(inner, "launcher/") }
        /^#include "/ {
            split($0, quoted, "\"")
            within = FILENAME ~ /^launcher\// && quoted[2] ~ /^launcher\//
            from = folder(FILENAME, within); to = folder(quoted[2], within)
            if (!(from in depth) || !(to in depth) || (from != to && depth[to] <= depth[from]))
                print FILENAME " includes " quoted[2]
        }' "${SOURCES[@]}"
}

@test "only pmi/ includes PMIx's headers, and only minirun-rdma's own files include those of verbs" {
    local others
    mapfile -t others < <(printf '%s\n' "${SOURCES[@]}" | grep -v '^pmi/')
    matches_nowhere '^#include <pmix' "${others[@]}"
    mapfile -t others < <(printf '%s\n' "${SOURCES[@]}" | grep -Ev '^rdma/(verbs_|main\.c$)')
    matches_nowhere '^#include (<infiniband/|<rdma/|"rdma/verbs_)' "${others[@]}"
}

@test "no object files call each other in a circle, in any program" {
    needs nm tsort make
    local program objects pairs circles='' count=0
    for program in $(make_variable pkglibexec_PROGRAMS); do
        [[ $program != *-@(rdma|stacks) || -e $MINIRUN_BUILD/$program ]] || continue
        mapfile -t objects < <(objects_of "$program")
        pairs=$(uses "${objects[@]}")
        [[ $pairs == *main.o* ]]
        tsort <<<"$pairs" >/dev/null 2>"$BATS_TEST_TMPDIR/said" ||
            circles+="$program:"$'\n'"$(head -n 30 "$BATS_TEST_TMPDIR/said")"$'\n'
        count=$((count + 1))
    done
    equal "$circles" ""
    ((count >= 4))
}

@test "the console, wire-up and the report never mention struct job" {
    matches_nowhere '\bstruct job\b' launcher/{console,wireup,report}/*.[ch]
}

# The compiler is given headers in which the fields are const, so no spelling of an assignment escapes.
@test "only launcher/state/ assigns to the fields of a job, a node or a rank table" {
    needs gcc
    local header headers=$BATS_TEST_TMPDIR flags files type
    mkdir -p "$headers/launcher/state"
    for header in launcher/state/*.h; do
        sed -E '/^struct (job|node|rank_table) \{/,/^\};/ {
                    /\bstarter_data;/! s/^( +[^;]*[ *])(\w+(\[[^;]*\])?;)/\1const \2/
                }' "$header" >"$headers/$header"
    done
    for type in job node rank_table; do grep -rq "^struct $type {" "$headers/launcher"; done
    read -ra flags < <(pkg-config --cflags libevent_core libsodium jansson && echo)
    flags+=(-fsyntax-only -w -fno-diagnostics-show-caret -std=c11 -D_GNU_SOURCE -DPACKAGE_VERSION='"0"'
        -DRDMA_IS_BUILT=1 -DPMIX_IS_BUILT=1 -I"$headers" -I.)
    run -1 env LC_ALL=C gcc "${flags[@]}" -include "$headers/launcher/state/node.h" -x c - \
        <<<'void f(struct node *n) { n->state++; }'
    [[ $output == *read-only* ]]
    # The layers below state/ cannot include its headers.
    mapfile -t files < <(printf '%s\n' "${SOURCES[@]}" | grep '^launcher/.*\.c$' | grep -Ev '^launcher/(state|plan|options|text)/')
    prints_nothing gcc "${flags[@]}" "${files[@]}"
}

@test "Makefile.am lists every source, one on a line" {
    matches_nowhere '\.[ch]\s.*\.[ch](\s|$)' Makefile.am
    # A unit test that is one file is named without its ending.
    diff <(grep -oP '(?<=\s)\w+/[\w/]+(\.[ch]|_test)(?=\s|$)' Makefile.am | sed 's/_test$/&.c/' | sort -u) \
        <(printf '%s\n' "${SOURCES[@]}" tests/unit/*.[ch] | sort)
}

@test "docs/failures.md lists every kind of finding, and no other" {
    local documented
    equal "$(kinds | wc -l)" "$(grep -c '^ *\[FINDING_' common/finding_kind.c)"
    documented=$(awk -F' *[|] *' '!/^[|]/ { column = 0 } column { print $column }
        /^[|]/ { for (i = 2; i < NF; i++) if ($i == "Kind") column = i }' docs/failures.md |
        grep -oE '`[^`]+`' | tr -d '`' | sort -u)
    # "status" is the answer to a request for the job's state, and is never in the JSON report.
    diff <(kinds | cut -d' ' -f1 | grep -vx status | sort) - <<<"$documented"
}

@test "the kinds that begin with library-, symbol- or program- are the load failures" {
    local named
    named=$(kinds | grep -E '^(library|symbol|program)-')
    equal "$(kinds | grep -w KIND_LOAD_FAILURE)" "$named"
}

@test "each file opens by saying what it is for" {
    prints_nothing awk 'FNR == 1 && !/^\/\* / { print FILENAME }' "${SOURCES[@]}"
}

@test "the files, functions and constants that the documentation names exist" {
    local name count=0 missing=''
    while read -r name; do
        count=$((count + 1))
        case $name in
        */*) [[ -e $name ]] ;;
        *'()') grep -rqE "^[a-z].*[ *]${name%()}\(" "${FOLDERS[@]}" --include='*.c' ;;
        *) grep -rqw "$name" "${FOLDERS[@]}" --include='*.[ch]' ;;
        esac || missing+=" $name"
    done < <(grep -ohE "\`(($(IFS='|' && echo "${FOLDERS[*]}")|examples|tests)/[a-z_0-9/.]+|[a-z_]+\(\)|(MESSAGE|JOB|NODE|PHASE)_[A-Z_]+)\`" \
        docs/{tour,protocol,performance}.md CONTRIBUTING.md | tr -d '`' | sort -u)
    equal "$missing" ""
    ((count > 80))
}

@test "the protocol page has every message and state" {
    local names
    names=$(grep -ohE '\b(MESSAGE|JOB|NODE|PHASE)_[A-Z_]+\b' protocol/message.h launcher/state/*.h daemon/shutdown.[ch] |
        grep -Ev '_(COUNT|H)$' | sort -u)
    [[ $names == *MESSAGE_*NODE_* ]]
    equal "$(grep -oE '^\| .[A-Z_]{7,}' docs/protocol.md | cut -c4- | sort -u)" "$names"
}

@test "links between pages lead somewhere, and the README lists every page" {
    local page target
    for page in *.md docs/*.md; do
        while read -r target; do
            [[ -e ${page%"${page##*/}"}$target ]] || { echo "$page links to $target" && return 1; }
        done < <(grep -oE '\]\([^):#]+[)#]' "$page" | sed -E 's/^..(.*).$/\1/')
    done
    for page in docs/*; do grep -qF "($page)" README.md || { echo "not listed: $page" && return 1; }; done
}
