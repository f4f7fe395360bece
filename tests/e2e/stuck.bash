# What the tests of hung jobs share. See tests/programs/stuck.c.
# shellcheck shell=bash disable=SC2154 # helpers sets $launcher

# build_with_debug_data NAME LIBRARY [FLAG]...: ./NAME. Intel's runtime comes without headers, but
# has MPICH's binary interface.
build_with_debug_data() {
    local arguments=(-g -pthread -o "$1" "$SOURCE/tests/programs/$1.c" "${@:3}") flags
    shift
    local prefix=$MINIRUN_CONDA/$1
    local run_path=-Wl,-rpath,$prefix/lib,--allow-shlib-undefined
    needs_mpi "$1"
    case $1 in
    openmpi | mpich) "mpicc.$1" "${arguments[@]}" ;;
    intel)
        needs_mpi mpich
        read -ra flags < <(pkg-config --cflags mpich)
        cc "${arguments[@]}" "${flags[@]}" "$prefix/lib/libmpi.so.12" "$run_path"
        ;;
    *) cc "${arguments[@]}" -I"$prefix/include" -L"$prefix/lib" -lmpi "$run_path" ;;
    esac
}

# build_stuck LIBRARY [FLAG]...
build_stuck() {
    build_with_debug_data stuck "$@"
}

# place FILE WORD: "FILE:LINE" of the line of that test program that ends in a comment with the word.
place() {
    echo "$1:$(grep -nE "(/\*|//|!) $2( \*/)?$" "$SOURCE/tests/programs/$1" | cut -d: -f1)"
}

# are_ready COUNT: so many ranks are about to get stuck.
are_ready() {
    (($(find . -maxdepth 1 -name 'ready.*' | wc -l) >= $1))
}

has_shown_more_than() {
    (($(grep -c '^minirun: where the ranks are now' err) > $1))
}

# ask_for_stacks: as Ctrl-\ does. Sets $shown to the answer.
ask_for_stacks() {
    local before
    before=$(grep -c '^minirun: where the ranks are now' err) || true
    kill -QUIT "$launcher"
    eventually has_shown_more_than "$before" || return
    shown=$(tac err | sed '/^minirun: where the ranks are now/q' | tac)
}

# stacks_show TEXT...: asks once. A rank needs a moment to get where it is going, so use `eventually`.
stacks_show() {
    local text
    ask_for_stacks || return
    for text; do [[ $shown == *"$text"* ]] || return; done
}

# await_stacks TEXT...
await_stacks() {
    eventually stacks_show "$@" || { cat err && end_job && return 1; }
}

end_job() {
    kill -TERM "$launcher"
    ends_with 143 || return
    remove_library_files
}
