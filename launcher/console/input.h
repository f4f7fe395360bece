/* Passes the launcher's stdin on to one rank. */
#ifndef LAUNCHER_CONSOLE_INPUT_H
#define LAUNCHER_CONSOLE_INPUT_H

#include "launcher/roster.h"

/* The rank that gets it, or START_NO_RANK. */
uint32_t input_rank(const struct options *options);
/* Can a rank on the launch host have the descriptor itself? Then only what it reads is consumed. */
bool input_can_be_inherited(const struct options *options);
void input_start(struct job *job);
void input_receive_credit(struct node *node, struct message *message);

#endif
