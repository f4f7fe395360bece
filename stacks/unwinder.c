/* Runs minirun-stacks, reads its answers, and says why there are none. */
#include "stacks/unwinder.h"

#include "common/clock.h"
#include "common/environment.h"
#include "common/file.h"
#include "common/text.h"
#include "protocol/timeouts.h"
#include "stacks/sample.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct unwinder unwinder_prepare(void)
{
    struct unwinder unwinder = {.socket = -1,
                                .path = file_beside_self(UNWINDER_NAME),
                                .capture = {.output_fd = -1, .errors_fd = -1}};
    list_extend(&unwinder.environment, environ);
    /* It never asks libdw for a download. Without these, libdw could not make one either. */
    environment_remove_matching(&unwinder.environment, "DEBUGINFOD_*");
    return unwinder;
}

static struct finding *create_problem(const char *words, const char *more)
{
    return finding_as_warning(
        finding_create(STAGE_RUN, FINDING_NO_STACKS, UNWINDER_NAME, "%s%s", words, more));
}

struct finding *unwinder_too_slow(void)
{
    return create_problem("stacks are missing or lack their lines: ", "reading them took too long");
}

static struct finding *explain_spawn_failure(int cause)
{
    if (cause == ENOENT)
        return create_problem("no stacks: ", UNWINDER_NAME
                              " is not installed, as when minirun is built without libdw");
    return create_problem("no stacks: cannot run " UNWINDER_NAME ": ", strerror(cause));
}

static struct finding *explain_start(const struct capture *capture)
{
    const char *said = buffer_text(&capture->errors);
    const bool lacks_libdw = strstr(said, "libdw.so.1: ") || strstr(said, "libelf.so.1: ");
    struct finding *problem =
        create_problem("no stacks: ", lacks_libdw ? "elfutils' libdw cannot be loaded"
                                                  : UNWINDER_NAME " cannot start");
    finding_quote(problem, said);
    if (lacks_libdw)
        finding_detail(problem, DETAIL_TRY, "install libdw1 (Debian) or elfutils-libs (Fedora)");
    return problem;
}

/* Returns the packet's length, 0 at the end, or -1 if nothing comes. */
static ssize_t receive(const struct unwinder *unwinder, double seconds, struct buffer *packet)
{
    struct pollfd watched = {.fd = unwinder->socket, .events = POLLIN};
    if (poll(&watched, 1, seconds > 0 ? 1 + (int)(seconds * 1000) : 0) <= 0)
        return -1;
    const ssize_t got = read(unwinder->socket, buffer_reserve(packet, SAMPLE_LARGEST_ANSWER),
                             SAMPLE_LARGEST_ANSWER);
    buffer_commit(packet, got > 0 ? (size_t)got : 0);
    return got > 0 ? got : 0;
}

static int spawn_unwinder(struct unwinder *unwinder)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return errno;
    unwinder->socket = ends[0];
    /* The thread that sends is holding ranks, so it must not wait for long. */
    const struct timeval patience = {.tv_sec = (time_t)(STACKS_HOLD_TIMEOUT - STACKS_STOP_TIMEOUT)};
    setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    const struct spawn spawn = {.path = unwinder->path,
                                .argv = (char *[]){UNWINDER_NAME, NULL},
                                .environment = unwinder->environment.items,
                                .descriptors = {ends[1]},
                                /* Where sessions share the CPUs, busy ranks cannot crowd it out. */
                                .new_session = true};
    capture_start(&unwinder->capture, spawn, NULL);
    close(ends[1]);
    return unwinder->capture.failure.code;
}

struct finding *unwinder_start(struct unwinder *unwinder, double deadline)
{
    const int cause = spawn_unwinder(unwinder);
    if (cause)
        return explain_spawn_failure(cause);
    struct buffer greeting = {0};
    const ssize_t got = receive(unwinder, deadline - clock_now(), &greeting);
    buffer_clear(&greeting);
    if (got < 0)
        return unwinder_too_slow();
    if (got > 0)
        return NULL;
    capture_collect(&unwinder->capture, 0);
    return explain_start(&unwinder->capture);
}

enum unwinder_news unwinder_read(struct unwinder *unwinder, double seconds, uint32_t *index,
                                 struct stack *answer)
{
    struct buffer packet = {0};
    const ssize_t got = receive(unwinder, seconds, &packet);
    struct unpack in = unpack_buffer(&packet);
    *index = unpack_u32(&in);
    *answer = stack_unpack(&in);
    buffer_clear(&packet);
    unwinder->has_finished |= got == 1;
    unwinder->has_ended |= got == 0;
    if (unwinder->has_ended)
        return UNWINDER_ENDED;
    return in.failed ? UNWINDER_SILENT : UNWINDER_ANSWERED;
}

void unwinder_end_input(const struct unwinder *unwinder)
{
    shutdown(unwinder->socket, SHUT_WR);
}

static struct finding *explain_crash(const struct capture *capture)
{
    struct finding *problem =
        create_problem("stacks are missing or lack their lines: ", UNWINDER_NAME " crashed");
    finding_quote(problem, buffer_text(&capture->errors));
    return problem;
}

struct finding *unwinder_explain(struct unwinder *unwinder)
{
    if (unwinder->has_finished)
        return NULL;
    if (!unwinder->has_ended)
        return unwinder_too_slow();
    capture_collect(&unwinder->capture, 0);
    return explain_crash(&unwinder->capture);
}

void unwinder_clear(struct unwinder *unwinder)
{
    capture_collect(&unwinder->capture, 0);
    capture_clear(&unwinder->capture);
    list_clear(&unwinder->environment);
    free(unwinder->path);
    file_close(&unwinder->socket);
}

bool unwinder_start_resolving(struct unwinder *unwinder, const struct diagnose_request *request,
                              double began)
{
    struct buffer packed = {0};
    diagnose_request_pack(&packed, request);
    pack_u64(&packed, (uint64_t)(began * 1e6));
    const struct spawn spawn = {.path = unwinder->path,
                                .argv = (char *[]){UNWINDER_NAME, "--resolve", NULL},
                                .environment = unwinder->environment.items,
                                .new_session = true,
                                .time_limit = DIAGNOSE_TIMEOUT};
    const bool has_started = capture_start(&unwinder->capture, spawn, &packed) == 0;
    buffer_clear(&packed);
    return has_started;
}

struct stack unwinder_finish_resolving(struct unwinder *unwinder, int wait_status)
{
    struct capture *capture = &unwinder->capture;
    if (capture->failure.code)
        return (struct stack){.problem = explain_spawn_failure(capture->failure.code)};
    capture_collect(capture, wait_status);
    struct unpack answer = unpack_buffer(&capture->output);
    if (wait_status == 0)
        return stack_unpack(&answer);
    if (!WIFSIGNALED(wait_status))
        return (struct stack){.problem = explain_start(capture)};
    return (struct stack){.problem = WTERMSIG(wait_status) == SIGALRM ? unwinder_too_slow()
                                                                      : explain_crash(capture)};
}
