/* The job's name service, behind MPI_Publish_name and MPI_Lookup_name. Open MPI also uses it to
 * connect and accept. */
#pragma once

#include "protocol/wireup.h"

/* Who waits for the answer to a wire-up request. */
struct requester {
    uint32_t node;
    uint32_t question;
};

struct names;

/* Takes over the answer. */
typedef void names_answer(void *context, struct requester requester, struct wireup answer);

struct names *names_create(names_answer *answer, void *context);
void names_destroy(struct names *names);

void names_publish(struct names *names, struct requester requester, const struct wireup *request);
void names_look_up(struct names *names, struct requester requester, const struct wireup *request);
void names_unpublish(struct names *names, struct requester requester, const struct wireup *request);
