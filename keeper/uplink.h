/* The keeper's conversation with the launcher: it reads the bootstrap, and reports findings. */
#pragma once

#include "protocol/bootstrap.h"

/* Greets the launcher and reads the bootstrap. On failure it has said why on stderr. */
int uplink_read_bootstrap(struct bootstrap *bootstrap, bool in_environment);
/* Reads a counted block from the launcher, however long that is paused. */
int uplink_read_block(size_t limit, struct buffer *out);
void uplink_report(const struct bootstrap *bootstrap, const struct finding *findings);
/* Adds a line to --trace, if that is on and our stderr leads to the launcher. */
void uplink_trace(const struct bootstrap *bootstrap, const char *format, ...) PRINTF_LIKE(2);
