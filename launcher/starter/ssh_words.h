/* Reads the cause of a failed login from what ssh and the login shell said. */
#ifndef LAUNCHER_STARTER_SSH_WORDS_H
#define LAUNCHER_STARTER_SSH_WORDS_H

#include "launcher/node.h"

struct finding *ssh_words_explain(const struct node *node, int wait_status);

#endif
