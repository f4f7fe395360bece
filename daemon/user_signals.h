/* Signals such as SIGUSR1, which each rank is to get once, however a batch system sends them. */
#pragma once

#include "daemon/daemon.h"

/* Call it before any thread starts. */
void user_signals_watch(struct daemon *daemon);
/* The launcher has passed on a signal. Returns false if it is for the caller to deliver. */
bool user_signals_take(int number);
/* Like ranks_stop(), but a SIGHUP or SIGINT that also comes through the keeper is sent once. */
void user_signals_stop(struct daemon *daemon, int number);
