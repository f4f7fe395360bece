/* Lets another thread have a function called from the loop. Calls keep their order. */
#ifndef COMMON_MAILBOX_H
#define COMMON_MAILBOX_H

#include "common/loop.h"

/* Call this from the loop's thread before any other thread posts. It may be called again. */
void mailbox_open(void);
void mailbox_post(loop_callback *callback, void *context);

#endif
