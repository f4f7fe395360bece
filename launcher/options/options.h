/* What the user asked for, on the command line and through the environment. */
#pragma once

#include "common/finding.h"
#include "launcher/options/policy.h"
#include "protocol/message.h"

enum { DEFAULT_FANOUT = 8 };

enum mode { MODE_RUN, MODE_DRY_RUN, MODE_CHECK, MODE_HELP, MODE_VERSION };
enum launcher_choice {
    LAUNCHER_AUTO,
    LAUNCHER_SSH,
    LAUNCHER_TM,
    LAUNCHER_SLURM,
    LAUNCHER_LOCAL,
    LAUNCHER_SGE,
    LAUNCHER_LSF
};
enum transport_choice { LINK_AUTO, LINK_RDMA, LINK_TCP, LINK_SSH };
enum pmi_choice { PMI_AUTO, PMI_PMIX, PMI_PMI1, PMI_NONE };
enum terminal_choice { TERMINAL_AUTO, TERMINAL_ALWAYS, TERMINAL_NEVER };
enum stacks_choice { STACKS_AUTO, STACKS_ALWAYS, STACKS_NEVER };
enum x11_choice { X11_IF_ASKED, X11_ON, X11_OFF };
enum wire { WIRE_PMI = 1 << 0, WIRE_LINK = 1 << 1 };
enum display { DISPLAY_ALLOCATION = 1 << 0, DISPLAY_MAP = 1 << 1, DISPLAY_BINDINGS = 1 << 2 };

/* One program, between colons. */
struct app_options {
    uint32_t count;          /* 0 if it was not given */
    struct list argv;        /* empty only with --check */
    struct list environment; /* NAME=VALUE, for this program alone */
    char *directory;         /* absolute */
    char *path;              /* of -path; it is in the environment too */
    char *hosts;             /* these two are NULL unless the program has hosts of its own */
    char *host_file;
    char *process_set; /* or NULL */
};

/* A string is NULL unless it was given. Times are in seconds. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): there is only one, ordered by topic */
struct options {
    enum mode mode;
    struct app_options *apps; /* at least one */
    size_t app_count;
    struct finding *warnings;

    /* Where ranks run */
    char *hosts;
    char *host_file;
    char *excluded_hosts;
    bool skips_bad_nodes;
    uint32_t fewest_nodes;  /* 0 if it was not given */
    uint32_t gpus_per_rank; /* the same */
    struct policy policy;
    uint32_t universe_size; /* 0: the number of slots */
    unsigned displays;      /* of enum display */

    /* The environment */
    bool forward_only_named;
    struct list exports;        /* NAME, NAME=VALUE or PREFIX*, in the order given */
    struct list daemon_exports; /* NAME or NAME=VALUE */
    struct list
        file_parameters; /* what the ranks find in the user's files, as OMPI_MCA_KEY=VALUE */
    char *prefix;

    /* Starting nodes */
    enum launcher_choice launcher;
    struct list ssh_command; /* the program, then the user's arguments for it; never empty */
    bool names_agent;        /* the user has named that program */
    uint32_t ssh_window;     /* how many logins may be under way at once */
    bool reuse_ssh;
    bool wait_for_hosts;
    enum x11_choice x11;
    char *node_install;
    char *tm_library;
    double start_timeout;

    /* Links */
    enum transport_choice transport;
    char *interfaces;
    char *mpi_interface;
    uint32_t first_port; /* 0: any */
    uint32_t last_port;
    double node_timeout; /* 0: never */
    bool never_steer;
    uint32_t fanout; /* 0: no relays */

    /* Ranks */
    enum pmi_choice pmi;
    uint32_t stdin_rank; /* or START_NO_RANK */
    uint32_t pty_rank;   /* the same */
    enum terminal_choice terminal;
    bool private_topology;
    bool starts_quickly;
    bool debug_dlopen;
    bool keep_going;       /* a rank's failure does not stop the others */
    bool signals_deaths;   /* and they are told of it, as by Hydra */
    bool survives_deaths;  /* --with-ft */
    double time_limit;     /* 0: none */
    double output_timeout; /* 0: none */
    double kill_after;     /* from SIGTERM to SIGKILL */
    enum stacks_choice stacks;

    /* Output. These are patterns, as label.h describes. */
    char *label;
    char *output_files[STREAM_COUNT];
    bool folds_output;
    bool files_are_copies; /* the output goes to minirun's own streams as well */

    /* Reports and checks */
    char *report_json;
    bool reports_usage;
    char *good_hosts_file;
    bool trace;
    char *trace_file;
    unsigned traced_wires; /* of enum wire */
    uint32_t traced_rank;  /* START_NO_RANK for all */

    struct list check_objects;
    bool ship;
    struct list ship_files;
};

/* Starts nothing and prints nothing. Even on failure, `report_json` is set if it was seen. */
int options_read(struct options *options, char *const *argv, const struct list *environment,
                 struct error *error);
void options_clear(struct options *options);

/* What -x does. `wanted` is NAME=VALUE, NAME or PREFIX*; the last two are copied from
 * `environment`. Returns a warning if nothing there matches, and otherwise NULL. */
struct finding *options_export(struct list *variables, const char *wanted,
                               const struct list *environment);
