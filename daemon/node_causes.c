/* Reads the node's limits, and the words in which MPI libraries complain of them. */
#include "daemon/node_causes.h"

#include "common/memory.h"
#include "common/text.h"
#include "daemon/failure_stack.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/sysinfo.h>

#define KIBIBYTE ((uint64_t)1024)
#define MEBIBYTE (1024 * KIBIBYTE)

/* Unless it is told otherwise, Linux gives /dev/shm half the memory. */
enum { SMALL_SHARE_OF_MEMORY = 8, LARGEST_SMALL_MEBIBYTES = 1024, FULL_SHARE_FREE = 100 };

static struct {
    uint64_t size; /* 0 if it has no limit */
    bool was_full;
} shared_memory;

void node_causes_look(void)
{
    struct statvfs mount = {0};
    statvfs("/dev/shm", &mount);
    shared_memory.size = (uint64_t)mount.f_blocks * mount.f_frsize;
    shared_memory.was_full |=
        mount.f_blocks > 0 && mount.f_bavail <= mount.f_blocks / FULL_SHARE_FREE;
}

static bool is_shared_memory_small(void)
{
    struct sysinfo memory = {0};
    sysinfo(&memory);
    return shared_memory.size > 0 && shared_memory.size <= LARGEST_SMALL_MEBIBYTES * MEBIBYTE &&
           shared_memory.size < (uint64_t)memory.totalram * memory.mem_unit / SMALL_SHARE_OF_MEMORY;
}

static void explain_shared_memory(struct finding *failure)
{
    const double mebibytes = (double)shared_memory.size / MEBIBYTE;
    if (is_shared_memory_small())
        finding_detail(failure, DETAIL_NODE_CAUSE, "/dev/shm holds only %.4g MiB there", mebibytes);
    else if (shared_memory.was_full)
        finding_detail(failure, DETAIL_NODE_CAUSE, "/dev/shm was full there, with %.0f MiB",
                       mebibytes);
    else
        return;
    finding_detail(failure, DETAIL_TRY,
                   "enlarge it, or empty it between jobs:\n"
                   "mount -o remount,size=SIZE /dev/shm, or a container's --shm-size");
}

/* The room comes back when the last rank that shares it dies, which can be before we look. So it
 * counts as full if all died of SIGBUS, and had used enough memory to fill it. */
static bool have_all_run_out(const struct local_world *local)
{
    for (size_t i = 0; i < local->rank_count; i++)
        if (spawn_exit_status(local->ranks[i].wait_status) != STATUS_SIGNAL_BASE + SIGBUS)
            return false;
    struct rusage largest = {0};
    getrusage(RUSAGE_CHILDREN, &largest);
    return local->rank_count > 1 && local->ranks[0].progress != PROGRESS_NOT_JOINED &&
           (uint64_t)largest.ru_maxrss * KIBIBYTE * local->rank_count >= shared_memory.size;
}

/* Any mapped file can cause SIGBUS, so a small /dev/shm alone proves nothing. */
static void explain_bus_error(const struct rank *rank, struct finding *failure)
{
    const struct failure_stack *found = rank->failure_stack;
    const bool knows_address = found->crash.wait_status != 0;
    if (knows_address ? found->crash.is_in_dev_shm
                      : shared_memory.was_full || stack_is_in_mpi(&found->stack) ||
                            have_all_run_out(rank->local))
        explain_shared_memory(failure);
    else if (!knows_address && rank->progress != PROGRESS_NOT_JOINED && is_shared_memory_small())
        finding_detail(failure, DETAIL_NOTE,
                       "/dev/shm holds only %.4g MiB there, but was not seen to be full",
                       (double)shared_memory.size / MEBIBYTE);
}

/* As ulimit writes it. Allocated. */
static char *write_limit(uint64_t bytes)
{
    return bytes == RLIM_INFINITY ? text_copy("unlimited")
                                  : text_format("%llu", (unsigned long long)(bytes / KIBIBYTE));
}

static uint64_t find_wanted_stack_limit(const struct rank *rank)
{
    int i = 0;
    while (start_limit_resources[i] != RLIMIT_STACK)
        i++;
    return rank->local->start.limits[i];
}

