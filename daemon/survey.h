/* The launcher's questions about the node itself: for --check, for --ship, and when the user asks
 * what a hung job is waiting for. */
#ifndef DAEMON_SURVEY_H
#define DAEMON_SURVEY_H

#include "daemon/daemon.h"

void survey_answer_facts(struct daemon *daemon, struct message *message);
void survey_answer_ping(struct daemon *daemon, struct message *message);
/* Would a program load here, as a rank? */
void survey_answer_inquiry(struct daemon *daemon, struct message *message);
void survey_answer_status(struct daemon *daemon, struct message *message);

#endif
