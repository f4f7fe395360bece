/* The words for network faults. A probe shows what happens to minirun's own packets, on one port.
 * Only a rank's socket or its library's error message shows that the job has suffered too. */
#include "launcher/network/advice.h"

#include "common/memory.h"
#include "common/text.h"
#include "launcher/text/host_range.h"

#include <stdlib.h>

#define OPEN_FIREWALL "open TCP between the nodes, on all ports: MPI libraries choose their own"

static const struct {
    enum finding_kind kind;
    const char *meaning;
    const char *cure;
} faults[PEER_OUTCOME_COUNT] = {
    [PEER_DROPPED] = {FINDING_NETWORK_DROPPED,
                      "gets no answer, although minirun reaches both nodes: a firewall drops it",
                      OPEN_FIREWALL},
    [PEER_REJECTED] = {FINDING_NETWORK_REJECTED,
                       "is turned away, although minirun listens there: a firewall rejects it",
                       OPEN_FIREWALL},
    [PEER_NO_ROUTE] = {FINDING_NETWORK_NO_ROUTE, "finds no route",
                       "add a route to that address; `ip route get` tests it"},
    [PEER_DEAD_END] = {FINDING_NETWORK_DEAD_END,
                       "finds nobody with that address on the subnet: the interface leads nowhere",
                       "connect that interface, or take it down"},
    [PEER_STRANGER] = {FINDING_NETWORK_WRONG_PEER,
                       "is answered by something else: another host has that address, or a proxy",
                       "give the node an address of its own"},
    [PEER_LARGE_LOST] = {FINDING_NETWORK_MTU,
                         "connects, and small packets pass, but large ones vanish",
                         "lower the MTU on the nodes, or raise it on the switches between them"},
    [PEER_RDMA_FAILED] = {FINDING_NETWORK_RDMA, "finds the node on the fabric, but cannot connect",
                          "test the fabric between them, with rping for example"},
};

static const char *name_of(const struct advice *advice, uint32_t node)
{
    return advice->map->nodes[node].name;
}

static void add_cures(const struct advice *advice, struct finding *finding, const char *cure)
{
    const char *best = path_fault_best_interface(advice->map);
    if (!best || finding->kind == FINDING_NETWORK_RDMA) {
        finding_detail(finding, DETAIL_TRY, "%s", cure);
        return;
    }
    if (advice->overriding)
        finding_detail(finding, DETAIL_NOTE, "%s is set, and wins over --mpi-iface",
                       advice->overriding);
    if (text_equal(best, advice->mpi_interface))
        finding_detail(finding, DETAIL_TRY, "%s", cure);
    else
        finding_detail(finding, DETAIL_TRY, "--mpi-iface %s\nor %s", best, cure);
}

/* What the probe of this path saw. */
static void add_evidence(const struct advice *advice, struct finding *finding, enum detail_key key,
                         const struct path *path)
{
    const struct peer_result *result = &path->result;
    struct buffer text = {0};
    buffer_format(&text, "a probe from %s to %s (", name_of(advice, path->from),
                  name_of(advice, path->to));
    if (path->target)
        buffer_format(&text, "%s port %u)", path->target->address, path->port);
    else
        buffer_format(&text, "RDMA port %u)", path->port);
    buffer_format(&text, "\n%s", faults[result->outcome].meaning);
    finding_detail(finding, key, "%s", buffer_text(&text));
    buffer_clear(&text);
    if (result->outcome == PEER_LARGE_LOST && path->target)
        finding_detail(finding, DETAIL_SIZE, "the MTU is %u from %s, and %u on %s's %s",
                       result->packet_size, name_of(advice, path->from), path->target->mtu,
                       name_of(advice, path->to), path->target->name);
    /* For TCP the system misleads: it says "No route to host" for a firewall too. */
    if (*result->reason && (!path->target || result->outcome == PEER_STRANGER))
        finding_detail(finding, DETAIL_ITS_VIEW, "%s", result->reason);
}

/* The paths that failed alike, and the nodes at their ends. */
struct group {
    size_t failed;
    size_t tested; /* on that interface */
    bool *is_blamed;
    struct list blamed;
    struct list others;
    bool fails_inward;          /* from another node to a blamed one */
    const struct path *outward; /* one that fails from a blamed node to another; or NULL */
};

static struct group gather(const struct advice *advice, const struct path *example)
{
    const struct network_map *map = advice->map;
    struct group group = {.is_blamed = path_fault_blame(map, example)};
    bool *is_involved = memory_new(map->node_count, sizeof *is_involved);
    for (const struct path *path = map->paths; path < map->paths + map->path_count; path++) {
        group.tested += path->result.outcome != PEER_UNTESTED &&
                        text_equal(map_path_name(path), map_path_name(example));
        if (!path_fault_is_alike(path, example))
            continue;
        group.failed++;
        is_involved[path->from] = is_involved[path->to] = true;
        group.fails_inward |= !group.is_blamed[path->from];
        if (!group.outward && !group.is_blamed[path->to])
            group.outward = path;
    }
    for (uint32_t i = 0; i < map->node_count; i++) {
        group.is_blamed[i] &= is_involved[i];
        if (is_involved[i])
            list_add(group.is_blamed[i] ? &group.blamed : &group.others, name_of(advice, i));
    }
    free(is_involved);
    return group;
}

