/* Asks the kernel, over netlink, for the flags and lifetimes of this host's addresses. */
#include "transport/address_state.h"

#include "common/file.h"

#include <arpa/inet.h>
#include <linux/rtnetlink.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>

/* A DHCP lease is renewed when half of it is left, so it seldom comes this close to its end. */
enum { SHORT_LIFE_SECONDS = 600, REPLY_SIZE = 32768 };

static void read_address(const char *body, size_t size, struct list *tentative,
                         struct list *expiring)
{
    struct ifaddrmsg address;
    struct ifa_cacheinfo life = {.ifa_valid = UINT32_MAX};
    struct rtattr attribute;
    char text[INET6_ADDRSTRLEN] = "";
    memcpy(&address, body, sizeof address);
    for (size_t at = NLMSG_ALIGN(sizeof address); at + sizeof attribute <= size;
         at += RTA_ALIGN(attribute.rta_len)) {
        memcpy(&attribute, body + at, sizeof attribute);
        if (attribute.rta_len < sizeof attribute || attribute.rta_len > size - at)
            return;
        const char *value = body + at + RTA_LENGTH(0);
        /* On a point-to-point link, IFA_ADDRESS is the other end. */
        if (attribute.rta_type == IFA_LOCAL || (attribute.rta_type == IFA_ADDRESS && !*text))
            inet_ntop(address.ifa_family, value, text, sizeof text);
        else if (attribute.rta_type == IFA_CACHEINFO &&
                 attribute.rta_len >= RTA_LENGTH(sizeof life))
            memcpy(&life, value, sizeof life);
    }
    /* Privacy addresses of IPv6 are replaced daily. In IPv4 the same bit means "secondary". */
    const unsigned fleeting =
        IFA_F_DEPRECATED | (address.ifa_family == AF_INET6 ? IFA_F_TEMPORARY : 0);
    if (address.ifa_flags & (IFA_F_TENTATIVE | IFA_F_DADFAILED))
        list_add(tentative, text);
    else if ((address.ifa_flags & fleeting) || life.ifa_valid < SHORT_LIFE_SECONDS)
        list_add(expiring, text);
}

/* Returns whether more is to come. The kernel writes each part while we read the one before. */
static bool read_reply(int fd, struct list *tentative, struct list *expiring)
{
    char reply[REPLY_SIZE];
    const ssize_t got = recv(fd, reply, sizeof reply, MSG_DONTWAIT);
    struct nlmsghdr header;
    for (size_t at = 0; (ssize_t)(at + sizeof header) <= got; at += NLMSG_ALIGN(header.nlmsg_len)) {
        memcpy(&header, reply + at, sizeof header);
        if (header.nlmsg_type != RTM_NEWADDR || header.nlmsg_len > (size_t)got - at ||
            header.nlmsg_len < NLMSG_LENGTH(sizeof(struct ifaddrmsg)))
            return false;
        read_address(reply + at + sizeof header, header.nlmsg_len - sizeof header, tentative,
                     expiring);
    }
    return got > 0;
}

void address_state_list(struct list *tentative, struct list *expiring)
{
    const struct {
        struct nlmsghdr header;
        struct ifaddrmsg body;
    } request = {.header = {.nlmsg_len = sizeof request,
                            .nlmsg_type = RTM_GETADDR,
                            .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP}};
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (fd >= 0 && send(fd, &request, sizeof request, 0) == sizeof request)
        while (read_reply(fd, tentative, expiring))
            continue;
    file_close(&fd);
}
