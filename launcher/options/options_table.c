/* Every option: its spellings, its variables, its line in --help and its handler. Most handlers are
 * in options_take.c. Those that look up other options are here. */
#include "launcher/options/options_table.h"

#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/options/options_take.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* An MCA parameter goes to the ranks. If it configures Open MPI's launcher, it applies to minirun
 * too. */
static int take_parameter(struct parser *parser, const struct option_spec *option,
                          const char *value)
{
    if (take_check_name(parser, value) < 0)
        return -1;
    list_format(&parser->options.exports, "%s%s", option->detail, value);
    environment_put(&parser->parameters, value);
    const struct option_spec *launcher_option = options_find_parameter(value);
    return launcher_option ? take_from_variable(parser, launcher_option, text_after(value, "="))
                           : 0;
}

static int take_output_word(struct parser *parser, const struct option_spec *option,
                            const char *word)
{
    if (strcasecmp(word, "tag") == 0)
        return take_from_variable(parser, options_find("tag-output"), "1");
    if (strcasecmp(word, "timestamp") == 0)
        return take_from_variable(parser, options_find("timestamp-output"), "1");
    if (strncasecmp(word, "dir=", 4) == 0 || strncasecmp(word, "directory=", 10) == 0)
        return take_output_directory(parser, option, strchr(word, '=') + 1);
    return error_set(parser->error, "'%.80s' is not tag, timestamp or dir=DIRECTORY", word);
}

static int take_output(struct parser *parser, const struct option_spec *option, const char *value)
{
    return take_each(parser, option, value, take_output_word);
}

#define AT(member) .field = offsetof(struct parser, member)
#define IN(member) AT(options.member)

