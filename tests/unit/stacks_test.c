/* Taking stacks, of real children of this test. */
#include "stacks/stacks.h"

#include "common/loop.h"
#include "common/memory.h"
#include "common/text.h"
#include "stacks/names.h"
#include "stacks/process.h"

#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <cmocka.h>

#define KEEP_FRAME __attribute__((noinline))

enum { MOST_CHILDREN = 64, SIGNALS = 2000 };

static pid_t children[MOST_CHILDREN];
static size_t child_count;
static struct stack taken[MOST_CHILDREN];
static volatile struct {
    unsigned line;
    unsigned signals;
    bool is_ready;
} * shared;

#define EVENTUALLY(condition)                                                                      \
    for (int tries = 0; !(condition); tries++, usleep(2000))                                       \
    assert_true(tries < 15000)

static KEEP_FRAME void wait_here(void)
{
    for (;;)
        shared->line = __LINE__, shared->is_ready = true, pause();
}

/* Most of its time is spent in the vDSO, which is in no file. */
static KEEP_FRAME void read_the_clock(void)
{
    for (struct timespec now;; shared->is_ready = true)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

// NOLINTNEXTLINE(misc-no-recursion)
static KEEP_FRAME void descend(int depth)
{
    volatile char pad[64];
    pad[0] = 0;
    if (depth > 0)
        descend(depth - 1);
    else if (shared)
        wait_here();
    pad[1] = pad[0];
}

static void descend_far(void)
{
    descend(2 * STACK_MOST_FRAMES);
}

/* The turns are the steps of the Thue-Morse sequence, in which no run comes twice in a row. */
// NOLINTNEXTLINE(misc-no-recursion)
static KEEP_FRAME void zigzag(unsigned step)
{
    volatile unsigned turn =
        (unsigned)__builtin_parity(step) - (unsigned)__builtin_parity(step + 1) + 1;
    if (step == 2 * STACK_MOST_FRAMES) {
        if (shared)
            wait_here();
    } else if (turn == 0) {
        zigzag(step + 1);
        turn = 3;
    } else if (turn == 1) {
        zigzag(step + 1);
        turn = 4;
    } else {
        zigzag(step + 1);
        turn = 5;
    }
}

static void zigzag_far(void)
{
    zigzag(0);
}

/* The parent of a vfork sleeps uninterruptibly, until its child ends. */
static KEEP_FRAME void sleep_in_kernel(void)
{
    if (syscall(SYS_clone, CLONE_VFORK | SIGCHLD, 0, 0, 0, 0) == 0) {
        shared->is_ready = true;
        while (shared->is_ready)
            usleep(1000);
        _exit(0);
    }
    wait_here();
}

static void wrap(void)
{
    if (fork() == 0)
        wait_here();
    prctl(PR_SET_NAME, "sh");
    wait(NULL);
}

static void count_signal(int number)
{
    (void)number;
    shared->signals++;
}

static void count_signals(void)
{
    signal(SIGRTMIN, count_signal);
    wait_here();
}

static pid_t start(void (*function)(void))
{
    shared->is_ready = false;
    const pid_t pid = fork();
    if (pid == 0) {
        setpgid(0, 0);
        function();
        _exit(0);
    }
    EVENTUALLY(shared->is_ready);
    return children[child_count++] = pid;
}

static void on_taken(void *unused, const struct stack *stacks, size_t count)
{
    (void)unused;
    for (size_t i = 0; i < count; i++) {
        struct buffer packed = {0};
        stack_pack(&packed, &stacks[i]);
        struct unpack in = unpack_buffer(&packed);
        stack_clear(&taken[i]);
        taken[i] = stack_unpack(&in);
        buffer_clear(&packed);
    }
    loop_quit();
}

static void take(void)
{
    stacks_take(children, child_count, on_taken, NULL);
    loop_run();
}

static const struct frame *find_frame(const struct stack *stack, const char *function)
{
    for (size_t i = 0; i < stack->frame_count; i++)
        if (text_equal(stack->frames[i].function, function))
            return &stack->frames[i];
    return NULL;
}

static bool is_free(pid_t pid)
{
    char *tracer = process_status(pid, "TracerPid");
    const bool is_untraced = text_equal(tracer, "0");
    free(tracer);
    return is_untraced && process_state(pid) != PROCESS_STOPPED;
}

static int end_children(void **state)
{
    (void)state;
    for (size_t i = 0; i < child_count; i++) {
        kill(-children[i], SIGKILL);
        stack_clear(&taken[i]);
    }
    child_count = 0;
    return 0;
}

static void gives_function_file_and_line_of_many_and_lets_them_go(void **state)
{
    (void)state;
    while (child_count < MOST_CHILDREN)
        start(wait_here);
    take();
    for (size_t i = 0; i < child_count; i++) {
        const struct frame *frame = find_frame(&taken[i], "wait_here");
        assert_non_null(frame);
        assert_string_equal(frame->file, "stacks_test.c");
        assert_int_equal(frame->line, shared->line);
        assert_int_equal(taken[i].pid, children[i]);
        assert_string_equal(taken[i].frames[taken[i].frame_count - 1].function, "main");
        assert_null(taken[i].problem);
        EVENTUALLY(is_free(children[i]));
    }
}

static void unwinds_out_of_the_vdso(void **state)
{
    (void)state;
    start(read_the_clock);
    for (int i = 0; i < 5; i++) {
        take();
        assert_non_null(find_frame(&taken[0], "read_the_clock"));
    }
}

static void tells_a_recursion_once(void **state)
{
    (void)state;
    start(descend_far);
    take();
    const struct frame *innermost = find_frame(&taken[0], "descend");
    assert_false(innermost[0].is_recursive);
    assert_true(innermost[1].is_recursive);
    assert_string_not_equal(innermost[2].function, "descend");
    assert_false(taken[0].is_cut);
}

static void cuts_a_deep_stack_and_says_so(void **state)
{
    (void)state;
    start(zigzag_far);
    take();
    assert_true(taken[0].is_cut);
    assert_int_equal(taken[0].frame_count, STACK_MOST_FRAMES);
    assert_non_null(find_frame(&taken[0], "wait_here"));
}

static void leaves_a_stopped_process_stopped(void **state)
{
    (void)state;
    const pid_t pid = start(wait_here);
    kill(pid, SIGSTOP);
    EVENTUALLY(process_state(pid) == PROCESS_STOPPED);
    take();
    assert_int_equal(taken[0].state, PROCESS_STOPPED);
    assert_non_null(find_frame(&taken[0], "wait_here"));
    EVENTUALLY(process_state(pid) == PROCESS_STOPPED);
    kill(pid, SIGCONT);
    EVENTUALLY(is_free(pid));
}

static void does_not_wait_for_a_process_that_sleeps_in_the_kernel(void **state)
{
    (void)state;
    start(wait_here);
    const pid_t pid = start(sleep_in_kernel);
    EVENTUALLY(process_state(pid) == PROCESS_UNINTERRUPTIBLE);
    take();
    assert_non_null(find_frame(&taken[0], "wait_here"));
    assert_null(taken[0].problem);
    assert_int_equal(taken[1].state, PROCESS_UNINTERRUPTIBLE);
    assert_non_null(find_frame(&taken[1], "sleep_in_kernel"));
    shared->is_ready = false;
    EVENTUALLY(shared->is_ready && is_free(pid));
}

static void looks_behind_a_wrapper(void **state)
{
    (void)state;
    const pid_t pid = start(wrap);
    EVENTUALLY(process_state(pid) == PROCESS_SLEEPING);
    take();
    assert_int_not_equal(taken[0].pid, pid);
    assert_non_null(find_frame(&taken[0], "wait_here"));
}

static void loses_no_signal(void **state)
{
    (void)state;
    const pid_t pid = start(count_signals);
    if (fork() == 0) {
        for (int sent = 0; sent < SIGNALS; usleep(100))
            sent += sigqueue(pid, SIGRTMIN, (union sigval){0}) == 0;
        _exit(0);
    }
    for (int i = 0; i < 20; i++)
        take();
    EVENTUALLY(shared->signals == SIGNALS);
}

static void names_another_tracer(void **state)
{
    (void)state;
    const pid_t pid = start(wait_here);
    assert_int_equal(ptrace(PTRACE_SEIZE, pid, NULL, NULL), 0);
    EVENTUALLY(process_state(pid) == PROCESS_SLEEPING);
    take();
    assert_int_equal(taken[0].frame_count, 0);
    assert_int_equal(taken[0].state, PROCESS_SLEEPING);
    assert_non_null(taken[0].problem);
    assert_string_equal(finding_find_detail(taken[0].problem, DETAIL_BECAUSE)->text,
                        "stacks_test traces the process already");
}

static void tells_a_process_that_has_ended(void **state)
{
    (void)state;
    const pid_t pid = start(wait_here);
    kill(pid, SIGKILL);
    EVENTUALLY(process_state(pid) == PROCESS_ENDED);
    take();
    assert_int_equal(taken[0].state, PROCESS_ENDED);
    assert_null(taken[0].problem);
}

static void reads_the_names_of_calls_and_functions(void **state)
{
    (void)state;
    static const char *const calls[][2] = {
        {"PMPI_Recv", "MPI_Recv"},
        {"MPI_COMM_SPLIT", "MPI_Comm_split"},
        {"pmpi_wait__", "MPI_Wait"},
        {"mpi_recv_f08ts_", "MPI_Recv"},
        {"ompi_barrier_f", "MPI_Barrier"},
        {"MPI_Bcast_f08", "MPI_Bcast"},
        {"ompi_mpi_finalize", "MPI_Finalize"},
        {"ompi_request_wait", NULL},
        {"MPIR_Wait", NULL},
        {"MPI_", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        char *call = names_mpi_call(calls[i][0]);
        assert_string_equal(call ? call : "none", calls[i][1] ? calls[i][1] : "none");
        free(call);
    }
    static const char *const functions[][2] = {
        {"_ZN4mesh4stepEi.isra.0", "mesh::step(int)"},
        {"__halo_MOD_fetch", "halo::fetch"},
        {"memcpy@GLIBC_2.14", "memcpy"},
        {"_Zbroken", "_Zbroken"},
        {"", ""},
    };
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        char *name = names_demangle(functions[i][0]);
        assert_string_equal(name, functions[i][1]);
        free(name);
    }
}

static void ignore_end(void *context, int wait_status)
{
    (void)context, (void)wait_status;
}

int main(void)
{
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    loop_on_child(0, ignore_end, NULL); /* the loop reaps, as in the daemon */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(gives_function_file_and_line_of_many_and_lets_them_go,
                                  end_children),
        cmocka_unit_test_teardown(unwinds_out_of_the_vdso, end_children),
        cmocka_unit_test_teardown(tells_a_recursion_once, end_children),
        cmocka_unit_test_teardown(cuts_a_deep_stack_and_says_so, end_children),
        cmocka_unit_test_teardown(leaves_a_stopped_process_stopped, end_children),
        cmocka_unit_test_teardown(does_not_wait_for_a_process_that_sleeps_in_the_kernel,
                                  end_children),
        cmocka_unit_test_teardown(looks_behind_a_wrapper, end_children),
        cmocka_unit_test_teardown(loses_no_signal, end_children),
        cmocka_unit_test_teardown(names_another_tracer, end_children),
        cmocka_unit_test_teardown(tells_a_process_that_has_ended, end_children),
        cmocka_unit_test(reads_the_names_of_calls_and_functions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
