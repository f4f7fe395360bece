/* What the end of a failed rank's stderr says about the reason. */
#pragma once

#include "common/finding.h"

/* "MPI_Recv failed: message truncated", if the last thing that the MPI library said was that an
 * error is fatal. Allocated, or NULL. */
char *last_words_fatal_error(const char *text);
/* Does the text say that the program called MPI_Abort, and no more after that? */
bool last_words_tell_of_abort_call(const char *text);

enum quote_part { QUOTE_BACKTRACE = 1 << 0, QUOTE_HELP_TEXTS = 1 << 1 };

/* Makes the last lines the finding's evidence, with the line that gives the reason even if more has
 * followed it. `parts` are those of enum quote_part that are not left out. */
void last_words_quote(struct finding *finding, const char *text, unsigned parts);
