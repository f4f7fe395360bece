/* The job's name service, behind MPI_Publish_name and MPI_Lookup_name. Open MPI also uses it to
 * connect and accept. */
#ifndef LAUNCHER_WIREUP_NAMES_H
#define LAUNCHER_WIREUP_NAMES_H

#include "launcher/wireup/exchange.h"

void names_publish(struct asker asker, struct wireup *request);
void names_look_up(struct asker asker, struct wireup *request);
void names_unpublish(struct asker asker, struct wireup *request);

#endif
