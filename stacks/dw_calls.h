/* The calls that are on a stack, and which of them are worth telling. */
#pragma once

#include "stacks/dw_object.h"

struct call_site {
    uint64_t address;         /* in a caller, of the call instruction's last byte */
    struct object *object;    /* NULL if the code is in no file that we know */
    uint64_t distance;        /* from the object's start */
    const struct frame *told; /* if there is no object: what a printed backtrace tells, or NULL */
    bool is_recursive;
};

/* Innermost first. */
struct calls {
    char *mpi_call;
    struct call_site *sites;
    size_t count;
    bool is_cut; /* there were more */
};

/* A recursion is kept once, however deep it goes. */
void calls_add(struct calls *calls, struct call_site site);
/* Drops the first `count`. */
void calls_drop(struct calls *calls, size_t count);
/* Has its object's file a name that matches one of the patterns? */
bool calls_site_is_in(const struct call_site *site, const char *patterns);

/* Where the call at `site` leads; it need have no object. */
typedef struct call_site calls_callee_finder(void *context, const struct call_site *site);
/* Leaves out the calls before main, and those inside the MPI library. After a crash, also the inner
 * workings of the language's runtime. `find_callee` may be NULL. */
void calls_trim(struct calls *calls, bool has_crashed, calls_callee_finder *find_callee,
                void *context);
struct stack calls_describe(const struct calls *calls, bool with_lines);
void calls_clear(struct calls *calls);
