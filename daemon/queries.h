/* The launcher's questions about the node itself: for --check, for --ship, and when the user asks
 * what a hung job is waiting for. */
#pragma once

#include "daemon/daemon.h"

void queries_answer_facts(struct daemon *daemon, struct message *message);
void queries_answer_ping(struct daemon *daemon, struct message *message);
/* Would a program load here, as a rank? */
void queries_answer_diagnose(struct daemon *daemon, struct message *message);
void queries_answer_status(struct daemon *daemon, struct message *message);

/* False while a question about a program is still being examined. */
bool queries_are_answered(void);
