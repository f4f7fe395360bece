/* --fold: keeps the ranks' output until the job is over, and then gives equal outputs once. */
#pragma once

#include "launcher/console/spool.h"
#include "protocol/message.h"

struct fold;

struct fold_printer {
    void (*heading)(void *context, enum stream stream, const char *line);
    spool_reader *piece; /* of the output under the last heading */
    void *context;
};

struct fold *fold_create(void);
/* Worlds come in order. */
void fold_add_world(struct fold *fold, const struct world *world);
/* Both return NULL, or why output is lost. That is told once, and later output is dropped. */
struct finding *fold_keep(struct fold *fold, const struct world *world,
                          const struct message_output *output);
struct finding *fold_print(struct fold *fold, enum stream stream,
                           const struct fold_printer *printer);
