/* Which variables travel: all of them, except those that describe a node, a login or another
 * launch. What the user names always does. */
#include "launcher/forwarding.h"

#include "common/environment.h"
#include "common/text.h"
#include "transport/start.h"

#include <stdlib.h>
#include <string.h>

#define OF_A_NODE                                                                                  \
    "HOSTNAME HOST DISPLAY WAYLAND_DISPLAY XAUTHORITY SSH_* KRB5CCNAME XDG_RUNTIME_DIR "           \
    "XDG_SESSION_* DBUS_* TMPDIR PBS_NODENUM PBS_TASKNUM PBS_VNODENUM PBS_MOMPORT PBS_JOBDIR "     \
    "SLURMD_* SLURM_TOPOLOGY_* SLURM_CPUS_ON_NODE SLURM_GPUS_ON_NODE SLURM_JOB_GPUS"

/* In a batch job these are the scheduler's, and differ from node to node. */
#define OF_A_NODE_IN_A_BATCH_JOB                                                                   \
    "CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES GPU_DEVICE_ORDINAL "            \
    "ZE_AFFINITY_MASK NCPUS"

/* They would tell a rank that it is somebody else, or have two launches write one file. */
#define OF_ANOTHER_LAUNCH                                                                          \
    "PMI_FD PMI_PORT PMI_ID PMI_RANK PMI_SIZE PMI_SPAWNED PMI_JOBID PMI_LOCAL_* MPI_LOCALRANKID "  \
    "MPI_LOCALNRANKS PMIX_NAMESPACE PMIX_RANK PMIX_ID PMIX_SERVER_* PMIX_SYSTEM_TMPDIR "           \
    "PMIX_SECURITY_MODE PMIX_PTL_MODULE PMIX_GDS_MODULE PMIX_BFROP_BUFFER_TYPE PMIX_DSTORE_* "     \
    "PMIX_HOSTNAME PMIX_VERSION OMPI_COMM_WORLD_* OMPI_UNIVERSE_SIZE OMPI_PARENT_PORT "            \
    "SLURM_PROCID SLURM_LOCALID SLURM_GTIDS SLURM_TASK_PID SLURM_STEP_* SLURM_STEPID "             \
    "SLURM_NODEID SLURM_SRUN_COMM_* SLURM_CPU_BIND* MINIRUN_REPORT_JSON MINIRUN_TRACE_FILE "       \
    "MINIRUN_SHIPPED " ADDED_VARIABLES

/* Every login has these, even if nothing is forwarded. */
#define OF_ANY_LOGIN "HOME USER LOGNAME SHELL PATH"

/* Each export is NAME=VALUE, NAME or PREFIX*. */
static void export(const struct list *exports, const struct list *environment,
                   struct list *variables, struct finding **warnings)
{
    for (size_t i = 0; i < exports->count; i++) {
        const char *wanted = exports->items[i];
        bool found = strchr(wanted, '=');
        if (found)
            environment_put(variables, wanted);
        for (size_t k = 0; !strchr(wanted, '=') && k < environment->count; k++) {
            if (environment_matches(environment->items[k], wanted)) {
                environment_put(variables, environment->items[k]);
                found = true;
            }
        }
        if (!found)
            finding_append(warnings, finding_as_warning(finding_create(
                                         "usage", "variable-not-set", wanted,
                                         "%s is not set, so there is nothing to forward", wanted)));
    }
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
    struct forwarding forwarding = {
        .unwanted = text_format(OF_ANOTHER_LAUNCH " %s",
                                added_by_outer_launch ? added_by_outer_launch : "")};
    struct list own = {0};
    for (size_t i = 0; i < environment->count; i++) {
        const char *entry = environment->items[i];
        const bool of_a_node =
            environment_matches(entry, OF_A_NODE) ||
            (batch != BATCH_NONE && environment_matches(entry, OF_A_NODE_IN_A_BATCH_JOB));
        if (of_a_node || environment_matches(entry, OF_ANY_LOGIN))
            list_add(&forwarding.local_login, entry);
        if (of_a_node || environment_matches(entry, forwarding.unwanted))
            list_adopt(&own, text_copy_part(entry, environment_name_length(entry)));
        else if (!options->forward_only_named && strchr(entry, '='))
            list_add(&forwarding.variables, entry);
    }
    export(&options->exports, environment, &forwarding.variables, &forwarding.warnings);
    export(&options->daemon_exports, environment, &forwarding.daemon_variables,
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