static void clear_group(struct group *group)
{
    free(group->is_blamed);
    list_clear(&group->blamed);
    list_clear(&group->others);
}

/* It follows the names of the blamed nodes. Allocated. */
static char *write_headline(const struct group *group, const struct path *example)
{
    char *others = host_range_fold(&group->others);
    const char *whom = *others ? others : "each other";
    struct buffer text = {0};
    if (example->cause->result.outcome == PEER_LARGE_LOST)
        buffer_format(&text, "cannot exchange large packets with %s", whom);
    else if (group->fails_inward && !group->outward)
        buffer_format(&text, "cannot be reached from %s", whom);
    else
        buffer_format(&text, "cannot reach %s", whom);
    buffer_format(&text, " %s %s", example->target ? "on" : "by", map_path_name(example));
    free(others);
    return buffer_take(&text);
}

/* How much the fault matters, where no rank is known to have met it. */
static void add_consequence(const struct advice *advice, struct finding *finding,
                            const struct path *path)
{
    const struct map_node *nodes = advice->map->nodes;
    if (path->pair_fails)
        finding_detail(finding, DETAIL_SO, "no path between them works");
    else if (!path->target)
        finding_detail(finding, DETAIL_SO, "a job may hang, if its MPI library uses RDMA");
    else if (nodes[path->from].network->fabric_ports && nodes[path->to].network->fabric_ports)
        finding_detail(finding, DETAIL_SO,
                       "this may be harmless: both nodes have a fabric, which needs no TCP");
    else
        finding_detail(finding, DETAIL_SO, "a job may hang, if its MPI library uses %s",
                       path->target->name);
}

static void tell_group(const struct advice *advice, const struct path *example)
{
    const enum peer_outcome outcome = example->cause->result.outcome;
    struct group group = gather(advice, example);
    char *headline = write_headline(&group, example);
    struct finding *finding =
        finding_create(advice->stage, faults[outcome].kind, map_path_name(example), "%s", headline);
    if (advice->stage != STAGE_CHECK || !example->pair_fails)
        finding_as_warning(finding);
    /* The evidence must point the way that the headline does. */
    add_evidence(advice, finding, DETAIL_BECAUSE, (group.outward ? group.outward : example)->cause);
    if (group.failed > 1)
        finding_detail(finding, DETAIL_LIKEWISE, "%zu of %zu probes there failed", group.failed,
                       group.tested);
    add_consequence(advice, finding, example);
    /* In a job this would read as a cure, but the MPI library's ports do not follow it. */
    if (example->target && advice->stage == STAGE_CHECK)
        finding_detail(finding, DETAIL_NOTE, "--port-range chooses the port that is probed");
    add_cures(advice, finding, faults[outcome].cure);
    for (uint32_t i = 0; i < advice->map->node_count; i++)
        if (group.is_blamed[i])
            advice->blame(advice->context, i, finding_copy(finding));
    finding_destroy(finding);
    free(headline);
    clear_group(&group);
}

/* Has the user kept the MPI library away from it? */
static bool is_avoided(const struct advice *advice, const struct interface *interface)
{
    return interface && advice->mpi_interface && !advice->overriding &&
           !text_equal(interface->name, advice->mpi_interface);
}

#define SHARED_ADDRESS_CURE "take that interface down, or give each node an address of its own"

static void tell_shared_address(const struct advice *advice, const struct map_address *owners,
                                size_t count)
{
    const struct interface *interface = owners->interface;
    struct finding *finding = finding_as_warning(
        finding_create(advice->stage, FINDING_NETWORK_SHARED_ADDRESS, interface->name,
                       "have the same address, %s on %s", interface->address, interface->name));
    finding_detail(finding, DETAIL_SO,
                   "an MPI library that calls it reaches the wrong node, and may hang");
    add_cures(advice, finding, SHARED_ADDRESS_CURE);
    for (size_t i = 0; i < count; i++)
        advice->blame(advice->context, owners[i].node, finding_copy(finding));
    finding_destroy(finding);
}

