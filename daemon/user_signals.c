/* A batch system may send one SIGUSR1 to the launcher, to the keeper, to every process on the node,
 * or to several of these. So in a batch job the first copy opens a round, in which the others may
 * arrive. At its end the ranks get the signal, unless they have had it from the batch system.
 *
 * A SIGHUP or SIGINT for a Slurm step ends the job, as it would at the launcher. */
#include "daemon/user_signals.h"

#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "daemon/ranks.h"
#include "keeper/daemon_fds.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define ROUND_TIME 1.0

enum way { BY_LAUNCHER = 1 << 0, BY_KEEPER = 1 << 1, TO_EVERY_PROCESS = 1 << 2 };

static struct round {
    int number;
    unsigned ways; /* by which it has come so far */
    struct daemon *daemon;
    struct watch *end; /* NULL outside a batch job */
} rounds[] = {{.number = SIGUSR1}, {.number = SIGUSR2}, {.number = SIGURG}, {.number = SIGXCPU}};

static int signal_fd;

static void end_round(void *context)
{
    struct round *round = context;
    if (!(round->ways & TO_EVERY_PROCESS))
        ranks_signal(round->daemon, round->number);
    round->ways = 0;
}

static bool note(int number, enum way way)
{
    struct round *round = rounds;
    while (round < rounds + COUNT_OF(rounds) - 1 && round->number != number)
        round++;
    if (round->number != number || !round->end)
        return false;
    if (round->ways & way) /* not a copy, but the next signal */
        end_round(round);
    if (!round->ways)
        loop_start_after(round->end, ROUND_TIME);
    round->ways |= way;
    return true;
}

/* The batch system's daemon is one. `pkill minirun`, which hits us but not the ranks, is not. */
static bool is_ancestor(pid_t sender)
{
    pid_t pid = getppid();
    while (pid > 1 && pid != sender) {
        char *path = text_format("/proc/%d/status", (int)pid);
        char *parent = file_field(path, "PPid");
        pid = (pid_t)strtol(parent, NULL, 10);
        free(parent);
        free(path);
    }
    return pid > 0 && pid == sender;
}

static bool is_interrupt(int number)
{
    return number == SIGHUP || number == SIGINT;
}

void user_signals_stop(struct daemon *daemon, int number)
{
    static int last;
    if (!is_interrupt(number) || number != last)
        ranks_stop(daemon, number);
    last = number;
}

static void on_signal(void *daemon)
{
    struct signalfd_siginfo info;
    if (read(signal_fd, &info, sizeof info) != sizeof info)
        return;
    const bool is_relayed = (int)info.ssi_signo == KEEPER_RELAY_SIGNAL;
    const int number = is_relayed ? info.ssi_int : (int)info.ssi_signo;
    if (is_interrupt(number)) {
        daemon_report(daemon, finding_of_interrupt(number));
        user_signals_stop(daemon, number);
    } else if (is_relayed) {
        note(number, BY_KEEPER);
    } else if (is_ancestor((pid_t)info.ssi_pid)) {
        note(number, TO_EVERY_PROCESS);
    }
}

void user_signals_watch(struct daemon *daemon)
{
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(rounds); i++)
        sigaddset(&set, rounds[i].number);
    if (daemon->bootstrap.flags & BOOTSTRAP_NODE_FROM_SLURM) {
        sigaddset(&set, SIGHUP);
        sigaddset(&set, SIGINT);
    }
    sigaddset(&set, KEEPER_RELAY_SIGNAL);
    sigprocmask(SIG_BLOCK, &set, NULL);
    if (!(daemon->bootstrap.flags & BOOTSTRAP_IN_BATCH_JOB) ||
        (signal_fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK)) < 0)
        return;
    loop_on_readable(signal_fd, on_signal, daemon);
    for (struct round *round = rounds; round < rounds + COUNT_OF(rounds); round++) {
        round->daemon = daemon;
        round->end = loop_timer(end_round, round);
    }
}

bool user_signals_take(int number)
{
    return note(number, BY_LAUNCHER);
}
