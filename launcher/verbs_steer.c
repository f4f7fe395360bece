/* Keeps MPI libraries away from verbs libraries that are proven to crash or not to load. Every
 * rank is steered or none is, because both ends of a connection must choose alike. */
#include "launcher/verbs.h"

#include "bridge/bridge.h"
#include "common/environment.h"
#include "common/memory.h"

/* libibverbs's limit on a path in sysfs. */
enum { VERBS_LONGEST_PATH = 256 };

static const char *const steering[] = {
    "OMPI_MCA_pml=ob1",    "OMPI_MCA_btl=^openib,ofi,uct,usnic",
    "UCX_TLS=tcp,self,sm", "UCX_MODULES=^ib,rdmacm",
    "FI_PROVIDER=tcp",
};

#define TRANSPORT_CHOICES                                                                          \
    "OMPI_MCA_pml OMPI_MCA_btl OMPI_MCA_mtl UCX_TLS UCX_NET_DEVICES UCX_MODULES FI_PROVIDER "      \
    "I_MPI_FABRICS I_MPI_OFI_PROVIDER MPIR_CVAR_OFI_USE_PROVIDER"
/* With one of these for daemons alone, their verbs libraries may not be the ranks'. */
#define LIBRARY_CHOICES LOADER_VARIABLES " RDMAV_DRIVERS IBV_DRIVERS"

static const char *find_matching(const struct list *environment, const char *patterns)
{
    for (size_t i = 0; i < environment->count; i++)
        if (environment_matches(environment->items[i], patterns))
            return environment->items[i];
    return NULL;
}

/* The setting with which the user has taken the matter in hand, or NULL. */
static const char *find_users_choice(const struct job *job)
{
    const char *choice = find_matching(&job->forwarding.variables, TRANSPORT_CHOICES);
    for (size_t i = 0; i < job->options.section_count && !choice; i++)
        choice = find_matching(&job->options.sections[i].environment, TRANSPORT_CHOICES);
    return choice ? choice : find_matching(&job->forwarding.daemon_variables, LIBRARY_CHOICES);
}

/* Whatever it is told to use, libfabric lists the verbs devices, and that loads their providers.
 * libibverbs finds none, by sysfs or by netlink, if SYSFS_PATH leaves no room for their names. */
static void steer(struct list *environment)
{
    for (size_t i = 0; i < COUNT_OF(steering); i++)
        environment_put(environment, steering[i]);
    environment_set(environment, "SYSFS_PATH", "/minirun-hides-verbs/%0*d", VERBS_LONGEST_PATH, 0);
}

static struct finding *describe(const struct finding *fault, const char *choice)
{
    if (!bridge_blames_libraries(fault))
        return finding_create("rdma", "verbs-slow", "", "verbs may hang the MPI library too: %s",
                              fault->message);
    struct finding *notice = NULL;
    if (choice) {
        notice = finding_create("rdma", "verbs-broken", fault->subject,
                                "verbs is broken, and the MPI library may crash on it");
        finding_detail(notice, "cause", "%s", fault->message);
        finding_detail(notice, "not steered", "to TCP, because %.*s is set",
                       (int)environment_name_length(choice), choice);
        return notice;
    }
    notice = finding_create("rdma", "verbs-steered", fault->subject,
                            "verbs is broken, so THE JOB WILL BE SLOWER: every rank's MPI library "
                            "is steered to TCP and shared memory");
    finding_detail(notice, "cause", "%s", fault->message);
    finding_detail(notice, "try", "repair the verbs libraries there; --no-steer turns this off");
    return notice;
}

void verbs_steer(struct job *job)
{
    if (job->options.never_steer)
        return;
    const char *choice = find_users_choice(job);
    bool is_proven = false;
    for (uint32_t i = 0; i < job->node_count; i++)
        is_proven |= bridge_blames_libraries(job->nodes[i].broken_verbs);
    if (is_proven && !choice)
        steer(&job->late_environment);
    for (uint32_t i = 0; i < job->node_count; i++)
        if (job->nodes[i].broken_verbs)
            job_note(job, &job->nodes[i],
                     finding_as_warning(describe(job->nodes[i].broken_verbs, choice)));
}
