/* One thread is the tracer. The loop hears of every stop, since it reaps, and passes each on to
 * that thread through a pipe of orders.
 *
 * A program may handle a fault and go on, so a signal is only noted, with the thread's registers.
 * It was a crash if the thread then dies of it, or fails after a fault. MPI libraries catch the
 * signal and raise it again; the registers from the first time leave their handler out. */
#include "stacks/tracer.h"

#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/thread.h"
#include "diagnose/elf.h"
#include "stacks/process.h"
#include "stacks/tracee.h"
#include "stacks/unwinder.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define FOLLOW_ALL                                                                                 \
    (PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC |         \
     PTRACE_O_TRACEEXIT)

/* A process has one tracer at most, and these want to be it. */
#define DEBUGGERS "gdb gdb-* gdbserver cuda-gdb rocgdb lldb* strace ltrace rr"
#define LEAK_CHECKERS "libasan.* liblsan.* libclang_rt.asan*"
#define LEAK_CHECKER_WORDS "does not work under ptrace" /* if it is linked statically */

enum {
    MOST_BYTES_SEARCHED = 64 * 1024 * 1024,
    GO_AHEAD = SIGURG, /* harmless if it comes too late */
    ADOPTION_TIMEOUT = 10,
    MOST_ANCESTORS = 64,
    STACK_REACH = 64 * 1024, /* how far from the stack pointer an overflow touches first */
};

struct order {
    enum { ORDER_ADOPT, ORDER_STOPPED, ORDER_RELEASE, ORDER_RUN, ORDER_END } kind;
    pid_t thread;
    int wait_status;
    loop_callback *function;
    void *context;
};

struct noted_signal {
    int number;
    bool is_fault;
    uint64_t address; /* of the fault */
    struct thread_sample thread;
};

static struct {
    /* Set before the thread starts: */
    struct tracer_handlers handlers;
    int orders[2];
    /* Only for the loop: */
    bool is_running;
    /* Only for the thread: */
    bool was_refused;
    struct noted_signal *noted; /* one for each thread at most */
    size_t noted_count;
} tracer = {.orders = {-1, -1}};

static bool give(struct order order)
{
    return file_write_all(tracer.orders[1], &order, sizeof order) == 0;
}

static void tell_refused(void *problem)
{
    tracer.handlers.refused(tracer.handlers.context, problem);
}

static void tell_crashed(void *crash)
{
    tracer.handlers.crashed(tracer.handlers.context, crash);
    free(crash);
}

static void adopt(pid_t child)
{
    if (ptrace(PTRACE_SEIZE, child, NULL, (long)FOLLOW_ALL) < 0 && errno != ESRCH &&
        !tracer.was_refused) {
        tracer.was_refused = true;
        mailbox_post(tell_refused, tracee_explain_refusal(child, errno));
    }
    kill(child, GO_AHEAD);
}

static struct noted_signal *find_noted(pid_t thread)
{
    for (size_t i = 0; i < tracer.noted_count; i++)
        if (tracer.noted[i].thread.id == thread)
            return &tracer.noted[i];
    return NULL;
}

static bool is_fault_signal(int number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE;
}

static void note_signal(pid_t thread, int number)
{
    siginfo_t info;
    struct noted_signal signal = {.number = number};
    if (!(is_fault_signal(number) || number == SIGABRT || number == SIGTERM || number == SIGTRAP ||
          number == SIGSYS || number == SIGXCPU || number == SIGXFSZ || number == SIGQUIT) ||
        ptrace(PTRACE_GETSIGINFO, thread, NULL, &info) < 0 ||
        !tracee_read_registers(thread, &signal.thread))
        return;
    signal.is_fault = is_fault_signal(number) && info.si_code > 0;
    signal.address = (uintptr_t)info.si_addr;
    struct noted_signal *earlier = find_noted(thread);
    /* The kernel sends SIGSEGV again if the stack has no room for the handler. */
    const bool is_echo =
        earlier && earlier->number == number && (number == SIGABRT || is_fault_signal(number)) &&
        (info.si_code <= 0 || earlier->thread.program_counter == signal.thread.program_counter);
    if (!earlier) {
        tracer.noted = memory_resize(tracer.noted, tracer.noted_count + 1, sizeof signal);
        earlier = &tracer.noted[tracer.noted_count++];
    }
    if (!is_echo)
        *earlier = signal;
}

