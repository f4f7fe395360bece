/* Asks the kernel about TCP connections: our own by getsockopt, and others by sock_diag(7). */
#include "transport/tcp_state.h"

#include "common/file.h"
#include "common/text.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { RTO_MAX_OPTION = 44 /* TCP_RTO_MAX_MS, since Linux 6.15 */, LEAST_RTO_MAX_MS = 1000 };

struct connection {
    uid_t owner;
    struct tcp_info info;
};

static void fill_end(const union address *address, uint32_t *host, uint16_t *port)
{
    const bool is_v4 = address->any.sa_family == AF_INET;
    *port = is_v4 ? address->v4.sin_port : address->v6.sin6_port;
    if (is_v4)
        memcpy(host, &address->v4.sin_addr, sizeof address->v4.sin_addr);
    else
        memcpy(host, &address->v6.sin6_addr, sizeof address->v6.sin6_addr);
}

static int read_reply(int fd, struct connection *found)
{
    union {
        struct nlmsghdr header;
        char bytes[2048];
    } reply;
    const ssize_t got = recv(fd, &reply, sizeof reply, MSG_DONTWAIT);
    const struct inet_diag_msg *message = NLMSG_DATA(&reply.header);
    if (got < (ssize_t)NLMSG_LENGTH(sizeof *message) ||
        reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY || message->idiag_state != TCP_ESTABLISHED)
        return -1;
    *found = (struct connection){.owner = message->idiag_uid};
    int left = (int)got - (int)NLMSG_LENGTH(sizeof *message);
    for (const struct rtattr *part = (const void *)(message + 1); RTA_OK(part, left);
         part = RTA_NEXT(part, left))
        if (part->rta_type == INET_DIAG_INFO)
            memcpy(&found->info, RTA_DATA(part), MIN(RTA_PAYLOAD(part), sizeof found->info));
    return 0;
}

/* Finds the established socket that is bound to `own` and connected to `peer`. */
static int look_up(const union address *own, const union address *peer, struct connection *found)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {{.nlmsg_len = sizeof request,
                  .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                  .nlmsg_flags = NLM_F_REQUEST},
                 {.sdiag_family = (uint8_t)own->any.sa_family,
                  .sdiag_protocol = IPPROTO_TCP,
                  .idiag_ext = 1 << (INET_DIAG_INFO - 1),
                  .id.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}};
    fill_end(own, request.body.id.idiag_src, &request.body.id.idiag_sport);
    fill_end(peer, request.body.id.idiag_dst, &request.body.id.idiag_dport);
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    const int result =
        fd >= 0 && send(fd, &request, sizeof request, 0) > 0 ? read_reply(fd, found) : -1;
    file_close(&fd);
    return result;
}

bool tcp_state_peer_is_other_user(int fd)
{
    union address ours = {0};
    union address theirs = {0};
    struct connection found;
    return getsockname(fd, &ours.any, &(socklen_t){sizeof ours}) == 0 &&
           getpeername(fd, &theirs.any, &(socklen_t){sizeof theirs}) == 0 &&
           look_up(&theirs, &ours, &found) == 0 && found.owner != geteuid();
}

/* An old acknowledgement alone proves nothing. When a stopped reader's window is full, TCP sends
 * only probes, up to two minutes apart. So something sent since must have gone unanswered too. */
static bool is_silent(const struct tcp_info *info, double seconds)
{
    const bool data_is_unanswered =
        info->tcpi_retransmits > 0 && info->tcpi_last_data_sent < info->tcpi_last_ack_recv;
    return info->tcpi_last_ack_recv >= seconds * 1000 &&
           (data_is_unanswered || info->tcpi_probes > 1);
}

bool tcp_state_host_is_silent(int fd, double seconds)
{
    struct tcp_info info = {0};
    return getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) == 0 &&
           is_silent(&info, seconds);
}

static bool parse_end(char *const *words, union address *address)
{
    uint32_t port = 0;
    return text_to_number(words[1], UINT16_MAX, &port) &&
           address_parse(words[0], port, address) == 0;
}

bool tcp_state_ssh_host_is_silent(double seconds)
{
    const char *ends = getenv("SSH_CONNECTION");
    struct list words = {0};
    list_split(&words, ends ? ends : "", " ");
    union address client;
    union address server;
    struct connection found;
    const bool is_known = words.count == 4 && parse_end(words.items, &client) &&
                          parse_end(words.items + 2, &server) &&
                          look_up(&server, &client, &found) == 0;
    list_clear(&words);
    return is_known && is_silent(&found.info, seconds);
}

void tcp_state_probe_within(int fd, double seconds)
{
    /* Past its own default the kernel refuses the value, which does no harm. */
    const int most_ms = (int)MAX(seconds * 1000 / 4, LEAST_RTO_MAX_MS);
    setsockopt(fd, IPPROTO_TCP, RTO_MAX_OPTION, &most_ms, sizeof most_ms);
}
