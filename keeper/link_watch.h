/* Lets the keeper see the launcher close a TCP or RDMA link, even if the daemon is stuck. */
#pragma once

/* The daemon's side: tells the keeper that the link is up. `link` is -1 if it is on stdio. */
void link_watch_announce(int keeper_socket, int link);
/* The keeper's side, when the socket is readable. Takes no bytes. Returns a descriptor that becomes
 * readable when the link ends, or -1 if the next block brings none. */
int link_watch_receive(int daemon_socket);