/* clang-format off */
const struct option_spec options_table[] = {
    {.help = "Programs"},
    {"-n -np -c", "N", NULL, "start N ranks (default: one for each slot)",
     take_count, AT(app.count), .flags = OPTION_COMMON | OPTION_PER_PROGRAM},
    {"--wdir -wd", "DIR", NULL, "run this program in DIR",
     take_text, AT(app.directory), .flags = OPTION_PER_PROGRAM},
    {"-gwdir", "DIR", "MINIRUN_WDIR", "run every program in DIR", take_text, AT(common_directory)},
    {"-path", "DIRS", NULL, "seek this program in DIRS first, separated by colons",
     take_text, AT(app.path), .flags = OPTION_PER_PROGRAM},
    {"--app -configfile", "FILE", NULL, "read the programs from FILE, one on each line",
     take_text, AT(app_file)},
    {"--timeout", "SECONDS", "MINIRUN_TIMEOUT MPIEXEC_TIMEOUT I_MPI_JOB_TIMEOUT",
     "end the job after this long, with status 124",
     take_seconds, IN(time_limit), "0 (never)", .flags = OPTION_COMMON},
    {"--output-timeout", "SECONDS", "MINIRUN_OUTPUT_TIMEOUT", "the same, once no rank has printed for this long",
     take_seconds, IN(output_timeout), "0 (never)"},
    {"--kill-after", "SECONDS", "MINIRUN_KILL_AFTER OMPI_MCA_odls_base_sigkill_timeout",
     "the time between SIGTERM and SIGKILL (default: 2)", take_seconds, IN(kill_after), "0"},
    {"--keep-going --enable-recovery", NULL, "MINIRUN_KEEP_GOING",
     "let the other ranks run on when one fails", take_flag, IN(keep_going)},
    {"-disable-auto-cleanup", NULL, NULL, "the same, and tell MPICH's ranks who has died",
     take_signalled_deaths, .field = 0},
    {"--with-ft", "ulfm|no", "MINIRUN_WITH_FT", "let Open MPI 5's ranks survive the death of others",
     take_fault_tolerance, .field = 0},
    {"--initial-errhandler", "NAME", NULL, "Open MPI 5's first error handler, such as mpi_errors_return",
     take_initial_handler, .field = 0},
    {"--pset", "NAME", NULL, "name this program's ranks as a process set, for MPI Sessions",
     take_process_set, AT(app.process_set), .flags = OPTION_PER_PROGRAM},
    {"--pmi", "auto|pmix|pmi1|none", "MINIRUN_PMI", "offer only one MPI family's protocol and variables",
     take_choice, IN(pmi), "auto pmix pmi1/pmi2 none"},
    {"--quick-start", NULL, "MINIRUN_QUICK_START", "where no node has a fabric, spare the MPI library its search for one",
     take_flag, IN(starts_quickly)},
    {"-usize", "N", "MINIRUN_USIZE MPIEXEC_UNIVERSE_SIZE", "set MPI_UNIVERSE_SIZE (default: the slots)",
     take_universe, IN(universe_size)},
    {"--allow-run-as-root", NULL, NULL, "no effect: root may always run", take_nothing, .field = 0},
    {"-q --quiet", NULL, NULL, "no effect: a good run prints nothing", take_nothing, .field = 0},

    {.help = "Hosts"},
    {"-H --host", "LIST", NULL, "run on these hosts, as in n1:4,n[2-5]",
     take_hosts, AT(app.hosts), .flags = OPTION_COMMON | OPTION_PER_PROGRAM},
    {"-hosts -hostlist -machine -machines -machinelist", "LIST",
     "MINIRUN_HOSTS OMPI_MCA_orte_default_dash_host PRTE_MCA_prte_default_dash_host",
     "--host, for every program", take_text, IN(hosts)},
    {"-f --hostfile -machinefile", "FILE", NULL, "read the hosts from FILE, in any launcher's format",
     take_text, AT(app.host_file), .flags = OPTION_COMMON | OPTION_PER_PROGRAM},
    {"--default-hostfile", "FILE",
     "MINIRUN_HOSTFILE OMPI_MCA_orte_default_hostfile PRTE_MCA_prte_default_hostfile "
     "HYDRA_HOST_FILE I_MPI_HYDRA_HOST_FILE",
     "the host file, unless another is given", take_text, IN(host_file)},
    {"--default-slots", "N", "MINIRUN_DEFAULT_SLOTS OMPI_MCA_orte_set_default_slots",
     "the slots of a host without a count", take_count, IN(policy.default_slots)},
    {"--nolocal -skip-launch-node", NULL, "MINIRUN_NOLOCAL OMPI_MCA_rmaps_base_no_schedule_local",
     "run no rank on the launch host", take_flag, IN(policy.skips_launch_host)},
    {"-rmk", "pbs|slurm|sge|lsf", NULL, "no effect: an allocation is always used",
     take_choice, AT(batch_system), "pbs slurm sge lsf"},
    {"--exclude", "LIST", "MINIRUN_EXCLUDE", "leave these hosts out of the list or the allocation",
     take_hosts, IN(excluded_hosts), .flags = OPTION_REPEATS},
    {"--skip-bad-nodes", NULL, "MINIRUN_SKIP_BAD_NODES", "run on the nodes that work, and warn of the rest",
     take_flag, IN(skips_bad_nodes)},
    {"--min-nodes", "N", NULL, "but only if at least N do (default: 1)", take_count, IN(fewest_nodes)},

    {.help = "Placement and binding"},
    {"--gpus-per-rank -gpus-per-proc -g", "N", "MINIRUN_GPUS_PER_RANK", "give each rank N GPUs of its own",
     take_count, IN(gpus_per_rank)},
    {"-ppn -N -npernode -perhost", "N", "MINIRUN_PPN I_MPI_PERHOST OMPI_MCA_rmaps_base_n_pernode",
     "put N ranks on each node", take_per_node, IN(policy.per_node), .flags = OPTION_COMMON},
    {"--map-by", "HOW",
     "MINIRUN_MAP_BY OMPI_MCA_rmaps_base_mapping_policy PRTE_MCA_rmaps_default_mapping_policy",
     "slot, node, an OBJECT or ppr:N:OBJECT; then :PE=N, :SPAN",
     take_map_by, IN(policy.mapping), .flags = OPTION_COMMON},
    {"--bind-to --cpu-bind", "WHAT",
     "MINIRUN_BIND_TO OMPI_MCA_hwloc_base_binding_policy PRTE_MCA_hwloc_default_binding_policy",
     "none (default), hwthread, core, l3cache, numa or package",
     take_bind_to, IN(policy.binding), .flags = OPTION_COMMON},
    {"--rank-by", "HOW",
     "MINIRUN_RANK_BY OMPI_MCA_rmaps_base_ranking_policy PRTE_MCA_rmaps_default_ranking_policy",
     "number the ranks by slot, node, fill or span", take_rank_by, IN(policy.ranking)},
    {"-rf --rankfile", "FILE", "MINIRUN_RANKFILE OMPI_MCA_orte_rankfile OMPI_MCA_rmaps_rank_file_path",
     "take each rank's host and cores from FILE", take_text, IN(policy.rank_file)},
    {"--cpu-set --cpu-list", "LIST",
     "MINIRUN_CPU_SET OMPI_MCA_hwloc_base_cpu_list OMPI_MCA_hwloc_base_cpu_set PRTE_MCA_hwloc_default_cpu_list",
     "use only these cores of each node, as in 0,4-7", take_cpu_set, IN(policy.cpu_set)},
    {"--cpus-per-rank --cpus-per-proc", "N",
     "MINIRUN_CPUS_PER_RANK OMPI_MCA_rmaps_base_cpus_per_proc OMPI_MCA_rmaps_base_cpus_per_rank",
     "bind each rank to N cores, like :PE=N", take_count, IN(policy.width)},
    {"-d --depth", "N", "MINIRUN_DEPTH", "bind each rank to N CPUs, in the system's order",
     take_count, IN(policy.depth)},
    {"--use-hwthread-cpus", NULL, "MINIRUN_USE_HWTHREAD_CPUS OMPI_MCA_hwloc_base_use_hwthreads_as_cpus",
     "count hardware threads, not cores", take_flag, IN(policy.threads_are_cpus)},
    {"--oversubscribe", NULL, "MINIRUN_OVERSUBSCRIBE OMPI_MCA_rmaps_base_oversubscribe",
     "do not warn of more ranks than slots or CPUs",
     take_choice, IN(policy.oversubscription), .choice = OVERSUBSCRIPTION_ALLOWED},
    {"--nooversubscribe", NULL, "OMPI_MCA_rmaps_base_no_oversubscribe",
     "refuse more ranks than slots or CPUs",
     take_choice, IN(policy.oversubscription), .choice = OVERSUBSCRIPTION_REFUSED},
    {"--pernode", NULL, NULL, "-ppn 1", take_per_node, IN(policy.per_node), "1"},
    {"--npersocket", "N", NULL, "--map-by ppr:N:package", take_ranks_per_object, IN(policy.mapping), .detail = ":package"},
    {"--ppr", "N:OBJECT", NULL, "--map-by ppr:N:OBJECT", take_ranks_per_object, IN(policy.mapping)},
    {"--bycore", NULL, NULL, "--map-by core", take_map_by, IN(policy.mapping), .detail = "core"},
    {"--bynode -rr", NULL, NULL, "--map-by node", take_map_by, IN(policy.mapping), .detail = "node"},
    {"--byslot", NULL, NULL, "--map-by slot", take_map_by, IN(policy.mapping), .detail = "slot"},
    {"--bind-to-core", NULL, NULL, "--bind-to core", take_bind_to, IN(policy.binding), .detail = "core"},
    {"--bind-to-socket", NULL, NULL, "--bind-to package", take_bind_to, IN(policy.binding), .detail = "package"},

    {.help = "Environment"},
    {"-x", "NAME[=VALUE]", NULL, "set or forward a variable; PREFIX* forwards many",
     take_export, IN(exports), .flags = OPTION_COMMON | OPTION_REPEATS},
    {"-genv --set-env", "NAME VALUE", NULL, "set a variable for every program",
     take_variable, IN(exports), .flags = OPTION_PAIR | OPTION_REPEATS},
    {"-env", "NAME VALUE", NULL, "set a variable for this program",
     take_app_variable, .flags = OPTION_PAIR | OPTION_REPEATS},
    {"-genvall", NULL, NULL, "forward the whole environment (default)",
     take_choice, AT(job_forwarding), .choice = FORWARD_ALL},
    {"-genvnone", NULL, NULL, "forward only the variables that are named",
     take_choice, AT(job_forwarding), .choice = FORWARD_NAMED},
    {"-genvlist", "NAMES", NULL, "forward only these, separated by commas",
     take_job_names, IN(exports), .flags = OPTION_REPEATS},
    {"-envall", NULL, NULL, "-genvall, if every program agrees",
     take_choice, AT(app_forwarding), .choice = FORWARD_ALL},
    {"-envnone", NULL, NULL, "-genvnone, if every program agrees",
     take_choice, AT(app_forwarding), .choice = FORWARD_NAMED},
    {"-envlist", "NAMES", NULL, "-envnone, but forward these to this program",
     take_app_names, .flags = OPTION_REPEATS},
    {"--mca --gmca --omca --gomca", "KEY VALUE", NULL, "set OMPI_MCA_KEY",
     take_parameter, .detail = "OMPI_MCA_", .flags = OPTION_PAIR | OPTION_REPEATS},
    {"--prtemca", "KEY VALUE", NULL, "set PRTE_MCA_KEY",
     take_parameter, .detail = "PRTE_MCA_", .flags = OPTION_PAIR | OPTION_REPEATS},
    {"--pmixmca --gpmixmca", "KEY VALUE", NULL, "set PMIX_MCA_KEY",
     take_parameter, .detail = "PMIX_MCA_", .flags = OPTION_PAIR | OPTION_REPEATS},
    {"--tune -am --amca", "FILES", NULL, "read -x and --mca from FILES, separated by commas",
     take_tune_files, AT(tune_files), .flags = OPTION_REPEATS},
    {"--prefix", "DIR", "MINIRUN_PREFIX", "put the MPI library's DIR/bin and DIR/lib first on the paths",
     take_text, IN(prefix)},
    {"--daemon-env", "NAME[=VALUE]", "MINIRUN_DAEMON_ENV", "set a variable for minirun's daemons alone",
     take_variable, IN(daemon_exports), .flags = OPTION_REPEATS},
    {"--no-shared-topology", NULL, "MINIRUN_NO_SHARED_TOPOLOGY", "let each rank discover the hardware itself",
     take_flag, IN(private_topology)},

    {.help = "Input and output"},
    {"--fold", NULL, "MINIRUN_FOLD", "at the end, print equal outputs once, under their nodes and ranks",
     take_flag, IN(folds_output)},
    {"-l -prepend-rank --label", NULL, "MINIRUN_LABEL", "start each line with [RANK]",
     take_pattern, IN(label), "[%r] ", .flags = OPTION_COMMON},
    {"--tag-output", NULL, "MINIRUN_TAG_OUTPUT OMPI_MCA_orte_tag_output",
     "start each line with [1,RANK]<stdout>:", take_pattern, IN(label), "[%j,%r]<%s>:"},
    {"-prepend-pattern", "PATTERN", "MINIRUN_PREPEND_PATTERN", "start each line with PATTERN: %r rank, %h host",
     take_pattern, IN(label)},
    {"--timestamp-output", NULL, "MINIRUN_TIMESTAMP_OUTPUT OMPI_MCA_orte_timestamp_output",
     "start each line with the time", take_flag, AT(time_stamps)},
    {"--output-filename --output-directory", "DIR", "MINIRUN_OUTPUT_FILENAME", "copy output to DIR/1/rank.N/stdout and stderr",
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
    {"--launcher -bootstrap", "auto|ssh|tm|slurm|local|sge|lsf", "MINIRUN_LAUNCHER", "how nodes are started",
     take_choice, IN(launcher), "auto ssh tm/pbs slurm local/fork sge lsf"},
    {"-launcher-exec -bootstrap-exec", "COMMAND",
     "MINIRUN_LAUNCHER_EXEC OMPI_MCA_plm_rsh_agent OMPI_MCA_orte_rsh_agent PRTE_MCA_plm_ssh_agent",
     "use COMMAND in place of ssh", take_text, AT(ssh_program)},
    {"-r --rsh", "COMMAND", NULL, "use COMMAND, even in a batch job", take_remote_shell, AT(ssh_program)},
    {"--ssh-args -bootstrap-exec-args", "ARGUMENTS",
     "MINIRUN_SSH_ARGS OMPI_MCA_plm_rsh_args PRTE_MCA_plm_ssh_args HYDRA_LAUNCH_EXTRA_ARGS "
     "HYDRA_LAUNCHER_EXTRA_ARGS I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS",
     "more arguments for ssh", take_text, AT(ssh_arguments)},
    {"--ssh-window", "N",
     "MINIRUN_SSH_WINDOW OMPI_MCA_plm_rsh_num_concurrent PRTE_MCA_plm_ssh_num_concurrent",
     "logins under way at once (default: 64)", take_count, IN(ssh_window)},
    {"--reuse-ssh", NULL, "MINIRUN_REUSE_SSH", "keep ssh connections open for the next job",
     take_flag, IN(reuse_ssh)},
    {"-enable-x", NULL, "MINIRUN_ENABLE_X", "have ssh forward X11", take_choice, IN(x11), .choice = X11_ON},
    {"-disable-x", NULL, NULL, "never forward X11", take_choice, IN(x11), .choice = X11_OFF},
    {"--tm-library", "PATH", "MINIRUN_TM_LIBRARY", "the library of PBS or Torque", take_text, IN(tm_library)},
    {"--node-install", "DIR", "MINIRUN_NODE_INSTALL", "where minirun is installed on the nodes",
     take_text, IN(node_install)},
    {"--ship", NULL, "MINIRUN_SHIP", "send the program and its libraries to the nodes",
     take_flag, IN(ship), .flags = OPTION_COMMON},
    {"--ship-file", "FILE", "MINIRUN_SHIP_FILE", "--ship, and send FILE too",
     take_ship_file, IN(ship_files), .flags = OPTION_REPEATS},
    {"--start-timeout", "SECONDS", "MINIRUN_START_TIMEOUT", "how long a node may take to start (default: 30)",
     take_seconds, IN(start_timeout)},
    {"--wait-for-hosts", NULL, "MINIRUN_WAIT_FOR_HOSTS", "for that long, try again a host that is not up yet",
     take_flag, IN(wait_for_hosts)},

    {.help = "Links"},
    {"--transport", "auto|rdma|tcp|ssh", "MINIRUN_TRANSPORT", "what carries minirun's own messages",
     take_choice, IN(transport), "auto rdma tcp ssh"},
    {"--iface", "LIST", "MINIRUN_IFACE HYDRA_IFACE I_MPI_HYDRA_IFACE", "the interfaces that nodes call back on",
     take_text, IN(interfaces)},
    {"--mpi-iface", "NAME", "MINIRUN_MPI_IFACE", "the interface for the MPI library's own TCP traffic",
     take_text, IN(mpi_interface)},
    {"--port-range", "A-B", "MINIRUN_PORT_RANGE", "the ports to listen on", take_ports, .field = 0},
    {"--node-timeout", "SECONDS", "MINIRUN_NODE_TIMEOUT", "how long a node may be silent (default: 120; 0: for ever)",
     take_seconds, IN(node_timeout), "0 (never)"},
    {"--fanout", "N", "MINIRUN_FANOUT", "how many copies of a large broadcast each sender makes (default: 8; 0: no relays)",
     take_fanout, IN(fanout)},
    {"--no-steer", NULL, "MINIRUN_NO_STEER", "never steer the MPI library away from broken RDMA",
     take_flag, IN(never_steer)},

    {.help = "Finding out"},
    {"--dry-run --do-not-launch", NULL, NULL, "print the plan and contact nobody",
     take_mode, IN(mode), .choice = MODE_DRY_RUN, .flags = OPTION_COMMON},
    {"--check", NULL, NULL, "test that the program would load on every node",
     take_mode, IN(mode), .choice = MODE_CHECK, .flags = OPTION_COMMON},
    {"--check-object", "FILE", "MINIRUN_CHECK_OBJECT", "with --check, test this plug-in too",
     take_check_object, IN(check_objects), .flags = OPTION_REPEATS},
    {"--good-hosts", "FILE", NULL, "with --check, write a host file of the good nodes",
     take_text, IN(good_hosts_file)},
    {"--usage", NULL, "MINIRUN_USAGE", "at the end, show the ranks' CPU time and peak memory",
     take_flag, IN(reports_usage)},
    {"--debug-dlopen", NULL, "MINIRUN_DEBUG_DLOPEN", "explain libraries that fail to load at run time",
     take_flag, IN(debug_dlopen)},
    {"--stacks", "auto|always|never", "MINIRUN_STACKS", "take the ranks' stacks at a limit, an abort or Ctrl-\\; always: at a crash",
     take_choice, IN(stacks), "auto always never"},
    {"--get-stack-traces --report-state-on-timeout", NULL, NULL, "no effect: a time limit gives stacks anyway",
     take_nothing, .field = 0},
    {"--report-json", "FILE", "MINIRUN_REPORT_JSON", "write the report as JSON, on success too",
     take_text, IN(report_json)},
    {"--trace -v --verbose", NULL, "MINIRUN_TRACE", "show each step of the launch", take_flag, IN(trace)},
    {"--trace-wire", "pmi|link|all[:RANK]", "MINIRUN_TRACE_WIRE", "--trace, with the PMI conversation or the link's messages",
     take_wires, .field = 0},
    {"--pty", "RANK", NULL, "give that rank your terminal, for a debugger or a shell", take_rank, IN(pty_rank)},
    {"--trace-file", "FILE", "MINIRUN_TRACE_FILE", "write the steps of the launch to FILE", take_text, IN(trace_file)},
    {"--report-bindings", NULL, "MINIRUN_REPORT_BINDINGS OMPI_MCA_hwloc_base_report_bindings",
     "show each rank's CPUs", take_display, .detail = "bindings"},
    {"--display-map -print-rank-map --display-devel-map --display-diffable-map", NULL,
     "MINIRUN_DISPLAY_MAP OMPI_MCA_rmaps_base_display_map",
     "show each node's ranks", take_display, .detail = "map"},
    {"--display-allocation --display-devel-allocation", NULL,
     "MINIRUN_DISPLAY_ALLOCATION OMPI_MCA_orte_display_alloc OMPI_MCA_ras_base_display_alloc",
     "show each node's slots", take_display, .detail = "allocation"},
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

const struct option_spec *options_find(const char *name)
{
    for (size_t i = 0; i < options_table_size; i++)
        if (options_is_among(options_table[i].names, name))
            return &options_table[i];
    return NULL;
}

const struct option_spec *options_find_variable(const char *variable)
{
    for (size_t i = 0; i < options_table_size; i++)
        if (options_is_among(options_table[i].variables, variable))
            return &options_table[i];
    return NULL;
}

const struct option_spec *options_find_parameter(const char *parameter)
{
    static const char *const prefixes[] = {"OMPI_MCA_", "PRTE_MCA_"};
    const int length = (int)environment_name_length(parameter);
    const struct option_spec *option = NULL;
    for (size_t i = 0; i < COUNT_OF(prefixes) && !option; i++) {
        char *variable = text_format("%s%.*s", prefixes[i], length, parameter);
        option = options_find_variable(variable);
        free(variable);
    }
    return option;
}
