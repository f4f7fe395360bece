/* The keeper's conversation with the launcher. */
#include "daemon/keeper/home.h"

#include "common/environment.h"
#include "common/file.h"
#include "common/text.h"
#include "transport/address.h"
#include "transport/bulletin.h"

#include <endian.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CALL_TIMEOUT_MS = 2000, ORDERS_TIMEOUT = 600 };

static void greet(void)
{
    struct buffer greeting = {0};
    bulletin_greeting(&greeting);
    file_write_all(STDERR_FILENO, greeting.bytes, greeting.length);
    buffer_clear(&greeting);
    file_write_all(STDOUT_FILENO, BULLETIN_STDOUT_MARK, strlen(BULLETIN_STDOUT_MARK));
}

/* All keepers of a Slurm step read the same orders, and share one stderr. */
static bool find_own_node(struct orders *orders)
{
    const char *name = getenv("SLURMD_NODENAME");
    if (!name)
        return false;
    fprintf(stderr, BULLETIN_SLURM_NODE "%s\n", name);
    return text_to_number(environment_get(&orders->step_nodes, name), UINT32_MAX, &orders->node);
}

int home_read_orders(struct orders *orders, bool in_environment)
{
    struct buffer packed = {0};
    if (in_environment) {
        orders_from_variables(&packed);
    } else if (!isatty(STDIN_FILENO)) {
        greet();
        alarm(ORDERS_TIMEOUT);
        file_read_block(STDIN_FILENO, ORDERS_LIMIT, &packed);
        alarm(0);
    }
    if (packed.length == 0 && !in_environment) {
        fputs("minirun-keeper " PACKAGE_VERSION ": no orders on stdin, as with ssh -n\n", stderr);
        buffer_clear(&packed);
        return -1;
    }
    int result = orders_unpack(unpack_buffer(&packed), orders);
    buffer_clear(&packed);
    if (result == 0 && (orders->flags & ORDER_NODE_FROM_SLURM) && !find_own_node(orders))
        result = -1;
    if (result < 0)
        fputs("minirun-keeper " PACKAGE_VERSION ": no orders from a minirun of this version\n",
              stderr);
    return result;
}

static bool is_ready(int fd, short events)
{
    return poll(&(struct pollfd){.fd = fd, .events = events}, 1, CALL_TIMEOUT_MS) > 0;
}

/* The launcher acknowledges with a byte, which no stranger at the same address would send. */
static bool deliver(const struct orders *orders, const char *address, const struct buffer *lines)
{
    struct hello hello = {.magic = BULLETIN_MAGIC};
    const uint32_t node = htobe32(orders->node);
    memcpy(hello.node, &node, sizeof node);
    memcpy(hello.public_key, orders->report_token, KEY_SIZE);
    int fd = address_connect(address, orders->tcp_port);
    char receipt = 0;
    const bool delivered = fd >= 0 && is_ready(fd, POLLOUT) &&
                           file_write_all(fd, &hello, sizeof hello) == 0 && is_ready(fd, POLLIN) &&
                           read(fd, &receipt, 1) == 1 &&
                           file_write_all(fd, lines->bytes, lines->length) == 0;
    file_close(&fd);
    return delivered;
}

void home_report(const struct orders *orders, const struct finding *findings)
{
    struct buffer lines = {0};
    bulletin_findings(&lines, findings);
    if (!(orders->flags & ORDER_REPORT_BY_TCP)) {
        file_write_all(STDERR_FILENO, lines.bytes, lines.length);
    } else {
        bool delivered = false;
        for (size_t i = 0; i < orders->addresses.count && !delivered; i++)
            delivered = deliver(orders, orders->addresses.items[i], &lines);
        /* With no way home, the batch job's own error file is the last place to be heard. */
        char host[256] = "";
        gethostname(host, sizeof host - 1);
        if (!delivered)
            fprintf(stderr, "minirun-keeper on %s: %s\n", host, findings->message);
    }
    buffer_clear(&lines);
}
