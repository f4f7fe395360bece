/* Will the hard limit on open files do? It is asked beforehand, because libpmix stops accepting
 * clients without a word when it runs out. */
#ifndef DAEMON_DESCRIPTORS_H
#define DAEMON_DESCRIPTORS_H

#include "daemon/daemon.h"

/* What the daemon holds for each rank. */
enum descriptor_use {
    DESCRIPTORS_PLAIN = 3,     /* two pipes and a PMI socket */
    DESCRIPTORS_WITH_PMIX = 4, /* and libpmix's connection */
    DESCRIPTORS_WITH_GATE = 6, /* and both ends of the gate's relay */
};

/* Makes room for all ranks that have not ended. Returns NULL, or why it cannot. */
struct finding *descriptors_reserve(const struct daemon *daemon, enum descriptor_use use);

#endif
