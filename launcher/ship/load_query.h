/* Asks a node whether a program would load there, before any world exists. */
#pragma once

#include "launcher/state/node.h"

/* With no program in `app`, the question concerns only the objects. */
void load_query_ask(struct node *node, enum diagnose_purpose purpose, const struct app_options *app,
                    const struct list *objects, link_answered *answered, void *context);
/* A request that ran out of time gives an empty diagnosis, which is no fault of the link. */
struct diagnosis load_query_read_answer(struct unpack *answer);
/* Asks the launch host which libraries a program and the objects load, and waits for the answer. */
struct diagnosis load_query_libraries_here(const struct job *job, const struct app_options *app,
                                           const struct list *objects);
