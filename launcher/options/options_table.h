/* The one table of options, and the state that its handlers work on. */
#pragma once

#include "launcher/options/options.h"

enum forwarding_choice { FORWARD_UNSET, FORWARD_ALL, FORWARD_NAMED };

/* What is known while the options are being read. Handlers find their fields here by offset. */
struct parser {
    struct options options;
    struct app_options app; /* the one being read */
    const struct list *environment;
    struct error *error;
    bool from_environment;     /* a variable is being read, not an argument */
    bool per_node_is_fallback; /* these two came from variables */
    bool mapping_is_fallback;

    /* These become part of the options at the end of an app, or of the command line. */
    enum forwarding_choice job_forwarding;
    enum forwarding_choice app_forwarding;
    bool chosen_by_an_app[FORWARD_NAMED + 1];
    struct list common_environment; /* for every app of an app file */
    char *common_directory;
    char *common_path;
    char *app_file;
    bool in_app_file;
    char *ssh_program;
    char *ssh_arguments;
    struct list parameters; /* of --mca, as KEY=VALUE */
    char *tune_files;       /* separated by commas, the strongest first */
    bool time_stamps;
    bool needs_check;
    unsigned batch_system; /* as -rmk names it; it is found without that */

    bool *given; /* for each offset into this struct: has an option with that field been read? */

    /* For each option, its value for an earlier app. */
    struct earlier {
        char *value;
        size_t app_index;
    } * earlier;
};

enum option_flag {
    OPTION_COMMON = 1 << 0,      /* --help lists it first */
    OPTION_PER_PROGRAM = 1 << 1, /* it may differ between apps */
    OPTION_PAIR = 1 << 2,        /* its value is NAME=VALUE, or those two as separate arguments */
    OPTION_REPEATS = 1 << 3,
};

struct option_spec;
typedef int option_handler(struct parser *parser, const struct option_spec *option,
                           const char *value);

/* A row with nothing but `help` is a heading. */
struct option_spec {
    const char *names;     /* separated by spaces; any of them may be typed with one dash or two */
    const char *value;     /* what to call its value; NULL for a switch */
    const char *variables; /* separated by spaces; the first that is set counts */
    const char *help;
    option_handler *take;
    size_t field;       /* an offset into struct parser */
    const char *detail; /* a switch's value, or whatever else the handler needs */
    unsigned choice;    /* what a switch stores in an enum */
    unsigned flags;
};

extern const struct option_spec options_table[];
extern const size_t options_table_size;

/* `name` is without its dashes. These return NULL if there is none. */
const struct option_spec *options_find(const char *name);
const struct option_spec *options_find_variable(const char *variable);
/* By one of Open MPI's parameters: KEY or KEY=VALUE. */
const struct option_spec *options_find_parameter(const char *parameter);
/* Is `word` among the space-separated `words`, leaving their dashes aside? */
bool options_is_among(const char *words, const char *word);