/* A stack has overflowed if the fault lay just beyond it, and so does the stack pointer, or nearly.
 */
static struct overflow find_overflow(const struct noted_signal *signal)
{
    const pid_t thread = signal->thread.id;
    const uint64_t pointer = signal->thread.registers[SAMPLE_STACK_POINTER];
    if (signal->number != SIGSEGV || !signal->is_fault || signal->address + STACK_REACH < pointer ||
        (signal->address > pointer && process_can_write(thread, pointer)))
        return (struct overflow){.kind = OVERFLOW_NONE};
    struct rlimit limit = {0};
    struct rlimit own = {0};
    getrlimit(RLIMIT_STACK, &own);
    prlimit(thread, RLIMIT_STACK, NULL, &limit);
    const bool is_main = process_number(thread, "Tgid") == thread;
    /* A coroutine's stack has a size of its own. */
    if (is_main && !process_is_below_stack(thread, signal->address))
        return (struct overflow){.kind = OVERFLOW_NONE};
    return (struct overflow){is_main ? OVERFLOW_OF_PROCESS : OVERFLOW_OF_THREAD, limit.rlim_cur,
                             limit.rlim_max < own.rlim_max};
}

static pid_t find_root(pid_t thread)
{
    pid_t pid = (pid_t)process_number(thread, "Tgid");
    for (int depth = 0; pid > 0 && depth < MOST_ANCESTORS; depth++) {
        const pid_t parent = (pid_t)process_number(pid, "PPid");
        if (parent == getpid())
            return pid;
        pid = parent;
    }
    return 0;
}

static bool is_in_handler(pid_t thread, int number)
{
    char *blocked = process_status(thread, "SigBlk");
    const bool is_blocked = strtoull(blocked, NULL, 16) >> (number - 1) & 1;
    free(blocked);
    return is_blocked;
}

/* Returns whether the thread is to be held. */
static bool report_if_crashed(pid_t thread)
{
    struct noted_signal *found = find_noted(thread);
    if (!found)
        return false;
    struct noted_signal signal = *found;
    *found = tracer.noted[--tracer.noted_count];
    unsigned long message = 0;
    ptrace(PTRACE_GETEVENTMSG, thread, NULL, &message);
    const int status = (int)message;
    const bool was_killed = WIFSIGNALED(status) && WTERMSIG(status) == signal.number;
    const bool has_given_up = signal.is_fault && WIFEXITED(status) && WEXITSTATUS(status) != 0 &&
                              is_in_handler(thread, signal.number);
    if (!was_killed && !has_given_up)
        return false;
    struct crash *crash = memory_new(1, sizeof *crash);
    *crash = (struct crash){find_root(thread), status, .overflow = find_overflow(&signal),
                            .thread = signal.thread};
    crash->is_root = crash->root == process_number(thread, "Tgid");
    crash->was_told_to_end = signal.number == SIGTERM || signal.number == SIGQUIT;
    crash->is_in_dev_shm = signal.is_fault && process_is_in_dev_shm(thread, signal.address);
    /* A handler may have jumped away. If not, the fault is still on the stack. */
    if (has_given_up)
        tracee_read_registers(thread, &crash->thread);
    char *name = process_status((pid_t)process_number(thread, "Tgid"), "Name");
    snprintf(crash->program, sizeof crash->program, "%s", name);
    free(name);
    mailbox_post(tell_crashed, crash);
    return true;
}

static bool wants_own_tracer(pid_t pid)
{
    char *name = process_status(pid, "Name");
    char *program = text_format("/proc/%d/exe", pid);
    struct elf elf = elf_open(program);
    struct list needed = {0};
    struct buffer environment = {0};
    elf_needed(&elf, &needed);
    process_read(pid, "environ", &environment);
    bool wants =
        text_matches(name, DEBUGGERS) ||
        (elf.is_elf && memmem(elf.bytes.at, MIN(elf.bytes.left, (size_t)MOST_BYTES_SEARCHED),
                              LEAK_CHECKER_WORDS, strlen(LEAK_CHECKER_WORDS)));
    for (size_t i = 0; i < needed.count; i++)
        wants |= text_matches(needed.items[i], LEAK_CHECKERS);
    for (size_t at = 0; at < environment.length; at += strlen(environment.bytes + at) + 1)
        wants |= text_starts(environment.bytes + at, "LD_PRELOAD=") &&
                 strstr(environment.bytes + at, "san.so");
    buffer_clear(&environment);
    elf_close(&elf);
    list_clear(&needed);
    free(program);
    free(name);
    return wants;
}

