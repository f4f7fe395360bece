/* The programs that a command line involves. What the user names is often a script, `env` or
 * some other wrapper, and the program that matters stands behind it. */
#ifndef DIAGNOSE_COMMAND_H
#define DIAGNOSE_COMMAND_H

#include "diagnose/trace.h"

enum { COMMAND_MOST_PROGRAMS = 5 };

struct command {
    /* The first is what the kernel loads: the program, or a script's interpreter. The rest are
     * only named, in the arguments or in a script, and need not have run. */
    struct trace programs[COMMAND_MOST_PROGRAMS];
    size_t count;
    struct list objects; /* the shared objects that it names */
    /* The likeliest opener of plug-ins: the last program, or failing that a stand-in. */
    const struct trace *host;
    struct trace stand_in;
};

/* Traces the programs, and lists them and their libraries in the verdict. */
void command_trace(struct command *command, const struct inquiry *inquiry, struct verdict *verdict);
/* The trace of the program whose argv[0] was `name`, or NULL if there is none such. */
const struct trace *command_program(struct command *command, const struct inquiry *inquiry,
                                    const char *name);
void command_clear(struct command *command);

#endif
