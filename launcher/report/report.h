/* Everything that went wrong in a job, or is worth a warning, in the order in which it became
 * known. */
#pragma once

#include "launcher/report/stack_set.h"
#include "protocol/message.h"

enum { REPORT_NO_RANK = -1 };

/* How far an account of a failure can be trusted. blame_revise has the rule. */
enum account { ACCOUNT_GUESS, ACCOUNT_STARTER, ACCOUNT_CERTAIN };

/* One failure or warning, with its node and rank. */
struct report_entry {
    struct finding *findings;
    enum account account;
    const char *node; /* NULL if it concerns the whole job */
    int64_t rank;
    uint32_t world;
    double at;          /* when it became known */
    bool was_in_mpi;    /* the rank was between MPI_Init and MPI_Finalize */
    bool may_be_effect; /* and the job had already been doomed */
    bool links_mpi;     /* its program names an MPI library */
    enum origin origin;
    bool is_fatal_error; /* that the MPI library has found */
    struct stack stack;  /* where the rank failed, if that is known */
    bool is_urgent;      /* a failure that is to be told while the job runs on */
    bool is_closed;      /* these three are for blame_close */
    int closing_status;
    const char *consequence;
    bool told;
};

/* A zeroed struct is an empty report. */
struct report {
    struct report_entry **entries;
    size_t count;
    struct stack_set stacks; /* the latest that were taken */
    bool stacks_are_told;
};

/* Takes over the findings. The entry lives as long as the report. */
struct report_entry *report_add(struct report *report, const char *node, struct finding *findings);
/* Takes over the stack, and leaves it zeroed. Its frames become a detail of the failure. */
void report_set_stack(struct report_entry *entry, struct stack *stack);
void report_clear(struct report *report);
/* Allocated; NULL for a detail that is not shown. */
char *report_label(enum detail_key key);

/* Equal findings become one paragraph, however many nodes and ranks they come from. */
struct paragraph {
    const struct finding *finding;
    const char *witness; /* the node whose evidence it is */
    struct list nodes;
    uint32_t *ranks;
    size_t rank_count;
    uint32_t world;
    size_t stack_count; /* a rank whose stack is not known joins those that failed alike */
    int64_t first_with_stack;
    size_t next_alike; /* the paragraph that differs only in its stack; or 0 */
};

struct paragraphs {
    struct paragraph *each;
    size_t count;
};

enum report_part {
    REPORT_FAILURES = 1 << 0,
    REPORT_WARNINGS = 1 << 1,
    REPORT_AFTERMATH = 1 << 2, /* failures that only followed from the cause */
    REPORT_ONLY_UNTOLD = 1 << 3,
    REPORT_ONLY_URGENT = 1 << 4,
    REPORT_ONLY_APART =
        1 << 5, /* not the warnings that came with a failure, and are told with it */
};

struct paragraphs report_group(const struct report *report, unsigned parts);
void report_clear_paragraphs(struct paragraphs *paragraphs);
