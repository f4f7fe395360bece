/* minirun-rdma relays bytes between RDMA connections and local sockets, without reading them.
 *
 * It is a separate program because verbs libraries can fail to load, crash, or block for minutes.
 * Its parent enforces the deadlines. Its last line on stdout says what it was doing. If it fails,
 * its last line on stderr says why. docs/rdma.md describes the design. */
#include "common/spawn.h"
#include "common/text.h"
#include "rdma/verbs_devices.h"
#include "rdma/verbs_dial.h"
#include "rdma/verbs_listen.h"

#include <stdio.h>

static enum rdma_status run(int argc, char **argv, struct error *error)
{
    uint32_t number = 0;
    uint32_t silence_ms = 0;
    const bool probes = argc == 2 && text_equal(argv[1], "probe");
    const bool listens = argc == 5 && text_equal(argv[1], "listen") &&
                         text_to_number(argv[4], UINT32_MAX, &silence_ms) &&
                         text_to_number(argv[3], UINT32_MAX, &number) && number > 0;
    const bool connects = argc >= 5 && text_equal(argv[1], "connect") &&
                          text_to_number(argv[2], UINT16_MAX, &number) &&
                          text_to_number(argv[3], UINT32_MAX, &silence_ms);
    if (!probes && !listens && !connects) {
        error_set(error, "usage: minirun-rdma probe | listen NAME CONNECTIONS TIMEOUT_MS | "
                         "connect PORT TIMEOUT_MS ADDRESS...");
        return RDMA_STATUS_UNUSABLE;
    }

    spawn_raise_limit(RLIMIT_MEMLOCK);
    spawn_raise_limit(RLIMIT_NOFILE);
    const enum rdma_status status = verbs_devices_check(error);
    if (status != RDMA_STATUS_FINE)
        return status;
    if (listens && verbs_listen_run(argv[2], number, silence_ms / 1000.0, error) < 0)
        return RDMA_STATUS_UNUSABLE;
    if (connects)
        return verbs_dial_run(number, silence_ms / 1000.0, argv + 4, (size_t)argc - 4, error);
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
