/* Turns the ranks that a spawn names into a host for each new rank. */
#include "launcher/spawn_beside.h"

#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/plan/spawn_map.h"
#include "launcher/state/rank_table.h"

#include <stdlib.h>
#include <string.h>

static int count_on_nodes(const struct job *job, const char *target, uint32_t *counts,
                          struct error *error)
{
    char *name = text_copy_part(target, strcspn(target, " "));
    const struct rank_table *table = rank_table_named(job, name);
    free(name);
    const char *one_rank = text_after(target, " ");
    uint32_t first = 0;
    if (!table || (one_rank && !text_to_number(one_rank, table->world.size - 1, &first)))
        return error_set(error, "it is to run beside a rank that the job does not have");
    for (uint32_t rank = first; rank < (one_rank ? first + 1 : table->world.size); rank++)
        counts[table->world.node_of[rank]]++;
    return 0;
}

static int name_hosts(const struct job *job, struct app *app, const uint32_t *counts,
                      struct error *error)
{
    const char *per_node = world_hint(app, HINT_BESIDE_PER_NODE);
    const char *per_rank = world_hint(app, HINT_BESIDE_PER_RANK);
    uint32_t each = 0;
    if (!per_node == !per_rank ||
        !text_to_number(per_node ? per_node : per_rank, MOST_RANKS_PER_NODE, &each))
        return error_set(error,
                         "colocation takes either a count for each node or one for each rank");
    struct buffer hosts = {0};
    app->count = 0;
    for (uint32_t node = 0; node < job->node_count; node++) {
        const uint64_t wanted = (uint64_t)each * (per_node ? counts[node] > 0 : counts[node]);
        for (uint64_t i = 0; i < wanted && app->count <= MOST_RANKS; i++, app->count++)
            buffer_format(&hosts, "%u ", node);
    }
    environment_set(&app->hints, HINT_RANK_HOSTS, "%s", buffer_text(&hosts));
    buffer_clear(&hosts);
    return 0;
}

int spawn_beside_resolve(const struct job *job, struct app *app, struct error *error)
{
    environment_unset(&app->hints, HINT_RANK_HOSTS); /* only we may set it */
    if (!world_hint(app, HINT_BESIDE))
        return 0;
    struct list targets = {0};
    list_split(&targets, world_hint(app, HINT_BESIDE), "\n");
    uint32_t *counts = memory_new(job->node_count, sizeof *counts);
    int result = 0;
    for (size_t i = 0; i < targets.count && result == 0; i++)
        result = count_on_nodes(job, targets.items[i], counts, error);
    if (result == 0)
        result = name_hosts(job, app, counts, error);
    free(counts);
    list_clear(&targets);
    return result;
}
