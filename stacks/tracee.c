/* Holding a process for a moment. This never calls wait: the loop reaps, and would race with it. */
#include "stacks/tracee.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "stacks/process.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <unistd.h>

#define LONG_SLEEP 0.1 /* an uninterruptible sleep that is more than an ordinary disk read */

bool tracee_read_registers(pid_t id, struct thread_sample *thread)
{
#if defined(__x86_64__) || defined(__aarch64__)
    struct user_regs_struct all;
    struct iovec space = {&all, sizeof all};
    if (ptrace(PTRACE_GETREGSET, id, (long)NT_PRSTATUS, &space) < 0 || space.iov_len != sizeof all)
        return false;
#endif
#if defined(__x86_64__)
    *thread = (struct thread_sample){id,
                                     all.rip,
                                     {all.rax, all.rdx, all.rcx, all.rbx, all.rsi, all.rdi, all.rbp,
                                      all.rsp, all.r8, all.r9, all.r10, all.r11, all.r12, all.r13,
                                      all.r14, all.r15, all.rip}};
    return true;
#elif defined(__aarch64__)
    *thread = (struct thread_sample){id, all.pc, {[SAMPLE_STACK_POINTER] = all.sp}};
    memcpy(thread->registers, all.regs, sizeof all.regs);
    return true;
#else
    (void)id, (void)thread;
    return false;
#endif
}

/* The kernel shows "NUMBER ARGUMENTS... SP PC" for a process that sleeps. */
static bool read_registers_of_sleeper(pid_t pid, struct thread_sample *thread)
{
    struct buffer text = {0};
    struct list words = {0};
    process_read(pid, "syscall", &text);
    list_split(&words, buffer_text(&text), WHITE_SPACE);
    const bool is_known = words.count >= 3;
    if (is_known) {
        thread->id = pid;
        thread->program_counter = strtoull(words.items[words.count - 1], NULL, 16);
        thread->registers[SAMPLE_STACK_POINTER] = strtoull(words.items[words.count - 2], NULL, 16);
    }
    list_clear(&words);
    buffer_clear(&text);
    return is_known;
}

/* The files of a process that may not be dumped belong to root. */
static bool is_privileged(pid_t pid)
{
    char *path = text_format("/proc/%d/mem", pid);
    struct stat file;
    const bool is_foreign = stat(path, &file) == 0 && file.st_uid != geteuid();
    free(path);
    return is_foreign;
}

struct finding *tracee_explain_refusal(pid_t pid, int cause)
{
    struct finding *finding = finding_create(STAGE_RUN, FINDING_NO_STACKS, "ptrace",
                                             "no stacks: ptrace is refused (%s)", strerror(cause));
    const pid_t tracer = (pid_t)process_number(pid, "TracerPid");
    char *tracer_name = process_status(tracer, "Name");
    char *mode = file_field(TRACEE_YAMA_MODE, "");
    if (tracer)
        finding_detail(finding, DETAIL_BECAUSE, "%s traces the process already", tracer_name);
    else if (*mode == '2' || *mode == '3')
        finding_detail(finding, DETAIL_BECAUSE, "kernel.yama.ptrace_scope is %c", *mode);
    else if (is_privileged(pid))
        finding_detail(finding, DETAIL_BECAUSE, "the program is set-id, or may not be dumped");
    else if (process_number(getpid(), "Seccomp") != 0)
        finding_detail(finding, DETAIL_NOTE, "a seccomp filter is in force, as in a container");
    if (!tracer && *mode == '2') /* mode 3 cannot be left without a reboot */
        finding_detail(finding, DETAIL_TRY, "as root there: sysctl kernel.yama.ptrace_scope=1");
    free(mode);
    free(tracer_name);
    return finding_as_warning(finding);
}

struct tracee *tracee_create(pid_t pid)
{
    struct tracee *tracee = memory_new(1, sizeof *tracee);
    tracee->sample.pid = pid;
    tracee->memory_fd = -1;
    return tracee;
}

void tracee_set_crashed(struct tracee *tracee, const struct thread_sample *thread)
{
    tracee->sample.has_crashed = tracee->was_interrupted = true;
    tracee->sample.threads[tracee->sample.thread_count++] = *thread;
}

static bool seize(struct tracee *tracee, pid_t id)
{
    const int refusal = ptrace(PTRACE_SEIZE, id, NULL, NULL) < 0 ? errno : 0;
    if (ptrace(PTRACE_INTERRUPT, id, NULL, NULL) < 0 && refusal) {
        errno = refusal;
        return false;
    }
    tracee->was_traced |= refusal != 0;
    tracee->seized[tracee->seized_count++] = id;
    return true;
}

