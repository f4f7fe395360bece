/* Dumps by netlink: sock_diag for sockets, and rtnetlink for neighbours. */
#include "network/kernel_tables.h"

#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/neighbour.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* The kernel's numbers. Its headers for programs do not name them. */
enum { STATE_ESTABLISHED = 1, STATE_SYN_SENT = 2, STATE_SYN_RECEIVED = 3, STATE_LISTEN = 10 };
enum { TIMER_RETRANSMIT = 1, TIMER_PROBE = 4 };

#define REFUSAL_INTERVAL 0.5 /* after which TCP offers a packet to the device again */

enum {
    DUMP_BUFFER_SIZE = 32 * 1024,
    SNMP_LIMIT = 16 * 1024,
    DEVICES_LIMIT = 256 * 1024,
    DROPS_COLUMN = 11
};

typedef void row_reader(const struct nlmsghdr *row, void *context);

/* The kernel fills each part of a dump as we ask for it, so this never waits. */
static void dump(int protocol, const struct nlmsghdr *request, row_reader *read_row, void *context)
{
    _Alignas(struct nlmsghdr) char rows[DUMP_BUFFER_SIZE];
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, protocol);
    bool is_over = fd < 0 || send(fd, request, request->nlmsg_len, 0) < 0;
    while (!is_over) {
        ssize_t left = recv(fd, rows, sizeof rows, 0);
        is_over = left <= 0;
        for (const struct nlmsghdr *row = (const void *)rows; !is_over && NLMSG_OK(row, left);
             row = NLMSG_NEXT(row, left)) {
            is_over = row->nlmsg_type == NLMSG_DONE || row->nlmsg_type == NLMSG_ERROR;
            if (!is_over)
                read_row(row, context);
        }
    }
    file_close(&fd);
}

/* Copies at most `size` bytes of an attribute that follows the row's head. Returns how many. */
static size_t copy_attribute(const struct nlmsghdr *row, size_t head_size, int type, void *place,
                             size_t size)
{
    ssize_t left = (ssize_t)row->nlmsg_len - (ssize_t)NLMSG_SPACE(head_size);
    for (const struct rtattr *one = (const void *)((const char *)row + NLMSG_SPACE(head_size));
         RTA_OK(one, left); one = RTA_NEXT(one, left)) {
        if (one->rta_type != type)
            continue;
        const size_t length = MIN(size, RTA_PAYLOAD(one));
        memcpy(place, RTA_DATA(one), length);
        return length;
    }
    return 0;
}

static uint64_t count_retransmissions(void)
{
    struct buffer text = {0};
    struct list words = {0};
    file_read("/proc/net/snmp", SNMP_LIMIT, &text);
    /* A line of names is followed by a line of values, and both begin with "Tcp:". */
    list_split(&words, strstr(buffer_text(&text), "Tcp:"), " \n");
    const int column = words.count ? text_index((const char **)words.items, "RetransSegs") : -1;
    const int values = words.count ? text_index((const char **)words.items + 1, "Tcp:") + 1 : 0;
    const size_t at = (size_t)values + (size_t)column;
    const uint64_t count =
        column > 0 && values > 0 && at < words.count ? strtoull(words.items[at], NULL, 10) : 0;
    list_clear(&words);
    buffer_clear(&text);
    return count;
}

/* After a device's name come eight counts of what it received. Of those sent, drops are fourth. */
static uint64_t count_unsent(void)
{
    struct buffer text = {0};
    file_read("/proc/net/dev", DEVICES_LIMIT, &text);
    uint64_t total = 0;
    for (const char *at = buffer_text(&text); (at = text_after(at, ":"));) {
        uint64_t count = 0;
        for (int column = 0; column <= DROPS_COLUMN; column++)
            count = strtoull(at, (char **)&at, 10);
        total += count;
    }
    buffer_clear(&text);
    return total;
}

uint64_t kernel_tables_losses(void)
{
    return count_retransmissions() + count_unsent();
}

struct socket_search {
    struct stuck_socket *sockets;
    size_t count;
    size_t most;
};

static void write_peer(const struct inet_diag_msg *socket, struct symptom *symptom)
{
    struct in6_addr peer;
    memcpy(&peer, socket->id.idiag_dst, sizeof peer);
    if (socket->idiag_family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&peer))
        inet_ntop(AF_INET, &socket->id.idiag_dst[3], symptom->address, sizeof symptom->address);
    else
        inet_ntop(socket->idiag_family, &peer, symptom->address, sizeof symptom->address);
    symptom->port = ntohs(socket->id.idiag_dport);
}

/* A receiver that is slow or stopped closes its window, which is no evidence. The probe timer is
 * mostly for that case, but it also runs if the node's own device drops the packets. */
static bool is_unanswered(const struct inet_diag_msg *socket, const struct tcp_info *info)
{
    if (socket->idiag_timer == TIMER_PROBE)
        return info->tcpi_snd_wnd >= info->tcpi_snd_mss;
    return socket->idiag_timer == TIMER_RETRANSMIT &&
           (socket->idiag_state == STATE_SYN_SENT || info->tcpi_snd_wnd > 0);
}

