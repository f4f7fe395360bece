# Stacks under Yama, which the guests' kernel has. See the suite for how these run.
# shellcheck shell=bash disable=SC2016,SC2154 # the ranks' shells expand; the suite sets the rest

set_yama() {
    on "$FAR" sysctl -q "kernel.yama.ptrace_scope=$1"
}

rxe_stacks_are_refused_in_yama_mode_2_and_taken_behind_a_wrapper_in_mode_1() {
    defer set_yama 0
    set_yama 2
    launch_in_background --transport tcp --line-buffer -H "tester@$FAR" -np 2 sh -c './nap; true'
    eventually has_lines 2 out
    await_stacks "ranks 0-1: run nap (sleeping"
    eventually stacks_are_refused
    set_yama 1
    await_stacks "ranks 0-1: run nap" "  nap " "  main " "<stdin>:"
    # The mode is in force: a process of the same user that is no ancestor is refused.
    on "tester@$FAR" sh -c 'true </proc/$0/mem' "$(head -n 1 out)" 2>refusal && return 1
    grep 'Permission denied' refusal
    kill -TERM "$launcher"
    ends_with 143
    says "kernel.yama.ptrace_scope is 2" "sysctl kernel.yama.ptrace_scope=1"
}

# An emulated node may need several tries to load libdw in time.
stacks_are_refused() {
    ask_for_stacks && grep -q 'ptrace is refused' err
}
