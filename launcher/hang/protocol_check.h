/* Ends a job in which some ranks wait in a PMI barrier and others in a PMIx fence. Each of the two
 * needs every rank, so neither can finish. */
#pragma once

#include "launcher/hang/stack_rounds.h"

struct protocol_check;

/* It lives as long as the process. */
struct protocol_check *protocol_check_create(struct job *job, struct stack_rounds *rounds);
void protocol_check_joined(struct protocol_check *check, const struct message_joined *joined);
