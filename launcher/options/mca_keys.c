/* Which of Open MPI's parameters would configure its launcher, and what to use for each. Those that
 * minirun honours are in options_table.c, among the variables. */
#include "launcher/options/mca_keys.h"

#include "common/memory.h"
#include "common/text.h"

/* The first row that matches counts. */
/* clang-format off */
static const struct {
    const char *keys;
    const char *advice;
} rows[] = {
    /* The ranks read these. */
    {"orte_base_help_aggregate hwloc_base_mem_*", NULL},
    /* An outer launch, or MPI_Init in the calling process, leaves these behind. */
    {"orte_launch orte_ess_* orte_precondition_transports orte_bound_at_launch orte_app_num "
     "orte_num_nodes orte_num_restarts orte_hnp_uri orte_local_daemon_uri orte_top_session_dir "
     "orte_jobfam_session_dir orte_base_applied_binding prte_launch", NULL},
    /* These tune or turn off what minirun does not have, such as a tree of daemons. */
    {"routed routed_* regx regx_* grpcomm grpcomm_* plm_rsh_no_tree_spawn plm_ssh_no_tree_spawn "
     "plm_rsh_disable_* plm_ssh_disable_* plm_rsh_assume_same_shell orte_assume_same_shell "
     "orte_keep_fqdn_hostnames prte_keep_fqdn_hostnames orte_execute_quiet prte_silence_shared_fs", NULL},

    {"mca_base_envar_file_prefix", "use --tune"},
    {"oob_tcp_if_* prte_if_*", "nodes try all of this host's addresses; --iface narrows them"},
    {"oob_tcp_static_* oob_tcp_dynamic_* prte_static_* prte_dynamic_*", "use --port-range"},
    {"orte_tmpdir_base orte_local_tmpdir_base orte_remote_tmpdir_base prte_tmpdir_base "
     "prte_local_tmpdir_base prte_remote_tmpdir_base", "each node uses its own TMPDIR; set it with -x"},
    {"orte_abort_on_non_zero_status prte_abort_on_non_zero_status orte_allowed_exit_without_sync",
     "--keep-going lets the other ranks run on when one fails"},
    {"orte_startup_timeout", "use --start-timeout"},
    {"orte_launch_agent prte_launch_agent", "minirun starts its own daemon; see --node-install"},
    {"orte_fork_agent", "put the agent before the program"},
    {"orte_debug* prte_debug* orte_leave_session_attached plm_base_verbose", "use --trace"},
    {"plm plm_*", "see --launcher and --ssh-args"},
    {"ras ras_*", "an allocation is always used; -H and --hostfile narrow it"},
    {"rmaps rmaps_* hwloc_base_* hwloc_default_* rtc rtc_*", "see --map-by and --bind-to"},
    {"orte_* prte_* odls odls_* iof iof_* oob oob_* errmgr errmgr_* state state_* filem filem_* "
     "ess_base_forward_signals ess_hnp_*", "it configures Open MPI's own launcher; see --help"},
};
/* clang-format on */

const char *mca_keys_advice(const char *key, const char *value)
{
    /* People write this to run on one machine without ssh, as minirun does anyway. */
    if (text_equal(key, "plm") && text_equal(value, "isolated"))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (text_matches(key, rows[i].keys))
            return rows[i].advice;
    return NULL;
}
