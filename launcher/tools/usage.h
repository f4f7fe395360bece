/* --usage: the CPU time and peak memory of each rank. Without that option the record is NULL, which
 * every function accepts. */
#pragma once

#include <jansson.h>

#include "protocol/message.h"

struct usage;

struct usage *usage_create(void);
void usage_destroy(struct usage *usage);
/* Worlds come in order. */
void usage_add_world(struct usage *usage, const struct world *world);
void usage_note_end(struct usage *usage, const struct world *world,
                    const struct message_exited *exited);

/* Allocated; empty if no rank has run. */
char *usage_describe(const struct usage *usage);
json_t *usage_describe_as_json(const struct usage *usage);
