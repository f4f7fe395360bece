/* Which variables are forwarded: all, except those that describe one node, one login or another
 * launch. A variable that the user names is always forwarded. */
#include "launcher/plan/forwarding.h"

#include "common/environment.h"
#include "common/text.h"
#include "launcher/plan/login_variables.h"
#include "protocol/message.h"

#include <stdlib.h>
#include <string.h>

#define NODE_VARIABLES                                                                             \
    "HOSTNAME HOST DISPLAY WAYLAND_DISPLAY XAUTHORITY SSH_* KRB5CCNAME XDG_RUNTIME_DIR "           \
    "XDG_SESSION_* DBUS_* TMPDIR PBS_NODENUM PBS_TASKNUM PBS_VNODENUM PBS_MOMPORT PBS_JOBDIR "     \
    "SLURMD_* SLURM_TOPOLOGY_* SLURM_CPUS_ON_NODE SLURM_GPUS_ON_NODE SLURM_JOB_GPUS"

/* These would give a rank the wrong identity, lead it to Slurm's PMI instead of ours, or make two
 * launches write one file. */
#define LAUNCH_VARIABLES                                                                           \
    "PMI_FD PMI_PORT PMI_ID PMI_RANK PMI_SIZE PMI_SPAWNED PMI_JOBID PMI_LOCAL_* MPI_LOCALRANKID "  \
    "MPI_LOCALNRANKS PMIX_NAMESPACE PMIX_RANK PMIX_ID PMIX_SERVER_* PMIX_SYSTEM_TMPDIR "           \
    "PMIX_SECURITY_MODE PMIX_PTL_MODULE PMIX_GDS_MODULE PMIX_BFROP_BUFFER_TYPE PMIX_DSTORE_* "     \
    "PMIX_HOSTNAME PMIX_VERSION OMPI_COMM_WORLD_* OMPI_UNIVERSE_SIZE OMPI_PARENT_PORT "            \
    "SLURM_PROCID SLURM_LOCALID SLURM_GTIDS SLURM_TASK_PID SLURM_STEP_* SLURM_STEPID "             \
    "SLURM_NODEID SLURM_SRUN_COMM_* SLURM_CPU_BIND* MINIRUN_REPORT_JSON MINIRUN_TRACE_FILE "       \
    "MINIRUN_SHIPPED I_MPI_PMI_LIBRARY " ADDED_VARIABLES

/* MPI_Init of Open MPI 4 leaves these in the process that calls minirun, and so does its mpirun.
 * Users set some of them too, so they go only if Open MPI has left its mark as well. */
#define OPEN_MPI_LEFTOVERS                                                                         \
    "OMPI_MCA_ess OMPI_MCA_ess_base_* OMPI_MCA_pmix OMPI_MCA_orte_launch OMPI_MCA_orte_ess_* "     \
    "OMPI_MCA_orte_precondition_transports OMPI_MCA_orte_hnp_uri OMPI_MCA_orte_local_daemon_uri "  \
    "OMPI_MCA_orte_app_num OMPI_MCA_orte_num_* OMPI_MCA_orte_top_session_dir "                     \
    "OMPI_MCA_orte_jobfam_session_dir OMPI_MCA_orte_tmpdir_base "                                  \
    "OMPI_MCA_orte_bound_at_launch OMPI_MCA_orte_base_applied_binding OMPI_APP_CTX_NUM_PROCS "     \
    "OMPI_NUM_APP_CTX OMPI_FIRST_RANKS OMPI_COMMAND OMPI_ARGV OMPI_FILE_LOCATION "                 \
    "ORTE_SCHIZO_DETECTION"

/* Slurm sets it on each node where the job holds network cards. But users set it too. */
static bool is_only_default(const char *entry, enum batch_system batch)
{
    return batch == BATCH_SLURM && environment_matches(entry, "OMPI_MCA_btl_openib_if_include");
}

static bool describes_node(const char *entry, enum batch_system batch)
{
    return environment_matches(entry, NODE_VARIABLES) || is_only_default(entry, batch) ||
           (batch != BATCH_NONE && environment_matches(entry, BATCH_NODE_VARIABLES));
}

static void export_all(const struct list *exports, const struct list *environment,
                       struct list *variables, struct finding **warnings)
{
    for (size_t i = 0; i < exports->count; i++)
        finding_append(warnings, options_export(variables, exports->items[i], environment));
}

static void put_first(struct forwarding *forwarding, const char *name, const char *prefix,
                      const char *folder)
{
    const char *usual = environment_get(&forwarding->local_login, name);
    if (usual && !environment_get(&forwarding->variables, name))
        environment_set(&forwarding->variables, name, "%s", usual);
    char *directory = text_join_path(prefix, folder);
    environment_prepend(&forwarding->variables, name, directory);
    free(directory);
}

struct forwarding forwarding_decide(const struct options *options, enum batch_system batch,
                                    const struct list *environment)
{
    const char *added_by_outer_launch = environment_get(environment, ADDED_VARIABLES);
    const bool is_within_open_mpi = environment_get(environment, "OMPI_MCA_orte_launch") ||
                                    environment_get(environment, "ORTE_SCHIZO_DETECTION");
    struct forwarding forwarding = {
        .unwanted =
            text_format(LAUNCH_VARIABLES " %s %s", is_within_open_mpi ? OPEN_MPI_LEFTOVERS : "",
                        added_by_outer_launch ? added_by_outer_launch : "")};
    forwarding.personal = login_variables_personal(options);
    struct list own = {0};
    for (size_t i = 0; i < environment->count; i++) {
        const char *entry = environment->items[i];
        const bool is_node_variable = describes_node(entry, batch);
        if (is_only_default(entry, batch) && !options->forward_only_named)
            list_add(&forwarding.defaults, entry);
        if (is_node_variable || environment_matches(entry, LOGIN_VARIABLES))
            list_add(&forwarding.local_login, entry);
        if (is_node_variable || environment_matches(entry, forwarding.unwanted))
            list_adopt(&own, text_copy_part(entry, environment_name_length(entry)));
        else if (!options->forward_only_named && strchr(entry, '='))
            list_add(&forwarding.variables, entry);
    }
    export_all(&options->exports, environment, &forwarding.variables, &forwarding.warnings);
    export_all(&options->daemon_exports, environment, &forwarding.daemon_variables,
               &forwarding.warnings);
    if (options->prefix) {
        put_first(&forwarding, "PATH", options->prefix, "bin");
        put_first(&forwarding, "LD_LIBRARY_PATH", options->prefix, "lib");
    }
    for (size_t i = 0; i < own.count; i++)
        if (!environment_get(&forwarding.variables, own.items[i]))
            list_add(&forwarding.withheld, own.items[i]);
    list_clear(&own);
    return forwarding;
}
