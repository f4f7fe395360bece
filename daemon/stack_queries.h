/* Answers the launcher's requests for the ranks' stacks. */
#pragma once

#include "daemon/daemon.h"

void stack_queries_answer(struct daemon *daemon, struct message *message);
