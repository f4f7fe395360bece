/* Each setting leaves out only what needs a fabric or an accelerator. docs/performance.md has what
 * they save. */
#include "launcher/tools/quick_start.h"

#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"

#include <stdlib.h>

static const struct {
    const char *setting;
    const char *rivals; /* the user's choices that it would spoil, besides its own name */
} settings[] = {
    {"OMPI_MCA_pml=ob1", "OMPI_MCA_mtl OMPI_MCA_pml_ucx_* UCX_TLS UCX_NET_DEVICES FI_PROVIDER"},
    {"OMPI_MCA_btl=^ofi,uct,openib", "FI_PROVIDER"},
    /* UCX takes long to patch the allocator, which it does to keep memory registered. */
    {"UCX_MEM_EVENTS=no", ""},
    {"I_MPI_OFI_PROVIDER=tcp", "FI_PROVIDER I_MPI_FABRICS"},
};

static const char *find_in(const struct list *environment, const char *patterns)
{
    for (size_t i = 0; i < environment->count; i++)
        if (environment_matches(environment->items[i], patterns))
            return environment->items[i];
    return NULL;
}

/* Returns the user's NAME=VALUE to which the setting must yield, or NULL. A variable of the same
 * name wins by itself, where it is set, but Open MPI would prefer ours to the user's file. */
static const char *find_rival(const struct job *job, const char *setting, const char *rivals)
{
    char *name = text_copy_part(setting, environment_name_length(setting));
    const char *rival = find_in(&job->options.file_parameters, name);
    free(name);
    if (rival || !*rivals)
        return rival;
    rival = find_in(&job->options.file_parameters, rivals);
    if (!rival)
        rival = find_in(&job->forwarding.variables, rivals);
    for (size_t i = 0; i < job->options.app_count && !rival; i++)
        rival = find_in(&job->options.apps[i].environment, rivals);
    return rival;
}

struct list quick_start_choose_settings(const struct job *job)
{
    struct list chosen = {0};
    for (const struct node *node = job->nodes; node < job->nodes + job->node_count; node++) {
        if (node->state == NODE_READY && *node->special_device) {
            trace_event(job->parts.trace, node->id, "has %s, so --quick-start changes nothing",
                        node->special_device);
            return chosen;
        }
    }
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const char *rival = find_rival(job, settings[i].setting, settings[i].rivals);
        if (rival) {
            trace_event(job->parts.trace, TRACE_LAUNCHER, "--quick-start: %s yields to %s",
                        settings[i].setting, rival);
            continue;
        }
        list_add(&chosen, settings[i].setting);
        trace_event(job->parts.trace, TRACE_LAUNCHER, "--quick-start: %s, unless it is set",
                    settings[i].setting);
    }
    return chosen;
}
