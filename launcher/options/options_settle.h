/* The last step of reading the options. */
#ifndef LAUNCHER_OPTIONS_OPTIONS_SETTLE_H
#define LAUNCHER_OPTIONS_OPTIONS_SETTLE_H

#include "launcher/options/options_table.h"

/* Completes reading->options, and refuses contradictions. */
int options_settle(struct reading *reading);

#endif
