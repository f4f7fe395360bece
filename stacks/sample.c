/* Passes a sample and its descriptor over a socket. Both ends are built together. */
#include "stacks/sample.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union descriptor_space {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

static size_t size_of(const struct sample *sample)
{
    return offsetof(struct sample, threads) + sample->thread_count * sizeof *sample->threads;
}

int sample_send(int socket, const struct sample *sample, int memory_fd)
{
    union descriptor_space space = {.bytes = {0}};
    const struct msghdr packet = {.msg_iov = &(struct iovec){(void *)sample, size_of(sample)},
                                  .msg_iovlen = 1,
                                  .msg_control = &space,
                                  .msg_controllen = sizeof space};
    space.header.cmsg_len = CMSG_LEN(sizeof memory_fd);
    space.header.cmsg_level = SOL_SOCKET;
    space.header.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&space.header), &memory_fd, sizeof memory_fd);
    return sendmsg(socket, &packet, MSG_NOSIGNAL) < 0 ? -1 : 0;
}

int sample_receive(int socket, struct sample *sample)
{
    union descriptor_space space = {.bytes = {0}};
    struct msghdr packet = {.msg_iov = &(struct iovec){sample, sizeof *sample},
                            .msg_iovlen = 1,
                            .msg_control = &space,
                            .msg_controllen = sizeof space};
    const ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &packet, 0));
    if (got <= 0 || (size_t)got != size_of(sample) || space.header.cmsg_type != SCM_RIGHTS)
        return -1;
    int memory_fd = -1;
    memcpy(&memory_fd, CMSG_DATA(&space.header), sizeof memory_fd);
    return memory_fd;
}