static void resume(pid_t thread, int wait_status)
{
    const int event = wait_status >> 16;
    const int number = WSTOPSIG(wait_status);
    if (event == 0)
        note_signal(thread, number);
    if (event == PTRACE_EVENT_STOP && number != SIGTRAP)
        ptrace(PTRACE_LISTEN, thread, NULL, NULL); /* it stays stopped until SIGCONT */
    else if (event == PTRACE_EVENT_EXEC && wants_own_tracer(thread))
        ptrace(PTRACE_DETACH, thread, NULL, NULL);
    else if (event != PTRACE_EVENT_EXIT || !report_if_crashed(thread))
        ptrace(PTRACE_CONT, thread, NULL, (long)(event == 0 ? number : 0));
}

static void *obey(void *unused)
{
    (void)unused;
    struct order order;
    while (read(tracer.orders[0], &order, sizeof order) == sizeof order) {
        switch (order.kind) {
        case ORDER_ADOPT:
            adopt(order.thread);
            break;
        case ORDER_STOPPED:
            resume(order.thread, order.wait_status);
            break;
        case ORDER_RELEASE:
            ptrace(PTRACE_CONT, order.thread, NULL, NULL);
            break;
        case ORDER_RUN:
            order.function(order.context);
            break;
        case ORDER_END:
            pthread_detach(pthread_self());
            return NULL;
        }
    }
    return NULL;
}

static void on_stopped(void *unused, pid_t thread, int wait_status)
{
    (void)unused;
    if (tracer.is_running)
        give((struct order){ORDER_STOPPED, thread, .wait_status = wait_status});
}

bool tracer_may_work(const char *command)
{
    char *unwinder = file_beside_self(UNWINDER_NAME);
    char *mode = file_field(TRACEE_YAMA_MODE, "");
    /* No process has the id 0, so only a filter gives another error. */
    const bool is_filtered = ptrace(PTRACE_SEIZE, 0, NULL, NULL) < 0 && errno != ESRCH;
    const bool may_work = file_exists(unwinder) && !is_filtered && *mode != '3' &&
                          (*mode != '2' || geteuid() == 0) &&
                          !text_matches(text_base_name(command), DEBUGGERS);
    free(mode);
    free(unwinder);
    return may_work;
}

void tracer_start(struct tracer_handlers handlers)
{
    if (tracer.handlers.crashed)
        return;
    tracer.handlers = handlers;
    mailbox_open();
    const int cause = pipe2(tracer.orders, O_CLOEXEC) < 0 ? errno : thread_start(obey, NULL);
    tracer.is_running = cause == 0;
    if (tracer.is_running) {
        loop_on_stopped_child(on_stopped, NULL);
        return;
    }
    file_close(&tracer.orders[1]);
    tell_refused(finding_as_warning(finding_create(STAGE_RUN, FINDING_NO_STACKS, "",
                                                   "no stacks: cannot start a thread: %s",
                                                   strerror(cause))));
}

void tracer_adopt_self(void)
{
    sigset_t go_ahead;
    sigemptyset(&go_ahead);
    sigaddset(&go_ahead, GO_AHEAD);
    if (give((struct order){ORDER_ADOPT, .thread = getpid()}))
        TEMP_FAILURE_RETRY(
            sigtimedwait(&go_ahead, NULL, &(struct timespec){.tv_sec = ADOPTION_TIMEOUT}));
}

void tracer_release(pid_t thread)
{
    if (tracer.is_running)
        give((struct order){ORDER_RELEASE, .thread = thread});
}

bool tracer_run(loop_callback *function, void *context)
{
    return tracer.is_running &&
           give((struct order){ORDER_RUN, .function = function, .context = context});
}

void tracer_end(void)
{
    if (tracer.is_running)
        give((struct order){.kind = ORDER_END});
    tracer.is_running = false;
}