void tracee_interrupt(struct tracee *tracee)
{
    if (tracee->seized_count == 0 && !tracee->refusal && !seize(tracee, tracee->sample.pid))
        tracee->refusal = errno;
}

static void interrupt_all_threads(struct tracee *tracee)
{
    pid_t threads[SAMPLE_MOST_THREADS];
    const size_t count = process_threads(tracee->sample.pid, threads, SAMPLE_MOST_THREADS);
    tracee_interrupt(tracee);
    for (size_t i = 1; i < count && !tracee->refusal; i++)
        seize(tracee, threads[i]);
    tracee->was_interrupted = true;
}

static bool is_held(pid_t id)
{
    siginfo_t stop;
    return ptrace(PTRACE_GETSIGINFO, id, NULL, &stop) == 0;
}

/* Is a thread in this state worth waiting for? */
static bool may_stop_soon(struct tracee *tracee, enum process_state state)
{
    if (state != PROCESS_UNINTERRUPTIBLE || tracee->asleep_since == 0)
        tracee->asleep_since = state == PROCESS_UNINTERRUPTIBLE ? clock_now() : 0;
    return state != PROCESS_ENDED &&
           (tracee->asleep_since == 0 || clock_now() < tracee->asleep_since + LONG_SLEEP);
}

/* Returns whether it is done. Without the main thread, the others are of no use. */
static bool read_threads(struct tracee *tracee, bool is_last_chance)
{
    struct sample *sample = &tracee->sample;
    for (; tracee->next < tracee->seized_count; tracee->next++) {
        const pid_t id = tracee->seized[tracee->next];
        if (!is_held(id) && !is_last_chance && may_stop_soon(tracee, process_state(id)))
            return false;
        if (tracee_read_registers(id, &sample->threads[sample->thread_count]))
            sample->thread_count++;
        else if (tracee->next == 0)
            break;
    }
    return true;
}

static struct finding *create_problem(const char *words, const char *more)
{
    return finding_as_warning(
        finding_create(STAGE_RUN, FINDING_NO_STACKS, "", "no stacks: %s%s", words, more));
}

static void complete(struct tracee *tracee)
{
    struct sample *sample = &tracee->sample;
    sample->is_held = sample->thread_count > 0;
    const enum process_state state = sample->is_held ? PROCESS_STOPPED : process_state(sample->pid);
    if (state == PROCESS_UNINTERRUPTIBLE)
        sample->thread_count = read_registers_of_sleeper(sample->pid, sample->threads);
    else if (tracee->refusal && state != PROCESS_ENDED)
        tracee->problem = tracee_explain_refusal(sample->pid, tracee->refusal);
    else if (!sample->is_held && is_held(sample->pid) &&
             !tracee_read_registers(sample->pid, sample->threads))
        tracee->problem =
            create_problem("only 64-bit programs for x86-64 and AArch64 can be unwound", "");
    char *path = text_format("/proc/%d/mem", sample->pid);
    if (sample->thread_count > 0 && (tracee->memory_fd = open(path, O_RDONLY | O_CLOEXEC)) < 0) {
        tracee->problem = create_problem("cannot open the rank's memory: ", strerror(errno));
        sample->thread_count = 0;
    }
    free(path);
}

/* Even to seize a process that sleeps uninterruptibly can block, if it is in an exec. */
bool tracee_sample(struct tracee *tracee, bool is_last_chance)
{
    if (!tracee->was_interrupted) {
        const enum process_state state = process_state(tracee->sample.pid);
        if (state != PROCESS_UNINTERRUPTIBLE)
            interrupt_all_threads(tracee);
        else if (!is_last_chance && may_stop_soon(tracee, state))
            return false;
    }
    if (!read_threads(tracee, is_last_chance))
        return false;
    complete(tracee);
    return true;
}

void tracee_destroy(struct tracee *tracee)
{
    for (size_t i = 0; i < tracee->seized_count && !tracee->was_traced; i++) {
        siginfo_t stop;
        if (ptrace(PTRACE_GETSIGINFO, tracee->seized[i], NULL, &stop) < 0)
            continue;
        /* A signal may have stopped it before our interrupt did. That signal must not be lost. */
        const long signal = stop.si_code >> 8 == PTRACE_EVENT_STOP ? 0 : stop.si_signo;
        ptrace(PTRACE_DETACH, tracee->seized[i], NULL, signal);
    }
    file_close(&tracee->memory_fd);
    finding_destroy(tracee->problem);
    free(tracee);
}
