/* The one table of options, and the state that its handlers work on. */
#ifndef LAUNCHER_OPTIONS_OPTIONS_TABLE_H
#define LAUNCHER_OPTIONS_OPTIONS_TABLE_H

#include "launcher/options/options.h"

enum forwarding_choice { FORWARD_UNSAID, FORWARD_ALL, FORWARD_NAMED };

/* What is known while the options are being read. Handlers find their fields here by offset. */
struct reading {
    struct options options;
    struct section section; /* the one being read */
    const struct list *environment;
    struct error *error;
    bool from_environment;     /* a variable is being read, not an argument */
    bool per_node_is_fallback; /* these two came from variables */
    bool mapping_is_fallback;

    /* These become part of the options at the end of a section or of everything. */
    enum forwarding_choice job_forwarding;
    enum forwarding_choice section_forwarding;
    bool chosen_by_a_section[FORWARD_NAMED + 1];
    struct list common_environment; /* for every section of an app file */
    char *common_directory;
    char *app_file;
    bool in_app_file;
    char *ssh_program;
    char *ssh_arguments;
    bool time_stamps;
    bool needs_check;
    unsigned batch_system; /* as -rmk names it; it is found without that */

    /* For each option, its value in an earlier section. */
    struct earlier {
        char *value;
        size_t section;
    } * earlier;
};

enum option_flag {
    OPTION_COMMON = 1 << 0,      /* --help leads with it */
    OPTION_PER_PROGRAM = 1 << 1, /* it may differ between sections */
    OPTION_PAIR = 1 << 2,        /* its value is NAME=VALUE, or those two as separate arguments */
    OPTION_REPEATS = 1 << 3,
};

struct option;
typedef int option_handler(struct reading *reading, const struct option *option, const char *value);

/* A row with nothing but `help` is a heading. */
struct option {
    const char *names;     /* separated by spaces; any of them may be typed with one dash or two */
    const char *value;     /* what to call its value; NULL for a switch */
    const char *variables; /* separated by spaces; the first that is set counts */
    const char *help;
    option_handler *take;
    size_t field;       /* an offset into struct reading */
    const char *detail; /* a switch's value, or whatever else the handler needs */
    unsigned choice;    /* what a switch stores in an enum */
    unsigned flags;
};

extern const struct option options_table[];
extern const size_t options_table_size;

/* `name` is without its dashes. These return NULL if there is none. */
const struct option *options_find(const char *name);
const struct option *options_find_variable(const char *variable);
/* Is `word` among the space-separated `words`, leaving their dashes aside? */
bool options_is_among(const char *words, const char *word);

#endif
