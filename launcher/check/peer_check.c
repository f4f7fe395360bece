/* Turns a round of probes of the network into failures, warnings and counts. */
#include "launcher/check/peer_check.h"

#include "common/text.h"
#include "launcher/network/path_fault.h"
#include "network/mpi_interface.h"

static void on_fault(void *checks, uint32_t node, struct finding *finding)
{
    node_check_note(&((struct node_check *)checks)[node], finding);
}

static void warn_of_second_name(struct node_check *first, struct node_check *second)
{
    /* With --launcher local, names are only labels. */
    if (first->node->starter->is_local && second->node->starter->is_local)
        return;
    const char *name = first->node->host->name;
    struct finding *warning =
        finding_create(STAGE_CHECK, FINDING_SAME_MACHINE, name, "is the same machine as %s", name);
    finding_detail(warning, DETAIL_SO, "its cores are given out twice");
    finding_detail(warning, DETAIL_TRY, "list it under one name");
    node_check_note(second, finding_as_warning(warning));
}

/* A node lists neither its loopback nor more than MOST_INTERFACES addresses. */
static bool lacks_interface(const struct node_network *network, const char *name)
{
    if (!network || network->interface_count == MOST_INTERFACES || text_equal(name, "lo"))
        return false;
    for (uint32_t i = 0; i < network->interface_count; i++)
        if (text_equal(network->interfaces[i].name, name))
            return false;
    return true;
}

static void check_mpi_interface(const struct advice *advice, struct node_check *checks)
{
    const char *name = advice->mpi_interface;
    for (uint32_t i = 0; name && *name && i < advice->map->node_count; i++)
        if (lacks_interface(advice->map->nodes[i].network, name))
            node_check_note(&checks[i], mpi_interface_describe_absence(STAGE_CHECK, name));
}

/* Does a path of that kind work, in the pair that begins with `first`? */
static bool pair_works(const struct network_map *map, const struct path *first, bool by_rdma)
{
    for (const struct path *path = first; path; path = map_next_path(map, path))
        if (path->result.outcome == PEER_WORKS && by_rdma == !path->target)
            return true;
    return false;
}

static bool begins_pair(const struct network_map *map, size_t path)
{
    return path == 0 || !map_next_path(map, &map->paths[path - 1]);
}

bool peer_check_is_in_doubt(const struct probe_round *round)
{
    const struct network_map *map = probe_round_advice(round).map;
    for (size_t i = 0; i < map->path_count; i++)
        if (path_fault_exists(&map->paths[i]))
            return true;
    for (uint32_t i = 0; i < map->node_count; i++)
        if (probe_round_has_missed(round, i))
            return true;
    return false;
}

static void warn_of_missed_node(struct node_check *check)
{
    struct finding *warning =
        finding_create(STAGE_CHECK, FINDING_CHECK_INCOMPLETE, "",
                       "did not answer in time, so its links to other nodes are not all tested");
    finding_detail(warning, DETAIL_TRY, "check it again, or with a longer --start-timeout");
    node_check_note(check, finding_as_warning(warning));
}

void peer_check_conclude(const struct probe_round *round, struct node_check *checks)
{
    struct advice advice = probe_round_advice(round);
    advice.stage = STAGE_CHECK;
    advice.blame = on_fault;
    advice.context = checks;
    check_mpi_interface(&advice, checks);
    advice_tell_faults(&advice);

    const struct network_map *map = advice.map;
    for (uint32_t i = 0; i < map->node_count; i++) {
        if (map->nodes[i].machine != i)
            warn_of_second_name(&checks[map->nodes[i].machine], &checks[i]);
        if (probe_round_has_missed(round, i))
            warn_of_missed_node(&checks[i]);
    }
    for (size_t i = 0; i < map->path_count; i++) {
        const struct path *path = &map->paths[i];
        if (!begins_pair(map, i))
            continue;
        checks[path->from].peers_by_tcp += pair_works(map, path, false);
        checks[path->from].peers_by_rdma += pair_works(map, path, true);
    }
}

static bool pair_is_tested(const struct network_map *map, const struct path *first)
{
    for (const struct path *path = first; path; path = map_next_path(map, path))
        if (path->result.outcome != PEER_UNTESTED)
            return true;
    return false;
}

char *peer_check_summarise(const struct probe_round *round)
{
    const struct network_map *map = probe_round_advice(round).map;
    if (map->machine_count < 2)
        return NULL;
    size_t tested = 0;
    size_t by_tcp = 0;
    size_t by_rdma = 0;
    for (size_t i = 0; i < map->path_count; i++) {
        if (!begins_pair(map, i))
            continue;
        tested += pair_is_tested(map, &map->paths[i]);
        by_tcp += pair_works(map, &map->paths[i], false);
        by_rdma += pair_works(map, &map->paths[i], true);
    }
    if (tested == 0)
        return text_copy("not tested: no port, or no address that may be called");
    struct buffer text = {0};
    buffer_format(&text, "%zu of %zu tested, %zu work by TCP", tested,
                  (size_t)map->machine_count * (map->machine_count - 1), by_tcp);
    if (by_rdma)
        buffer_format(&text, ", %zu by RDMA", by_rdma);
    return buffer_take(&text);
}
