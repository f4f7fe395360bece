/* --good-hosts: writes a host file of the nodes that a check has found good. */
#pragma once

#include "launcher/check/node_check.h"

/* Is stdout to hold the host file, and so nothing else? */
bool good_hosts_takes_stdout(const struct options *options);
/* Notes a failure if the file cannot be written. */
void good_hosts_write(struct job *job, const struct node_check *checks);
