/* For --usage: adds up what each rank's processes have used. */
#pragma once

#include "daemon/daemon.h"

/* Call before any rank starts. */
void usage_watch(struct daemon *daemon);
