/* The daemon's end of minirun-stacks. These calls block, so they are not for the loop. */
#pragma once

#include "common/capture.h"
#include "diagnose/diagnose_request.h"
#include "protocol/stack.h"

#define UNWINDER_NAME "minirun-stacks"

struct unwinder {
    int socket;
    char *path;
    struct list environment;
    struct capture capture;
    bool has_finished; /* with the ranks that are held */
    bool has_ended;
};

enum unwinder_news { UNWINDER_SILENT, UNWINDER_ANSWERED, UNWINDER_ENDED };

/* This one does not block. */
struct unwinder unwinder_prepare(void);
/* Returns why it cannot run, or NULL. It is killed when the calling thread ends. */
struct finding *unwinder_start(struct unwinder *unwinder, double deadline);
enum unwinder_news unwinder_read(struct unwinder *unwinder, double seconds, uint32_t *index,
                                 struct stack *answer);
void unwinder_end_input(const struct unwinder *unwinder);
/* Why it has not given every answer, or NULL if it has. */
struct finding *unwinder_explain(struct unwinder *unwinder);
struct finding *unwinder_too_slow(void);
void unwinder_clear(struct unwinder *unwinder);

/* Instead of unwinder_start, and without blocking: has it resolve the backtrace in the request's
 * stderr tail, of a process that began at that calendar time. */
bool unwinder_start_resolving(struct unwinder *unwinder, const struct diagnose_request *request,
                              double began);
/* Call when it has ended, or has not started. */
struct stack unwinder_finish_resolving(struct unwinder *unwinder, int wait_status);
