/* Puts a rank's failure into words, from how it ended, what it said and what an inquiry found. */
#ifndef DAEMON_OBITUARY_H
#define DAEMON_OBITUARY_H

#include "daemon/daemon.h"

/* The end of its stderr, as a string. Allocated. */
char *obituary_last_words(const struct rank *rank);
/* `found` is what the inquiry found, if anything. */
struct finding *obituary_write(const struct rank *rank, const struct finding *found,
                               bool inquiry_hung);

#endif