static void explain_stack(const struct rank *rank, struct overflow overflow,
                          struct finding *failure)
{
    struct rlimit own = {0};
    getrlimit(RLIMIT_STACK, &own);
    const uint64_t wanted = find_wanted_stack_limit(rank);
    if (overflow.limit == 0)
        overflow.limit = MIN(wanted, own.rlim_max);
    char *yours = write_limit(wanted);
    char *hard = write_limit(own.rlim_max);
    char *reached = write_limit(overflow.limit);
    if (overflow.kind == OVERFLOW_OF_PROCESS)
        finding_detail(failure, DETAIL_NODE_CAUSE, "its stack reached the limit, ulimit -s %s",
                       reached);
    if (overflow.kind == OVERFLOW_OF_THREAD)
        finding_detail(failure, DETAIL_NODE_CAUSE, "the stack of one of its threads overflowed");
    if (wanted > own.rlim_max)
        finding_detail(failure, DETAIL_STACK_LIMIT,
                       "you set ulimit -s %s, but that node's hard limit lowered it to %s", yours,
                       hard);
    if (overflow.kind == OVERFLOW_OF_THREAD)
        finding_detail(
            failure, DETAIL_TRY,
            "-x OMP_STACKSIZE=512M for OpenMP; for other threads, a larger ulimit -s\n"
            "that is not unlimited, or pthread_attr_setstacksize; unless a recursion never ends");
    else if (overflow.kind == OVERFLOW_OF_PROCESS)
        finding_detail(failure, DETAIL_TRY, "%s, unless a recursion never ends",
                       overflow.limit >= own.rlim_max ? "raise the hard limit there (ulimit -Hs)"
                       : overflow.limit != wanted || overflow.is_set_by_script
                           ? "raise ulimit -s in the script that sets it"
                           : "raise ulimit -s before you start minirun");
    free(reached);
    free(hard);
    free(yours);
}

/* The setting with which the library that complains does without that call; NULL if none does. */
static const char *find_cure_for_refused_copy(const char *said)
{
    static const struct {
        const char *words;
        const char *refusals[2]; /* EPERM and ENOSYS */
        const char *cure;
    } complaints[] = {
        {"Read -1, expected ",
         {"errno = 1\n", "errno = 38\n"},
         "-x OMPI_MCA_btl_vader_single_copy_mechanism=none"},
        {"process_vm_readv failed ", {"(errno 1)", "(errno 38)"}, "-x MPIR_CVAR_CH4_CMA_ENABLE=0"},
        {"process_vm_readv(", {"not permitted", "not implemented"}, "-x UCX_TLS=^cma"},
        {"process_vm_writev(", {"not permitted", "not implemented"}, "-x UCX_TLS=^cma"},
    };
    for (size_t i = 0; i < COUNT_OF(complaints); i++) {
        const char *rest = text_after(said, complaints[i].words);
        if (rest &&
            (strstr(rest, complaints[i].refusals[0]) || strstr(rest, complaints[i].refusals[1])))
            return complaints[i].cure;
    }
    return NULL;
}

#define REFUSED_COPY "process_vm_readv, by which MPI copies between ranks, is refused there"

static void advise_on_refused_copy(struct finding *finding, const char *cure)
{
    finding_detail(finding, DETAIL_TRY,
                   "%s,\nor allow the call, as --cap-add SYS_PTRACE does for a container", cure);
}

void node_causes_explain(const struct rank *rank, const char *said, int status,
                         struct overflow overflow, struct finding *failure)
{
    const char *cure = find_cure_for_refused_copy(said);
    const char *complaint = text_after(said, "not enough space for ");
    if (status == STATUS_SIGNAL_BASE + SIGSEGV || overflow.kind != OVERFLOW_NONE)
        explain_stack(rank, overflow, failure);
    if ((complaint && text_starts(complaint, "/dev/shm")) || strstr(said, "check that /dev/shm"))
        explain_shared_memory(failure);
    else if (status == STATUS_SIGNAL_BASE + SIGBUS)
        explain_bus_error(rank, failure);
    if (cure) {
        finding_detail(failure, DETAIL_NODE_CAUSE, REFUSED_COPY);
        advise_on_refused_copy(failure, cure);
    }
}

void node_causes_warn(const struct rank *rank)
{
    static bool has_warned;
    const char *cure =
        has_warned ? NULL : find_cure_for_refused_copy(buffer_text(&rank->stderr_tail));
    if (!cure)
        return;
    has_warned = true;
    struct finding *warning =
        finding_create(STAGE_RUN, FINDING_COPY_REFUSED, "process_vm_readv", REFUSED_COPY);
    finding_detail(warning, DETAIL_SO, "large messages may hang or arrive wrong");
    advise_on_refused_copy(warning, cure);
    daemon_report(rank->local->daemon, finding_as_warning(warning));
}
