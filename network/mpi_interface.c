/* Each MPI library sends TCP through Open MPI's own code, UCX or libfabric. It is not known which
 * of them a program uses, so all are told. */
#include "network/mpi_interface.h"

#include "common/environment.h"
#include "common/memory.h"
#include "network/interfaces.h"

static const struct {
    const char *name;
    const char *rival; /* the library refuses to start if both are set */
    bool lists_all_devices;
} settings[] = {
    {"OMPI_MCA_btl_tcp_if_include", "OMPI_MCA_btl_tcp_if_exclude", false},
    {"UCX_NET_DEVICES", NULL, true},
    {"FI_TCP_IFACE", NULL, false},
    {"FI_SOCKETS_IFACE", NULL, false},
};

struct finding *mpi_interface_describe_absence(enum stage stage, const char *name)
{
    struct finding *failure =
        finding_create(stage, FINDING_NO_SUCH_INTERFACE, name,
                       "--mpi-iface %s: there is no such interface with an address", name);
    finding_detail(failure, DETAIL_TRY, "one that `ip -brief address` shows on every node");
    return failure;
}

struct finding *mpi_interface_check(const char *name)
{
    return interfaces_include(name) ? NULL : mpi_interface_describe_absence(STAGE_DAEMON, name);
}

static const char *choice_for(size_t setting, const struct list *environment)
{
    const char *rival = settings[setting].rival;
    if (environment_get(environment, settings[setting].name))
        return settings[setting].name;
    return rival && environment_get(environment, rival) ? rival : NULL;
}

void mpi_interface_add_variables(const char *name, const struct list *rdma_ports,
                                 const struct list *environment, struct list *variables)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        if (choice_for(i, environment))
            continue;
        struct buffer entry = {0};
        buffer_format(&entry, "%s=%s", settings[i].name, name);
        for (size_t k = 0; settings[i].lists_all_devices && k < rdma_ports->count; k++)
            buffer_format(&entry, ",%s", rdma_ports->items[k]);
        list_adopt(variables, buffer_take(&entry));
    }
}

const char *mpi_interface_find_choice(const struct list *environment)
{
    const char *choice = NULL;
    for (size_t i = 0; i < COUNT_OF(settings) && !choice; i++)
        choice = choice_for(i, environment);
    return choice;
}
