/* Constructing a PMIx group is a fence of its members, which gathers the data that they bring. */
#pragma once

#include "pmi/libpmix.h"
#include "pmi/worlds.h"
#include "protocol/wireup.h"

/* The label of the fence that constructs a group; its name follows. */
#define GROUP_LABEL "PMIx group "

/* Some groups have members that the caller does not name. */
bool groups_are_members_known(const pmix_info_t *directives, size_t count);
void groups_pack_data(const pmix_info_t *directives, size_t count, struct buffer *data);
void groups_give(pmix_status_t status, const struct wireup *fence, pmix_info_cbfunc_t give,
                 void *context);

/* A wide group has members on other nodes. `fence` is the answer that constructs it. */
void groups_note_if_wide(const struct server_worlds *worlds, const struct wireup *fence);
/* Was it wide? For libpmix's thread, which may not look at the worlds. */
bool groups_forget_if_wide(const char *name);
