/* MPI_Comm_spawn: a rank asks for another world, which may need nodes that have not started. */
#ifndef LAUNCHER_WIREUP_DYNAMIC_H
#define LAUNCHER_WIREUP_DYNAMIC_H

#include "launcher/wireup/exchange.h"

void dynamic_spawn(struct asker asker, struct wireup *wireup);
/* Starts the worlds whose nodes are now ready. */
void dynamic_advance(struct job *job);

#endif
