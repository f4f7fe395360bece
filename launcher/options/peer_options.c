/* What Open MPI, PRRTE, Hydra and PALS take beyond options_table.c, so that none of it is unknown.
 * An option is refused if the job, or what a script reads from it, would differ without it. */
#include "launcher/options/peer_options.h"

#include "common/memory.h"
#include "launcher/options/options_table.h"

#define NO_EFFECT .treatment = PEER_NO_EFFECT
#define IGNORED(why) .treatment = PEER_IGNORED, .reason = (why)
#define REFUSED(why) .treatment = PEER_REFUSED, .reason = (why)

/* clang-format off */
static const struct peer_option peer_options[] = {
    {"--noprefix --no-app-prefix --novm --do-not-resolve --use-regexp --fwd-mpirun-port "
     "--enable-instant-on-support --disable-recovery --hetero-nodes --homo-nodes --no-ready-msg "
     "-enable-auto-cleanup -disable-hostname-propagation", NO_EFFECT},
    {"--personality -demux -topolib", NO_EFFECT, .value = "NAME"},

    {"--debug-devel --debug-daemons --debug-daemons-file --leave-session-attached --show-progress -profile",
     IGNORED("--trace shows each step of the launch")},
    {"--display-topo", IGNORED("use --report-bindings, or run lstopo as the program")},
    {"--display-comm --display-comm-finalize", IGNORED("use --mca ompi_display_comm mpi_init")},
    {"--output-proctable", IGNORED("--display-map shows where the ranks run")},
    {"-print-all-exitcodes", IGNORED("the report names the ranks that fail; see --report-json")},
    {"--no-aggregate-help", IGNORED("use --mca orte_base_help_aggregate 0")},
    {"-pmi-port", IGNORED("ranks reach minirun through PMI_FD, which a wrapper must leave open")},
    {"-enable-hostname-propagation", IGNORED("--mpi-iface chooses the MPI library's network")},
    {"-localhost", IGNORED("nodes try all of this host's addresses; --iface narrows them"), .value = "NAME"},
    {"-cf --cartofile", IGNORED("each node's topology comes from hwloc; see HWLOC_XMLFILE"), .value = "FILE"},
    {"--stream-buffering", IGNORED("use --line-buffer, or run the program under stdbuf"), .value = "MODE"},
    {"--spawn-timeout", IGNORED("--start-timeout limits how long a node may take"), .value = "SECONDS"},
    {"--forward-signals", IGNORED("the set is fixed, and has SIGUSR1 and SIGUSR2"), .value = "LIST"},
    {"--memory-alloc-kinds", IGNORED("the MPI library offers its default kinds; a session can ask for "
                                     "others with the info key mpi_memory_alloc_kinds"), .value = "LIST"},

    {"-soft", REFUSED("minirun starts an exact number of ranks; use -n")},
    {"-arch", REFUSED("minirun does not choose hosts by their kind; name them with -H")},
    {"-file", REFUSED("the MPI standard gives it no format; use --app or --hostfile")},
    {"-s --preload-binary --preload-files", REFUSED("use --ship to send files, or --stdin to direct input")},
    {"--mem-bind -membind", REFUSED("minirun binds CPUs only; run the program under numactl")},
    {"-binding", REFUSED("its words differ between launchers; use --bind-to")},
    {"-gpu-subdevs-per-proc --gpu-support",
     REFUSED("minirun only divides the GPUs that are visible; use --gpus-per-rank")},
    {"-rankmap", REFUSED("list each rank's host, as in -hosts n1,n2,n1, or use --rankfile")},
    {"-order-nodes", REFUSED("hosts are used in the order written; sort the host file")},
    {"--add-host --add-hostfile --max-vm-size", REFUSED("a job has one set of hosts; name it with -H or --hostfile")},
    {"-hybrid-hosts", REFUSED("say what differs between hosts with --node-install, -wdir and -genvnone")},
    {"--launch-agent", REFUSED("minirun starts its own daemon; see --node-install, --daemon-env and --rsh")},
    {"--pmix-prefix --app-pmix-prefix", REFUSED("use -x LD_LIBRARY_PATH, or --daemon-env for the daemons")},
    {"--tmpdir", REFUSED("each node uses its own TMPDIR; set it with -x TMPDIR=DIR")},
    {"--set-cwd-to-session-dir", REFUSED("ranks start in a directory that exists; name it with -wdir")},
    {"--unset-env --append-env --prepend-env",
     REFUSED("ranks get minirun's environment; change that with env, or give the whole value with -x")},
    {"--fwd-environment", REFUSED("the environment is forwarded unless you say -genvnone")},
    {"--index-argv-by-rank", REFUSED("the arguments stay as written; a wrapper can read MINIRUN_RANK")},
    {"--merge-stderr-to-stdout", REFUSED("the streams stay apart; add 2>&1 in the shell")},
    {"-output-from", REFUSED("every rank is heard; use -outfile-pattern for a file for each")},
    {"--xml --xml-file -p --parseable --parsable", REFUSED("minirun writes text and JSON; use --tag-output and --report-json")},
    {"--report-pid", REFUSED("minirun stays the process that you started; use the shell's $!")},
    {"--set-sid --keepalive", REFUSED("minirun stays the process that you started; run it under setsid, or end it with SIGTERM")},
    {"--report-child-jobs-separately", REFUSED("spawned ranks count like any other; see --keep-going")},
    {"--runtime-options --rtos", REFUSED("use the option for each, such as --keep-going, --timeout or --dry-run")},
    {"--continuous --max-restarts", REFUSED("minirun restarts no rank; --keep-going lets the others run on")},
    {"-ckpoint-interval -ckpoint-prefix -ckpoint-num -ckpointlib",
     REFUSED("minirun makes no checkpoints; use the program's own")},
    {"--debug --debugger -tv -gdb -gdba -gtool --stop-on-exec --stop-in-init --stop-in-app",
     REFUSED("make the debugger one rank's program, as in --pty 0 -n 1 gdb ./app : -n 3 ./app")},
    {"--xterm", REFUSED("minirun opens no windows; --pty RANK gives one rank this terminal")},
    {"--report-uri --report-events", REFUSED("no tool can attach to minirun; use --report-json or --trace-file")},
    {"--dvm --dvm-uri --hnp --ompi-server -nameserver --system-server --singleton",
     REFUSED("minirun uses no server that outlives a job; start the programs as one job, with colons between them")},
};
/* clang-format on */

const struct peer_option *peer_options_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(peer_options); i++)
        if (options_is_among(peer_options[i].names, name))
            return &peer_options[i];
    return NULL;
}
