/* The variables that keep MPI libraries away from verbs, and the warnings that go with them. */
#include "rdma/rdma_steer.h"

#include "common/environment.h"
#include "common/memory.h"
#include "rdma/rdma_client.h"

/* libibverbs's limit on a path in sysfs. */
enum { VERBS_LONGEST_PATH = 256 };

/* They exclude rather than list, so that GPU memory, PSM2 and CXI go on working. */
static const char *const steering[] = {
    "OMPI_MCA_btl=^openib,ofi,uct,usnic",
    "UCX_TLS=^ib",
    "UCX_MODULES=^ib,rdmacm",
    "UCX_WARN_INVALID_CONFIG=n", /* or it complains on stdout that there is no ib to leave out */
    "FI_PROVIDER=^verbs",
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

const char *rdma_steer_choice_for_ranks(const struct list *environment)
{
    return find_matching(environment, TRANSPORT_CHOICES);
}

const char *rdma_steer_choice_for_daemons(const struct list *environment)
{
    return find_matching(environment, LIBRARY_CHOICES);
}

/* Whatever it is told to use, libfabric lists the verbs devices, and that loads their providers.
 * libibverbs finds none, by sysfs or by netlink, if SYSFS_PATH leaves no room for their names. */
void rdma_steer_add_variables(struct list *environment)
{
    for (size_t i = 0; i < COUNT_OF(steering); i++)
        environment_put(environment, steering[i]);
    environment_set(environment, "SYSFS_PATH", "/minirun-hides-verbs/%0*d", VERBS_LONGEST_PATH, 0);
}

static struct finding *describe(const struct finding *fault, const char *choice)
{
    if (!rdma_client_blames_libraries(fault))
        return finding_create(STAGE_RDMA, FINDING_VERBS_SLOW, "",
                              "verbs may hang the MPI library too: %s", fault->message);
    struct finding *notice = NULL;
    if (choice) {
        notice = finding_create(STAGE_RDMA, FINDING_VERBS_BROKEN, fault->subject,
                                "verbs is broken, and the MPI library may crash on it");
        finding_detail(notice, DETAIL_CAUSE, "%s", fault->message);
        finding_detail(notice, DETAIL_NOT_STEERED, "because %.*s is set",
                       (int)environment_name_length(choice), choice);
        return notice;
    }
    notice = finding_create(STAGE_RDMA, FINDING_VERBS_STEERED, fault->subject,
                            "verbs is broken, so THE JOB WILL BE SLOWER: every rank's MPI library "
                            "is steered away from it");
    finding_detail(notice, DETAIL_CAUSE, "%s", fault->message);
    finding_detail(notice, DETAIL_TRY,
                   "repair the verbs libraries there; --no-steer turns this off");
    return notice;
}

struct finding *rdma_steer_warning(const struct finding *fault, const char *choice)
{
    return finding_as_warning(describe(fault, choice));
}
