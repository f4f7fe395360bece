/* Running a diagnose request: the packed request is the child's stdin, and the packed diagnosis is
 * its stdout. serve.c is the child's side. */
#include "diagnose/diagnose_request.h"

#include "common/file.h"
#include "protocol/timeouts.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MANY_OBJECTS_TIMEOUT = 25, TICKS_PER_SECOND = 200 };

void diagnose_request_pack(struct buffer *out, const struct diagnose_request *request)
{
    pack_u32(out, request->purpose);
    pack_u32(out, request->stage);
    pack_list(out, &request->argv);
    pack_list(out, &request->environment);
    pack_text(out, request->directory);
    pack_list(out, &request->objects);
    pack_u32(out, (uint32_t)request->exec_errno);
    pack_u32(out, (uint32_t)request->wait_status);
    pack_text(out, request->stderr_tail);
}

struct diagnose_request diagnose_request_unpack(struct unpack *in)
{
    struct diagnose_request request = {.purpose = unpack_below(in, DIAGNOSE_PURPOSE_COUNT)};
    request.stage = unpack_below(in, STAGE_COUNT);
    unpack_list(in, &request.argv);
    unpack_list(in, &request.environment);
    request.directory = unpack_text(in);
    unpack_list(in, &request.objects);
    request.exec_errno = (int)unpack_u32(in);
    request.wait_status = (int)unpack_u32(in);
    request.stderr_tail = unpack_text(in);
    return request;
}

static unsigned time_limit_of(const struct diagnose_request *request)
{
    const bool has_many_objects =
        request->purpose == DIAGNOSE_LOAD_WITH_PLUGINS || request->purpose == DIAGNOSE_DLOPEN_LOGS;
    return has_many_objects ? MANY_OBJECTS_TIMEOUT : DIAGNOSE_TIMEOUT;
}

int diagnose_request_start(struct capture *capture, const struct diagnose_request *request)
{
    struct buffer packed = {0};
    diagnose_request_pack(&packed, request);
    char *keeper = file_beside_self("minirun-keeper");
    const struct spawn spawn = {.path = keeper,
                                .argv = (char *[]){keeper, DIAGNOSE_OPTION, NULL},
                                /* Where sessions share the CPUs, ranks cannot crowd it out. */
                                .new_session = true,
                                .time_limit = time_limit_of(request)};
    const int result = capture_start(capture, spawn, &packed);
    free(keeper);
    buffer_clear(&packed);
    return result;
}

struct diagnosis diagnose_request_finish(struct capture *capture, int wait_status)
{
    capture_collect(capture, wait_status);
    struct unpack answer = unpack_buffer(&capture->output);
    const struct diagnosis diagnosis = diagnosis_unpack(&answer);
    capture_clear(capture);
    return diagnosis;
}

/* The child's own alarm cannot end it while a file system holds it. Time is counted in ticks, so
 * that a stop does not use it up. */
static int wait_or_give_up(pid_t child, unsigned seconds)
{
    int wait_status = 0;
    for (unsigned tick = 0; tick < (seconds + 1) * TICKS_PER_SECOND; tick++) {
        if (waitpid(child, &wait_status, WNOHANG) != 0)
            return wait_status;
        poll(NULL, 0, 1000 / TICKS_PER_SECOND);
    }
    return W_EXITCODE(0, SIGALRM);
}

struct diagnosis diagnose_request_run(const struct diagnose_request *request)
{
    struct capture capture;
    int wait_status = 0;
    if (diagnose_request_start(&capture, request) == 0)
        wait_status = wait_or_give_up(capture.pid, time_limit_of(request));
    return diagnose_request_finish(&capture, wait_status);
}
