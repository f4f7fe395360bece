/* The keeper gets an epoll descriptor that watches the link. A copy of the link itself would keep
 * it open after the daemon's death. */
#include "keeper/link_watch.h"

#include "common/file.h"
#include "common/pack.h"

#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>

union one_descriptor {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
};

void link_watch_announce(int keeper_socket, int link)
{
    struct buffer block = {0};
    pack_bytes(&block, "", 0);
    union one_descriptor control = {.space = {0}};
    struct msghdr message = {.msg_iov = &(struct iovec){block.bytes, block.length},
                             .msg_iovlen = 1};
    int watch = link < 0 ? -1 : epoll_create1(EPOLL_CLOEXEC);
    if (watch >= 0 &&
        epoll_ctl(watch, EPOLL_CTL_ADD, link, &(struct epoll_event){.events = EPOLLRDHUP}) == 0) {
        control.header.cmsg_len = CMSG_LEN(sizeof watch);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(control.space + CMSG_LEN(0), &watch, sizeof watch);
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    if (sendmsg(keeper_socket, &message, MSG_NOSIGNAL) < 0)
        file_write_all(keeper_socket, block.bytes, block.length);
    file_close(&watch);
    buffer_clear(&block);
}

int link_watch_receive(int daemon_socket)
{
    char byte = 0;
    union one_descriptor control = {.space = {0}};
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    int watch = -1;
    if (recvmsg(daemon_socket, &message, MSG_PEEK | MSG_CMSG_CLOEXEC) > 0 &&
        control.header.cmsg_type == SCM_RIGHTS && control.header.cmsg_len == CMSG_LEN(sizeof watch))
        memcpy(&watch, control.space + CMSG_LEN(0), sizeof watch);
    return watch;
}
