/* The programs that a command line involves. The user often names a script, `env` or another
 * wrapper, which then runs the real program. */
#pragma once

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
    /* The program most likely to open plug-ins. If none was found, this points to `placeholder`,
     * the map of /bin/sh. */
    const struct load_map *main_program;
    struct load_map placeholder;
};

/* Makes a load map of each program, and lists the programs and their libraries in the diagnosis,
 * with a warning for MPI libraries that do not fit.
 * Directories that a wrapper puts on LD_LIBRARY_PATH are added to the request's environment. */
void command_follow(struct command *command, struct diagnose_request *request,
                    struct diagnosis *diagnosis);
/* The map of the program whose argv[0] was `name`, or NULL. */
const struct load_map *command_program(struct command *command,
                                       const struct diagnose_request *request, const char *name);
void command_clear(struct command *command);
