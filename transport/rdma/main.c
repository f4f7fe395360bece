/* minirun-rdma joins RDMA connections to local byte streams, and knows nothing of what they carry.
 *
 * It is a program of its own because verbs libraries fail to load, crash and block for minutes.
 * Whoever starts it enforces the deadlines. Its last line on stdout says what it was doing, and
 * when it fails by itself, its last line on stderr says why. docs/rdma.md has the whole picture. */
#include "common/spawn.h"
#include "common/text.h"
#include "transport/rdma/rdma_caller.h"
#include "transport/rdma/rdma_devices.h"
#include "transport/rdma/rdma_listener.h"

#include <stdio.h>

static enum rdma_status run(int argc, char **argv, struct error *error)
{
    uint32_t number = 0;
    const bool probes = argc == 2 && text_equal(argv[1], "probe");
    const bool listens = argc == 4 && text_equal(argv[1], "listen") &&
                         text_to_number(argv[3], UINT32_MAX, &number) && number > 0;
    const bool connects =
        argc >= 4 && text_equal(argv[1], "connect") && text_to_number(argv[2], UINT16_MAX, &number);
    if (!probes && !listens && !connects) {
        error_set(error, "usage: minirun-rdma probe | listen NAME CONNECTIONS | "
                         "connect PORT ADDRESS...");
        return RDMA_STATUS_UNUSABLE;
    }

    spawn_raise_limit(RLIMIT_MEMLOCK);
    spawn_raise_limit(RLIMIT_NOFILE);
    const enum rdma_status status = rdma_devices_survey(error);
    if (status != RDMA_STATUS_FINE)
        return status;
    if (listens && rdma_listener_run(argv[2], number, error) < 0)
        return RDMA_STATUS_UNUSABLE;
    if (connects && rdma_caller_run(number, argv + 3, (size_t)argc - 3, error) < 0)
        return RDMA_STATUS_UNUSABLE;
    return RDMA_STATUS_FINE;
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    struct error error = {""};
    const enum rdma_status status = run(argc, argv, &error);
    if (status != RDMA_STATUS_FINE)
        fprintf(stderr, "%s\n", error.text);
    return (int)status;
}
