/* Asks every node for its ranks' stacks. A process has one tracer at most, so rounds take turns. */
#pragma once

#include "launcher/state/job.h"

struct stack_rounds;

/* It may take over the set, by leaving it zeroed. */
typedef void stack_round_done(void *context, struct stack_set *stacks);

/* It lives as long as the process. */
struct stack_rounds *stack_rounds_create(struct job *job);
/* Calls back within STACKS_ANSWER_TIMEOUT of the round's turn. A rank whose node does not answer
 * has a stack that says so. */
void stack_rounds_ask(struct stack_rounds *rounds, enum stack_request request,
                      stack_round_done *done, void *context);
