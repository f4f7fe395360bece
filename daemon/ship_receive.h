/* The receiving end of --ship: it stores files from the launch host in one private directory. */
#pragma once

#include "daemon/daemon.h"

void ship_receive_piece(struct daemon *daemon, struct message *message);
/* NULL without --ship. */
const char *ship_receive_directory(const struct local_world *local);
/* Says, once, that ranks run among the shipped files because their own directory is missing. */
void ship_receive_warn_of_missing(struct daemon *daemon, const char *directory);
