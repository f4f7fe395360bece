/* The keeper's conversation with the launcher. */
#include "keeper/uplink.h"

#include "common/environment.h"
#include "common/file.h"
#include "common/text.h"
#include "protocol/keeper_report.h"
#include "transport/address.h"

#include <endian.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { REPORT_TIMEOUT_MS = 2000, NUDGE_INTERVAL = 30, MOST_ADDRESSES_FOR_REPORT = 16 };

/* The address that ssh came from. Allocated, or NULL. */
static char *ssh_client(void)
{
    const char *connection = getenv("SSH_CONNECTION");
    return connection ? text_copy_part(connection, strcspn(connection, " %\n")) : NULL;
}

static void greet(const char *client)
{
    struct buffer greeting = {0};
    keeper_report_greeting(&greeting);
    if (client)
        buffer_format(&greeting, KEEPER_REPORT_SSH_CLIENT "%s\n", client);
    file_write_all(STDERR_FILENO, greeting.bytes, greeting.length);
    buffer_clear(&greeting);
    file_write_all(STDOUT_FILENO, KEEPER_REPORT_STDOUT_MARK, strlen(KEEPER_REPORT_STDOUT_MARK));
}

/* All keepers of a Slurm step read the same bootstrap, and share one stderr. */
static bool find_own_node(struct bootstrap *bootstrap)
{
    const char *name = getenv("SLURMD_NODENAME");
    if (!name)
        return false;
    fprintf(stderr, KEEPER_REPORT_SLURM_NODE "%s\n", name);
    return text_to_number(environment_get(&bootstrap->step_nodes, name), UINT32_MAX,
                          &bootstrap->node);
}

static void nudge(int signal_number)
{
    (void)signal_number;
    const int cause = errno;
    if (write(STDERR_FILENO, "\n", 1) < 0 && errno == EPIPE)
        _exit(STATUS_OWN_FAILURE);
    alarm(NUDGE_INTERVAL);
    errno = cause;
}

/* The launcher may be paused for any time, so the deadline is TCP's: a byte now and then makes it
 * notice if the launch host has gone, and stdin then ends. */
int uplink_read_block(size_t limit, struct buffer *out)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = nudge, .sa_flags = SA_RESTART}, NULL);
    alarm(NUDGE_INTERVAL);
    const int result = file_read_block(STDIN_FILENO, limit, out);
    alarm(0);
    signal(SIGALRM, SIG_DFL);
    return result;
}

int uplink_read_bootstrap(struct bootstrap *bootstrap, bool in_environment)
{
    struct buffer packed = {0};
    char *client = ssh_client();
    if (in_environment) {
        bootstrap_from_variables(&packed);
    } else if (!isatty(STDIN_FILENO)) {
        greet(client);
        uplink_read_block(BOOTSTRAP_LIMIT, &packed);
    }
    if (packed.length == 0 && !in_environment) {
        fputs("minirun-keeper " PACKAGE_VERSION ": no bootstrap on stdin, as with ssh -n\n",
              stderr);
        buffer_clear(&packed);
        free(client);
        return -1;
    }
    int result = bootstrap_unpack(unpack_buffer(&packed), bootstrap);
    buffer_clear(&packed);
    if (result == 0 && (bootstrap->flags & BOOTSTRAP_NODE_FROM_SLURM) && !find_own_node(bootstrap))
        result = -1;
    if (result < 0)
        fputs("minirun-keeper " PACKAGE_VERSION ": no bootstrap from a minirun of this version\n",
              stderr);
    else
        address_sort(&bootstrap->addresses, bootstrap->good_addresses, client);
    free(client);
    return result;
}

static bool is_ready(int fd, short events)
{
    return poll(&(struct pollfd){.fd = fd, .events = events}, 1, REPORT_TIMEOUT_MS) > 0;
}

/* The launcher acknowledges with a byte, which no other program at that address would send. */
static bool deliver(const struct bootstrap *bootstrap, const char *address,
                    const struct buffer *lines)
{
    struct hello hello = {.magic = KEEPER_REPORT_MAGIC};
    const uint32_t node = htobe32(bootstrap->node);
    memcpy(hello.node, &node, sizeof node);
    memcpy(hello.public_key, bootstrap->report_token, KEY_SIZE);
    int fd = address_connect(address, bootstrap->tcp_port);
    char receipt = 0;
    const bool delivered = fd >= 0 && is_ready(fd, POLLOUT) &&
                           file_write_all(fd, &hello, sizeof hello) == 0 && is_ready(fd, POLLIN) &&
                           read(fd, &receipt, 1) == 1 &&
                           file_write_all(fd, lines->bytes, lines->length) == 0;
    file_close(&fd);
    return delivered;
}

void uplink_report(const struct bootstrap *bootstrap, const struct finding *findings)
{
    struct buffer lines = {0};
    keeper_report_findings(&lines, findings);
    if (!(bootstrap->flags & BOOTSTRAP_REPORT_BY_TCP)) {
        file_write_all(STDERR_FILENO, lines.bytes, lines.length);
    } else {
        bool delivered = false;
        for (size_t i = 0;
             i < bootstrap->addresses.count && i < MOST_ADDRESSES_FOR_REPORT && !delivered; i++)
            delivered = deliver(bootstrap, bootstrap->addresses.items[i], &lines);
        /* If the launcher cannot be reached, only the batch job's error file is left. */
        char host[256] = "";
        gethostname(host, sizeof host - 1);
        if (!delivered)
            fprintf(stderr, "minirun-keeper on %s: %s\n", host, findings->message);
    }
    buffer_clear(&lines);
}

void uplink_trace(const struct bootstrap *bootstrap, const char *format, ...)
{
    if (!(bootstrap->flags & BOOTSTRAP_TRACE) || (bootstrap->flags & BOOTSTRAP_REPORT_BY_TCP))
        return;
    struct buffer text = {0};
    struct buffer line = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    keeper_report_trace(&line, buffer_text(&text), text.length);
    file_write_all(STDERR_FILENO, line.bytes, line.length);
    buffer_clear(&line);
    buffer_clear(&text);
}
