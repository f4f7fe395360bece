/* Every option: its spellings, its variables, its line in --help and what takes its value. */
#include "launcher/options/options_table.h"

#include "common/memory.h"
#include "launcher/options/options_take.h"

#include <string.h>

#define AT(member) .field = offsetof(struct reading, member)
#define IN(member) AT(options.member)

/* clang-format off */
const struct option options_table[] = {
    {.help = "Programs"},
    {"-n -np -c", "N", NULL, "start N ranks (default: one for each slot)",
     take_count, AT(section.count), .flags = OPTION_COMMON | OPTION_PER_PROGRAM},
    {"--wdir -wd", "DIR", NULL, "run this program in DIR",
     take_text, AT(section.directory), .flags = OPTION_PER_PROGRAM},
    {"-gwdir", "DIR", "MINIRUN_WDIR", "run every program in DIR", take_text, AT(common_directory)},
    {"--app -configfile", "FILE", NULL, "read the programs from FILE, one on each line",
     take_text, AT(app_file)},
    {"--timeout", "SECONDS", "MINIRUN_TIMEOUT MPIEXEC_TIMEOUT I_MPI_JOB_TIMEOUT",
     "end the job after this long, with status 124",
     take_seconds, IN(time_limit), "0 (never)", .flags = OPTION_COMMON},
    {"--keep-going -disable-auto-cleanup", NULL, "MINIRUN_KEEP_GOING",
     "let the other ranks run on when one fails", take_flag, IN(keep_going)},
    {"--pmi", "auto|pmix|pmi1|none", "MINIRUN_PMI", "offer only one MPI family's protocol and variables",
     take_choice, IN(pmi), "auto pmix pmi1/pmi2 none"},
    {"-usize", "N", "MINIRUN_USIZE MPIEXEC_UNIVERSE_SIZE", "set MPI_UNIVERSE_SIZE (default: the slots)",
     take_universe, IN(universe_size)},
    {"--allow-run-as-root", NULL, NULL, "no effect: root may always run", take_nothing, .field = 0},
    {"-q --quiet", NULL, NULL, "no effect: a good run prints nothing", take_nothing, .field = 0},

    {.help = "Hosts"},
    {"-H --host", "LIST", NULL, "run on these hosts, as in n1:4,n[2-5]",
     take_hosts, AT(section.hosts), .flags = OPTION_COMMON | OPTION_PER_PROGRAM},
    {"-hosts -hostlist", "LIST", "MINIRUN_HOSTS", "--host, for every program", take_text, IN(hosts)},
    {"-f --hostfile -machinefile", "FILE", NULL, "read the hosts from FILE, in any launcher's format",
     take_text, AT(section.host_file), .flags = OPTION_COMMON | OPTION_PER_PROGRAM},
    {"--default-hostfile", "FILE",
     "MINIRUN_HOSTFILE OMPI_MCA_orte_default_hostfile PRTE_MCA_prte_default_hostfile "
     "HYDRA_HOST_FILE I_MPI_HYDRA_HOST_FILE",
     "the host file, unless another is given", take_text, IN(host_file)},
    {"--default-slots", "N", "MINIRUN_DEFAULT_SLOTS OMPI_MCA_orte_set_default_slots",
     "the slots of a host without a count", take_count, IN(policy.default_slots)},
    {"-rmk", "pbs|slurm|sge|lsf", NULL, "no effect: an allocation is always used",
     take_choice, AT(batch_system), "pbs slurm sge lsf"},

    {.help = "Placement and binding"},
    {"-ppn -N -npernode -perhost", "N", "MINIRUN_PPN I_MPI_PERHOST", "put N ranks on each node",
     take_per_node, IN(policy.per_node), .flags = OPTION_COMMON},
    {"--map-by", "HOW",
     "MINIRUN_MAP_BY OMPI_MCA_rmaps_base_mapping_policy PRTE_MCA_rmaps_default_mapping_policy",
     "slot, node, an OBJECT or ppr:N:OBJECT; then :PE=N, :SPAN",
     take_map_by, .flags = OPTION_COMMON},
    {"--bind-to --cpu-bind", "WHAT",
     "MINIRUN_BIND_TO OMPI_MCA_hwloc_base_binding_policy PRTE_MCA_hwloc_default_binding_policy",
     "none (default), hwthread, core, l3cache, numa or package",
     take_bind_to, .flags = OPTION_COMMON},
    {"--rank-by", "HOW", "MINIRUN_RANK_BY", "number the ranks by slot, node, fill or span",
     take_rank_by, .field = 0},
    {"-rf --rankfile", "FILE", "MINIRUN_RANKFILE", "take each rank's host and cores from FILE",
     take_text, IN(policy.rank_file)},
    {"--cpus-per-rank --cpus-per-proc", "N", "MINIRUN_CPUS_PER_RANK", "bind each rank to N cores, like :PE=N",
     take_count, IN(policy.width)},
    {"-d --depth", "N", "MINIRUN_DEPTH", "bind each rank to N CPUs, in the system's order",
     take_count, IN(policy.depth)},
    {"--use-hwthread-cpus", NULL, "MINIRUN_USE_HWTHREAD_CPUS", "count hardware threads, not cores",
     take_flag, IN(policy.threads_are_cpus)},
    {"--oversubscribe", NULL, "MINIRUN_OVERSUBSCRIBE OMPI_MCA_rmaps_base_oversubscribe",
     "do not warn of more ranks than slots or CPUs",
     take_choice, IN(policy.crowding), .choice = CROWDING_ALLOWED},
    {"--nooversubscribe", NULL, NULL, "refuse more ranks than slots or CPUs",
     take_choice, IN(policy.crowding), .choice = CROWDING_REFUSED},
    {"--pernode", NULL, NULL, "-ppn 1", take_per_node, IN(policy.per_node), "1"},
    {"--npersocket", "N", NULL, "--map-by ppr:N:package", take_ranks_per_package, .field = 0},
    {"--bynode -rr", NULL, NULL, "--map-by node", take_map_by, .detail = "node"},
    {"--byslot", NULL, NULL, "--map-by slot", take_map_by, .detail = "slot"},
    {"--bind-to-core", NULL, NULL, "--bind-to core", take_bind_to, .detail = "core"},
    {"--bind-to-socket", NULL, NULL, "--bind-to package", take_bind_to, .detail = "package"},

    {.help = "Environment"},
    {"-x", "NAME[=VALUE]", NULL, "set or forward a variable; PREFIX* forwards many",
     take_export, IN(exports), .flags = OPTION_COMMON | OPTION_REPEATS},
    {"-genv", "NAME VALUE", NULL, "set a variable for every program",
     take_variable, IN(exports), .flags = OPTION_PAIR | OPTION_REPEATS},
    {"-env", "NAME VALUE", NULL, "set a variable for this program",
     take_section_variable, .flags = OPTION_PAIR | OPTION_REPEATS},
    {"-genvall", NULL, NULL, "forward the whole environment (default)",
     take_choice, AT(job_forwarding), .choice = FORWARD_ALL},
    {"-genvnone", NULL, NULL, "forward only the variables that are named",
     take_choice, AT(job_forwarding), .choice = FORWARD_NAMED},
    {"-genvlist", "NAMES", NULL, "forward only these, separated by commas",
     take_job_names, IN(exports), .flags = OPTION_REPEATS},
    {"-envall", NULL, NULL, "-genvall, if every program agrees",
     take_choice, AT(section_forwarding), .choice = FORWARD_ALL},
    {"-envnone", NULL, NULL, "-genvnone, if every program agrees",
     take_choice, AT(section_forwarding), .choice = FORWARD_NAMED},
    {"-envlist", "NAMES", NULL, "-envnone, but forward these to this program",
     take_section_names, .flags = OPTION_REPEATS},
    {"--mca --gmca --omca", "KEY VALUE", NULL, "set OMPI_MCA_KEY",
     take_parameter, .detail = "OMPI_MCA_", .flags = OPTION_PAIR | OPTION_REPEATS},
    {"--prtemca", "KEY VALUE", NULL, "set PRTE_MCA_KEY",
     take_parameter, .detail = "PRTE_MCA_", .flags = OPTION_PAIR | OPTION_REPEATS},
    {"--pmixmca", "KEY VALUE", NULL, "set PMIX_MCA_KEY",
     take_parameter, .detail = "PMIX_MCA_", .flags = OPTION_PAIR | OPTION_REPEATS},
    {"--prefix", "DIR", "MINIRUN_PREFIX", "put the MPI library's DIR/bin and DIR/lib first on the paths",
     take_text, IN(prefix)},
    {"--daemon-env", "NAME[=VALUE]", "MINIRUN_DAEMON_ENV", "set a variable for minirun's daemons alone",
     take_variable, IN(daemon_exports), .flags = OPTION_REPEATS},
    {"--no-shared-topology", NULL, "MINIRUN_NO_SHARED_TOPOLOGY", "let each rank discover the hardware itself",
     take_flag, IN(private_topology)},

    {.help = "Input and output"},
    {"-l -prepend-rank --label", NULL, "MINIRUN_LABEL", "start each line with [RANK]",
     take_pattern, IN(label), "[%r] ", .flags = OPTION_COMMON},
    {"--tag-output", NULL, "MINIRUN_TAG_OUTPUT", "start each line with [1,RANK]<stdout>:",
     take_pattern, IN(label), "[%j,%r]<%s>:"},
    {"-prepend-pattern", "PATTERN", "MINIRUN_PREPEND_PATTERN", "start each line with PATTERN: %r rank, %h host",
     take_pattern, IN(label)},
    {"--timestamp-output", NULL, "MINIRUN_TIMESTAMP_OUTPUT", "start each line with the time",
     take_flag, AT(time_stamps)},
    {"--output-filename", "DIR", "MINIRUN_OUTPUT_FILENAME", "copy output to DIR/1/rank.N/stdout and stderr",
     take_output_directory, .field = 0},
    {"-outfile-pattern -outfile", "PATTERN", "MINIRUN_OUTFILE_PATTERN", "write stdout to files, as in out.%r",
     take_pattern, IN(output_files[STREAM_STDOUT])},
    {"-errfile-pattern -errfile", "PATTERN", "MINIRUN_ERRFILE_PATTERN", "write stderr to files",
     take_pattern, IN(output_files[STREAM_STDERR])},
    {"--output", "LIST", NULL, "any of tag, timestamp and dir=DIR", take_output, .flags = OPTION_REPEATS},
    {"--stdin", "RANK|none", "MINIRUN_STDIN", "who reads stdin (default: 0)", take_stdin, .field = 0},
    {"--terminal", "auto|always|never", "MINIRUN_TERMINAL", "whether a rank's stdout is a terminal",
     take_choice, IN(terminal), "auto always never"},
    {"--line-buffer", NULL, NULL, "--terminal always", take_choice, IN(terminal), .choice = TERMINAL_ALWAYS},

    {.help = "Starting nodes"},
    {"--launcher -bootstrap", "auto|ssh|tm|slurm|local", "MINIRUN_LAUNCHER", "how nodes are started",
     take_choice, IN(launcher), "auto ssh tm/pbs slurm local/fork"},
    {"-launcher-exec -bootstrap-exec", "COMMAND",
     "MINIRUN_LAUNCHER_EXEC OMPI_MCA_plm_rsh_agent OMPI_MCA_orte_rsh_agent PRTE_MCA_plm_ssh_agent",
     "use COMMAND in place of ssh", take_text, AT(ssh_program)},
    {"-r --rsh", "COMMAND", NULL, "use COMMAND, even in a batch job", take_remote_shell, AT(ssh_program)},
    {"--ssh-args -bootstrap-exec-args", "ARGUMENTS",
     "MINIRUN_SSH_ARGS OMPI_MCA_plm_rsh_args PRTE_MCA_plm_ssh_args HYDRA_LAUNCH_EXTRA_ARGS "
     "HYDRA_LAUNCHER_EXTRA_ARGS I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS",
     "more arguments for ssh", take_text, AT(ssh_arguments)},
    {"--ssh-window", "N", "MINIRUN_SSH_WINDOW", "logins under way at once (default: 64)",
     take_count, IN(ssh_window)},
    {"--reuse-ssh", NULL, "MINIRUN_REUSE_SSH", "keep ssh connections open for the next job",
     take_flag, IN(reuse_ssh)},
    {"--tm-library", "PATH", "MINIRUN_TM_LIBRARY", "the library of PBS or Torque", take_text, IN(tm_library)},
    {"--node-install", "DIR", "MINIRUN_NODE_INSTALL", "where minirun is installed on the nodes",
     take_text, IN(node_install)},
    {"--ship", NULL, "MINIRUN_SHIP", "send the program and its libraries to the nodes",
     take_flag, IN(ship), .flags = OPTION_COMMON},
    {"--ship-file", "FILE", "MINIRUN_SHIP_FILE", "--ship, and send FILE too",
     take_ship_file, IN(ship_files), .flags = OPTION_REPEATS},
    {"--start-timeout", "SECONDS", "MINIRUN_START_TIMEOUT", "how long a node may take to start (default: 30)",
     take_seconds, IN(start_timeout)},

    {.help = "Links"},
    {"--transport", "auto|rdma|tcp|ssh", "MINIRUN_TRANSPORT", "what carries minirun's own messages",
     take_choice, IN(transport), "auto rdma tcp ssh"},
    {"--iface", "LIST", "MINIRUN_IFACE HYDRA_IFACE I_MPI_HYDRA_IFACE", "the interfaces that nodes call back on",
     take_text, IN(interfaces)},
    {"--port-range", "A-B", "MINIRUN_PORT_RANGE", "the ports to listen on", take_ports, .field = 0},
    {"--node-timeout", "SECONDS", "MINIRUN_NODE_TIMEOUT", "how long a node may be silent (default: 120; 0: for ever)",
     take_seconds, IN(node_timeout), "0 (never)"},
    {"--no-steer", NULL, "MINIRUN_NO_STEER", "never steer the MPI library away from broken RDMA",
     take_flag, IN(never_steer)},

    {.help = "Finding out"},
    {"--dry-run --do-not-launch", NULL, NULL, "print the plan and contact nobody",
     take_mode, IN(mode), .choice = MODE_DRY_RUN, .flags = OPTION_COMMON},
    {"--check", NULL, NULL, "test that the program would load on every node",
     take_mode, IN(mode), .choice = MODE_CHECK, .flags = OPTION_COMMON},
    {"--check-object", "FILE", "MINIRUN_CHECK_OBJECT", "with --check, test this plug-in too",
     take_check_object, IN(check_objects), .flags = OPTION_REPEATS},
    {"--debug-dlopen", NULL, "MINIRUN_DEBUG_DLOPEN", "explain libraries that fail to load at run time",
     take_flag, IN(debug_dlopen)},
    {"--report-json", "FILE", "MINIRUN_REPORT_JSON", "write the report as JSON, on success too",
     take_text, IN(report_json)},
    {"--trace -v --verbose", NULL, "MINIRUN_TRACE", "show each step of the launch", take_flag, IN(trace)},
    {"--trace-file", "FILE", "MINIRUN_TRACE_FILE", "write the steps of the launch to FILE", take_text, IN(trace_file)},
    {"--report-bindings", NULL, "MINIRUN_REPORT_BINDINGS", "show each rank's CPUs",
     take_display, .detail = "bindings"},
    {"--display-map -print-rank-map", NULL, "MINIRUN_DISPLAY_MAP", "show each node's ranks", take_display, .detail = "map"},
    {"--display-allocation", NULL, "MINIRUN_DISPLAY_ALLOCATION", "show each node's slots",
     take_display, .detail = "allocation"},
    {"--display", "LIST", NULL, "any of bindings, map and allocation", take_display, .flags = OPTION_REPEATS},
    {"-h --help", NULL, NULL, "print this page, whatever topic follows",
     take_choice, IN(mode), .choice = MODE_HELP},
    {"-V --version -info", NULL, NULL, "print the version", take_choice, IN(mode), .choice = MODE_VERSION},
};
/* clang-format on */

const size_t options_table_size = COUNT_OF(options_table);

bool options_is_among(const char *words, const char *word)
{
    while (words && *(words += strspn(words, " -"))) {
        const size_t length = strcspn(words, " ");
        if (strncmp(words, word, length) == 0 && !word[length])
            return true;
        words += length;
    }
    return false;
}

const struct option *options_find(const char *name)
{
    for (size_t i = 0; i < options_table_size; i++)
        if (options_is_among(options_table[i].names, name))
            return &options_table[i];
    return NULL;
}

const struct option *options_find_variable(const char *variable)
{
    for (size_t i = 0; i < options_table_size; i++)
        if (options_is_among(options_table[i].variables, variable))
            return &options_table[i];
    return NULL;
}
