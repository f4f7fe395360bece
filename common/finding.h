/* One thing that went wrong, in the form in which it travels from a node to the report. */
#ifndef COMMON_FINDING_H
#define COMMON_FINDING_H

#include "common/pack.h"

struct finding {
    char *stage;         /* what was being done: "ssh", "daemon", "program", "run", ... */
    char *kind;          /* the cause as a fixed word, such as "library-not-found" */
    char *subject;       /* the thing at fault, such as "libimf.so"; may be empty */
    char *message;       /* one line */
    struct list details; /* label, text, label, text, ... */
    char *evidence;      /* the system's own words; may be empty */
    int status;          /* the exit status that it calls for; 0 for a mere warning */
    struct finding *next;
};

/* The status starts as STATUS_OWN_FAILURE. */
struct finding *finding_create(const char *stage, const char *kind, const char *subject,
                               const char *format, ...) PRINTF_LIKE(4)
    __attribute__((returns_nonnull));
/* Sets the status to 0 and returns the finding. */
struct finding *finding_as_warning(struct finding *finding);
void finding_detail(struct finding *finding, const char *label, const char *format, ...)
    PRINTF_LIKE(3);
/* Keeps the last few distinct lines of `text` as the evidence. */
void finding_quote(struct finding *finding, const char *text);
/* Is it a program, library or symbol that would not load? */
bool finding_is_load_failure(const struct finding *finding);

/* The rest work on a chain linked by `next`; NULL is the empty chain. */
void finding_append(struct finding **chain, struct finding *more);
void finding_pack(struct buffer *out, const struct finding *chain);
struct finding *finding_unpack(struct unpack *in);
struct finding *finding_copy(const struct finding *chain);
void finding_destroy(struct finding *chain);

#endif