static void read_socket(const struct nlmsghdr *row, void *context)
{
    struct socket_search *search = context;
    const struct inet_diag_msg *socket = NLMSG_DATA(row);
    if (socket->idiag_retrans == 0 || socket->idiag_uid != geteuid() ||
        search->count == search->most)
        return;
    struct tcp_info info = {.tcpi_snd_wnd = 1}; /* older kernels do not tell the window */
    copy_attribute(row, sizeof *socket, INET_DIAG_INFO, &info, sizeof info);
    const bool is_connecting = socket->idiag_state == STATE_SYN_SENT;
    if (!is_unanswered(socket, &info))
        return;
    struct stuck_socket *stuck = &search->sockets[search->count++];
    *stuck = (struct stuck_socket){.inode = socket->idiag_inode,
                                   .bytes_acknowledged = info.tcpi_bytes_acked,
                                   .symptom.kind =
                                       is_connecting ? SYMPTOM_UNANSWERED : SYMPTOM_RETRANSMITTING};
    if (socket->idiag_timer == TIMER_PROBE)
        stuck->refused_seconds = socket->idiag_retrans * REFUSAL_INTERVAL;
    write_peer(socket, &stuck->symptom);
}

/* `states` has a bit for each. */
static void dump_sockets(uint32_t states, int attribute, row_reader *read_row, void *context)
{
    struct {
        struct nlmsghdr head;
        struct inet_diag_req_v2 body;
    } request = {{.nlmsg_len = sizeof request,
                  .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                  .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
                 {.sdiag_family = AF_INET,
                  .sdiag_protocol = IPPROTO_TCP,
                  .idiag_ext = (uint8_t)(1U << (attribute - 1)),
                  .idiag_states = states}};
    dump(NETLINK_SOCK_DIAG, &request.head, read_row, context);
    request.body.sdiag_family = AF_INET6;
    dump(NETLINK_SOCK_DIAG, &request.head, read_row, context);
}

size_t kernel_tables_stuck_sockets(struct stuck_socket *sockets, size_t most)
{
    struct socket_search search = {.sockets = sockets, .most = most};
    dump_sockets(1U << STATE_ESTABLISHED | 1U << STATE_SYN_SENT, INET_DIAG_INFO, read_socket,
                 &search);
    return search.count;
}

enum { PORT_LISTENS = 1, PORT_IN_DOUBT = 2 };

/* For a listener, the two queues are the calls that wait and the most that may. */
static void read_port(const struct nlmsghdr *row, void *context)
{
    uint8_t *marks = context;
    const struct inet_diag_msg *socket = NLMSG_DATA(row);
    uint32_t counts[SK_MEMINFO_VARS] = {[SK_MEMINFO_DROPS] = 1}; /* older kernels do not tell */
    copy_attribute(row, sizeof *socket, INET_DIAG_SKMEMINFO, counts, sizeof counts);
    const bool is_ready = socket->idiag_state == STATE_LISTEN && socket->idiag_uid == geteuid() &&
                          socket->idiag_rqueue <= socket->idiag_wqueue &&
                          counts[SK_MEMINFO_DROPS] == 0;
    marks[ntohs(socket->id.idiag_sport)] |= is_ready ? PORT_LISTENS : PORT_IN_DOUBT;
}

size_t kernel_tables_ready_ports(uint16_t *ports, size_t most)
{
    uint8_t *marks = memory_new(UINT16_MAX + 1, sizeof *marks);
    dump_sockets(1U << STATE_LISTEN | 1U << STATE_SYN_RECEIVED, INET_DIAG_SKMEMINFO, read_port,
                 marks);
    size_t count = 0;
    for (uint32_t port = 0; port <= UINT16_MAX && count < most; port++)
        if (marks[port] == PORT_LISTENS)
            ports[count++] = (uint16_t)port;
    free(marks);
    return count;
}

struct neighbour_search {
    const char *address;
    bool is_unresolved;
};

static void read_neighbour(const struct nlmsghdr *row, void *context)
{
    struct neighbour_search *search = context;
    const struct ndmsg *neighbour = NLMSG_DATA(row);
    struct in6_addr address;
    char text[INET6_ADDRSTRLEN];
    if ((neighbour->ndm_state & (NUD_INCOMPLETE | NUD_FAILED)) &&
        copy_attribute(row, sizeof *neighbour, NDA_DST, &address, sizeof address) > 0 &&
        inet_ntop(neighbour->ndm_family, &address, text, sizeof text))
        search->is_unresolved |= text_equal(text, search->address);
}

bool kernel_tables_is_unresolved(const char *address)
{
    struct neighbour_search search = {.address = address};
    const struct {
        struct nlmsghdr head;
        struct ndmsg body;
    } request = {{.nlmsg_len = sizeof request,
                  .nlmsg_type = RTM_GETNEIGH,
                  .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
                 {.ndm_family = AF_UNSPEC}};
    dump(NETLINK_ROUTE, &request.head, read_neighbour, &search);
    return search.is_unresolved;
}
