/* One failure or warning, in the form in which it travels from a node to the report. */
#pragma once

#include "common/finding_kind.h"
#include "common/pack.h"

struct detail {
    enum detail_key key;
    char *text;
};

struct finding {
    enum stage stage;
    enum finding_kind kind;
    char *subject; /* the thing at fault, such as "libimf.so"; may be empty */
    char *message; /* one line */
    struct detail *details;
    size_t detail_count;
    char *evidence; /* the system's own message; may be empty */
    int status;     /* the exit status that it calls for; 0 for a warning */
    struct finding *next;
};

/* The status starts as STATUS_OWN_FAILURE. */
struct finding *finding_create(enum stage stage, enum finding_kind kind, const char *subject,
                               const char *format, ...) PRINTF_LIKE(4)
    __attribute__((returns_nonnull));
/* Sets the status to 0 and returns the finding. */
struct finding *finding_as_warning(struct finding *finding);
void finding_detail(struct finding *finding, enum detail_key key, const char *format, ...)
    PRINTF_LIKE(3);
/* The first detail with that key, or NULL. */
struct detail *finding_find_detail(const struct finding *finding, enum detail_key key);
/* Keeps the last few distinct lines of `text` as the evidence. */
void finding_quote(struct finding *finding, const char *text);
/* A copy of this finding alone. */
struct finding *finding_copy_one(const struct finding *finding);

/* The rest work on a chain linked by `next`; NULL is the empty chain. */

/* The first that is not a warning, or NULL. */
const struct finding *finding_first_failure(const struct finding *chain);
void finding_append(struct finding **chain, struct finding *more);
void finding_pack(struct buffer *out, const struct finding *chain);
struct finding *finding_unpack(struct unpack *in);
struct finding *finding_copy(const struct finding *chain);
void finding_destroy(struct finding *chain);
/* Says that this signal has ended the job. */
struct finding *finding_of_interrupt(int signal_number);