void advice_tell_faults(const struct advice *advice)
{
    const struct network_map *map = advice->map;
    bool *is_told = memory_new(map->path_count, sizeof *is_told);
    for (size_t i = 0; i < map->path_count; i++) {
        const struct path *path = &map->paths[i];
        if (is_told[i] || !path_fault_exists(path) ||
            (!path->pair_fails && is_avoided(advice, path->target)))
            continue;
        tell_group(advice, path);
        for (size_t k = i; k < map->path_count; k++)
            is_told[k] |= path_fault_is_alike(path, &map->paths[k]);
    }
    free(is_told);
    for (size_t i = 0, count = 0; i < map->address_count; i += count) {
        map_find(map, map->addresses[i].interface->address, &count);
        if (count > 1 && !is_avoided(advice, map->addresses[i].interface))
            tell_shared_address(advice, &map->addresses[i], count);
    }
}

/* Allocated. */
static char *describe_symptom(const struct advice *advice, const struct suspect *suspect)
{
    const struct symptom *symptom = suspect->symptom;
    /* Only that symptom may lack a target. */
    if (symptom->kind == SYMPTOM_WRONG_PROCESS || !suspect->target)
        return text_copy("Open MPI has reached the wrong process");
    struct buffer text = {0};
    if (symptom->kind == SYMPTOM_UNANSWERED)
        buffer_format(&text, "has tried for %u s to connect", symptom->seconds);
    else if (symptom->kind == SYMPTOM_RETRANSMITTING)
        buffer_format(&text, "has had no answer for %u s to what it sends", symptom->seconds);
    else
        buffer_format(&text, "Open MPI cannot connect");
    const bool is_shared = map_is_shared(advice->map, symptom->address);
    buffer_format(&text, " to %s (%s port %u, %s)",
                  is_shared ? "another node" : name_of(advice, suspect->target->node),
                  symptom->address, symptom->port, suspect->target->interface->name);
    return buffer_take(&text);
}

static void explain_by_probe(const struct advice *advice, struct finding *finding,
                             const struct path *path)
{
    const enum peer_outcome outcome = path->cause->result.outcome;
    finding->kind = faults[outcome].kind;
    add_evidence(advice, finding, DETAIL_CAUSE, path->cause);
    struct group group = gather(advice, path);
    char *blamed = host_range_fold(&group.blamed);
    if (group.failed > 1)
        finding_detail(finding, DETAIL_LIKEWISE, "%zu of %zu probes there failed; look at %s",
                       group.failed, group.tested, blamed);
    add_cures(advice, finding, faults[outcome].cure);
    free(blamed);
    clear_group(&group);
}

static void explain_by_sharing(const struct advice *advice, struct finding *finding,
                               const struct interface *interface)
{
    size_t count = 0;
    const struct map_address *owners = map_find(advice->map, interface->address, &count);
    struct list names = {0};
    for (size_t i = 0; i < count; i++)
        list_add(&names, name_of(advice, owners[i].node));
    char *nodes = host_range_fold(&names);
    finding->kind = FINDING_NETWORK_SHARED_ADDRESS;
    finding_detail(finding, DETAIL_CAUSE, "%s have the same address, %s on %s", nodes,
                   interface->address, interface->name);
    add_cures(advice, finding, SHARED_ADDRESS_CURE);
    free(nodes);
    list_clear(&names);
}

/* The probe has passed, so it says nothing for or against any interface. */
static void explain_by_port(const struct advice *advice, struct finding *finding,
                            const struct path *path)
{
    finding->kind = FINDING_NETWORK_DROPPED;
    finding_detail(finding, DETAIL_CAUSE,
                   "%s listens on that port and has room, but the call does not arrive.\n"
                   "A probe connects to port %u: a firewall admits only some ports",
                   name_of(advice, path->to), path->port);
    finding_detail(finding, DETAIL_TRY, OPEN_FIREWALL);
}

static void admit_ignorance(struct finding *finding, const struct path *path)
{
    if (path && path->result.outcome != PEER_UNTESTED)
        finding_detail(finding, DETAIL_BUT,
                       "a probe connects to port %u there. Perhaps a firewall admits only some\n"
                       "ports, or the process there takes no connections",
                       path->port);
    else
        finding_detail(finding, DETAIL_BUT, "no probe could test that, so the cause is unknown");
}

struct finding *advice_describe_suspect(const struct advice *advice, const struct suspect *suspect)
{
    const struct interface *interface = suspect->target ? suspect->target->interface : NULL;
    char *message = describe_symptom(advice, suspect);
    struct finding *finding = finding_create(advice->stage, FINDING_NETWORK_STALLED,
                                             interface ? interface->name : "", "%s", message);
    free(message);
    if (suspect->is_confirmed && suspect->path)
        explain_by_probe(advice, finding, suspect->path);
    else if (suspect->is_confirmed && interface)
        explain_by_sharing(advice, finding, interface);
    else if (suspect->is_filtered && suspect->path)
        explain_by_port(advice, finding, suspect->path);
    else
        admit_ignorance(finding, suspect->path);
    return finding_as_warning(finding);
}
