/* What the kernel knows about TCP connections on this host. */
#pragma once

#include "transport/address.h"

#include <sys/types.h>

/* Does another user own the other end of this connection within the host? False if the kernel
 * does not say. */
bool tcp_state_peer_is_other_user(int fd);

/* Has the other host left our packets unanswered for this long? Its kernel answers even for a
 * process that is stopped. False if there is no telling. */
bool tcp_state_host_is_silent(int fd, double seconds);
/* The same for the connection by which sshd started us. */
bool tcp_state_ssh_host_is_silent(double seconds);
/* Where the kernel allows it, makes it probe often enough for such a timeout. */
void tcp_state_probe_within(int fd, double seconds);
