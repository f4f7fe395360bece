/* What the user asked for, on the command line and through the environment. */
#ifndef LAUNCHER_OPTIONS_OPTIONS_H
#define LAUNCHER_OPTIONS_OPTIONS_H

#include "common/finding.h"
#include "launcher/plan/policy.h"
#include "transport/message.h"

enum mode { MODE_RUN, MODE_DRY_RUN, MODE_CHECK, MODE_HELP, MODE_VERSION };
enum launcher_choice { LAUNCHER_AUTO, LAUNCHER_SSH, LAUNCHER_TM, LAUNCHER_SLURM, LAUNCHER_LOCAL };
enum transport_choice { LINK_AUTO, LINK_RDMA, LINK_TCP, LINK_SSH };
enum pmi_choice { PMI_AUTO, PMI_PMIX, PMI_PMI1, PMI_NONE };
enum terminal_choice { TERMINAL_AUTO, TERMINAL_ALWAYS, TERMINAL_NEVER };
enum display { DISPLAY_ALLOCATION = 1 << 0, DISPLAY_MAP = 1 << 1, DISPLAY_BINDINGS = 1 << 2 };

/* One program, between colons. */
struct section {
    uint32_t count;          /* 0 if it was not given */
    struct list argv;        /* empty only with --check */
    struct list environment; /* NAME=VALUE, for this program alone */
    char *directory;         /* absolute */
    char *hosts;             /* these two are NULL unless the program has hosts of its own */
    char *host_file;
};

/* A string is NULL unless it was given. Times are in seconds. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): there is only one, ordered by topic */
struct options {
    enum mode mode;
    struct section *sections; /* at least one */
    size_t section_count;
    struct finding *warnings;

    /* Where ranks run */
    char *hosts;
    char *host_file;
    struct policy policy;
    uint32_t universe_size; /* 0: the number of slots */
    unsigned displays;      /* of enum display */

    /* The environment */
    bool forward_only_named;
    struct list exports;        /* NAME, NAME=VALUE or PREFIX*, in the order given */
    struct list daemon_exports; /* NAME or NAME=VALUE */
    char *prefix;

    /* Starting nodes */
    enum launcher_choice launcher;
    struct list ssh_command; /* the program, then the user's arguments for it; never empty */
    uint32_t ssh_window;     /* how many logins may be under way at once */
    bool reuse_ssh;
    char *node_install;
    char *tm_library;
    double start_timeout;

    /* Links */
    enum transport_choice transport;
    char *interfaces;
    uint32_t first_port; /* 0: any */
    uint32_t last_port;
    double node_timeout; /* 0: never */
    bool never_steer;

    /* Ranks */
    enum pmi_choice pmi;
    uint32_t stdin_rank; /* or START_NO_RANK */
    enum terminal_choice terminal;
    bool private_topology;
    bool debug_dlopen;
    bool keep_going;   /* a rank's failure does not stop the others */
    double time_limit; /* 0: none */

    /* Output. These are patterns, as label.h describes. */
    char *label;
    char *output_files[STREAM_COUNT];
    bool files_are_copies; /* the output goes to minirun's own streams as well */

    /* What minirun tells */
    char *report_json;
    bool trace;
    char *trace_file;

    struct list check_objects;
    bool ship;
    struct list ship_files;
};

/* Starts nothing and prints nothing. Even on failure, `report_json` is set if it was seen. */
int options_read(struct options *options, char *const *argv, const struct list *environment,
                 struct error *error);
void options_clear(struct options *options);

#endif
