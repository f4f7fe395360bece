/* minirun-rdma joins RDMA connections to local byte streams, and knows nothing of what they carry.
 *
 * It is a program of its own because verbs libraries fail to load, crash and block for minutes.
 * Whoever starts it enforces the deadlines. When it fails by itself, its last line on stderr is
 * the reason. docs/rdma.md has the whole picture. */
#include "common/spawn.h"
#include "common/text.h"
#include "transport/rdma_caller.h"
#include "transport/rdma_devices.h"
#include "transport/rdma_listener.h"

#include <stdio.h>
#include <stdlib.h>

enum { EXIT_PROVIDER_DID_NOT_LOAD = 2 };

static int run(int argc, char **argv, struct error *error)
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
        return EXIT_FAILURE;
    }

    spawn_raise_limit(RLIMIT_MEMLOCK);
    spawn_raise_limit(RLIMIT_NOFILE);
    const enum rdma_devices_state state = rdma_devices_survey(error);
    if (state != DEVICES_USABLE)
        return state == DEVICES_PROVIDER_DID_NOT_LOAD ? EXIT_PROVIDER_DID_NOT_LOAD : EXIT_FAILURE;
    if (listens && rdma_listener_run(argv[2], number, error) < 0)
        return EXIT_FAILURE;
    if (connects && rdma_caller_run(number, argv + 3, (size_t)argc - 3, error) < 0)
        return EXIT_FAILURE;
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    struct error error = {""};
    const int status = run(argc, argv, &error);
    if (status != EXIT_SUCCESS)
        fprintf(stderr, "%s\n", error.text);
    return status;
}
