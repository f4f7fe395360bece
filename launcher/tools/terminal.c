/* In raw mode every key, Ctrl-C too, is a byte for the rank's terminal to make sense of. */
#include "launcher/tools/terminal.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "common/memory.h"
#include "launcher/state/node_send.h"

enum { END_KEY = 0x1d /* Ctrl-], which has to come twice */ };

static struct {
    volatile sig_atomic_t is_raw;
    struct termios usual;
    struct watch *resize; /* NULL until the rank has first had the terminal */
    size_t entries_seen;
    bool had_end_key;
} terminal;

static bool is_wanted(const struct job *job)
{
    return job->options.pty_rank != START_NO_RANK;
}

int terminal_check(const struct job *job, struct error *error)
{
    if (!is_wanted(job) || job->options.mode != MODE_RUN ||
        (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)))
        return 0;
    return error_set(error, "--pty needs a terminal, but minirun's %s is not one",
                     isatty(STDIN_FILENO) ? "stdout" : "stdin");
}

static const struct rank *rank_of(const struct job *job)
{
    return &job->rank_tables[0]->ranks[job->options.pty_rank];
}

bool terminal_is_in_use(const struct job *job)
{
    return is_wanted(job) && job->phase == JOB_RUNNING && !job->stop_signal && !rank_of(job)->ended;
}

void terminal_restore(void)
{
    if (terminal.is_raw)
        tcsetattr(STDIN_FILENO, TCSANOW, &terminal.usual);
    terminal.is_raw = false;
}

static void restore_and_die(int signal_number)
{
    terminal_restore();
    raise(signal_number);
}

static void send_size(void *context)
{
    const struct job *job = context;
    struct winsize size = {0};
    if (terminal_is_in_use(job) && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
        node_send(rank_table_node_of(rank_of(job)), MESSAGE_RESIZE,
                  message_size_pack(&(struct message_size){size.ws_row, size.ws_col}));
}

static bool would_kill_us(int signal_number)
{
    static const int harmless[] = {SIGCHLD, SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH};
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        if (signal_number == harmless[i])
            return false;
    struct sigaction action;
    return sigaction(signal_number, NULL, &action) == 0 && action.sa_handler == SIG_DFL;
}

static void guard_exits(void)
{
    const struct sigaction guard = {.sa_handler = restore_and_die, .sa_flags = SA_RESETHAND};
    for (int number = 1; number < NSIG; number++)
        if (would_kill_us(number))
            sigaction(number, &guard, NULL);
    atexit(terminal_restore);
    at_quick_exit(terminal_restore); /* as when memory runs out */
}
static void make_raw(struct job *job)
{
    if (!terminal.resize) {
        terminal.resize = loop_on_signal(SIGWINCH, send_size, job);
        guard_exits();
    }
    if (terminal.is_raw || tcgetattr(STDIN_FILENO, &terminal.usual) < 0)
        return;
    struct termios raw = terminal.usual;
    cfmakeraw(&raw);
    terminal.is_raw = true;
    tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    send_size(job);
}

void terminal_advance(struct job *job)
{
    if (!terminal_is_in_use(job)) {
        terminal_restore();
        return;
    }
    make_raw(job);
    for (; terminal.entries_seen < job->report.count; terminal.entries_seen++) {
        struct report_entry *entry = job->report.entries[terminal.entries_seen];
        if (finding_first_failure(entry->findings))
            job_say_failure_soon(job, entry);
    }
}

void terminal_watch_keys(struct job *job, const struct buffer *typed)
{
    for (size_t i = 0; i < typed->length && terminal_is_in_use(job); i++) {
        if (typed->bytes[i] == END_KEY && terminal.had_end_key) {
            struct finding *reason = finding_create(STAGE_RUN, FINDING_INTERRUPTED, "SIGINT",
                                                    "interrupted by Ctrl-] Ctrl-]");
            reason->status = STATUS_SIGNAL_BASE + SIGINT;
            job_interrupt(job, SIGTERM, reason);
        }
        terminal.had_end_key = typed->bytes[i] == END_KEY;
    }
}
