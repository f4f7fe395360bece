/* The programs that a command line involves. What the user names is often a script, `env` or
 * some other wrapper, and the program that matters stands behind it. */
#ifndef DIAGNOSE_COMMAND_H
#define DIAGNOSE_COMMAND_H

#include "diagnose/load_map.h"

enum { COMMAND_MOST_PROGRAMS = 8 };

struct command {
    /* The first is what the kernel loads: the program, or a script's interpreter. The rest are
     * only named, in the arguments or in a script, and need not have run. */
    struct load_map programs[COMMAND_MOST_PROGRAMS];
    size_t count;
    struct list files;      /* every file that it names, programs and scripts included */
    bool may_change_path;   /* a wrapper may give the programs other loader variables */
    bool may_divert_errors; /* or send their stderr elsewhere */
    /* The likeliest opener of plug-ins, or failing any a stand-in. */
    const struct load_map *host;
    struct load_map stand_in;
};

/* Maps the programs, and lists them and their libraries in the verdict. Directories that a
 * wrapper puts on LD_LIBRARY_PATH are added to the inquiry's. */
void command_follow(struct command *command, struct inquiry *inquiry, struct verdict *verdict);
/* The map of the program whose argv[0] was `name`, or NULL if there is none such. */
const struct load_map *command_program(struct command *command, const struct inquiry *inquiry,
                                       const char *name);
void command_clear(struct command *command);

#endif
