/* Finds worlds and ranks by the names that libpmix has for them. */
#include "pmi/worlds.h"

#include "common/text.h"

#include <stdlib.h>

const struct server_world *worlds_find(const struct server_worlds *worlds, const char *name)
{
    for (size_t i = 0; i < worlds->count; i++)
        if (text_equal(worlds->each[i]->world->name, name))
            return worlds->each[i];
    return NULL;
}

static int by_number(const void *number, const void *rank)
{
    const uint32_t sought = *(const uint32_t *)number;
    const uint32_t found = ((const struct server_rank *)rank)->number;
    return (sought > found) - (sought < found);
}

void *worlds_find_rank(const struct server_worlds *worlds, const char *name, uint32_t rank)
{
    const struct server_world *world = worlds_find(worlds, name);
    const struct server_rank *found =
        world ? bsearch(&rank, world->ranks, world->rank_count, sizeof *found, by_number) : NULL;
    return found ? found->handle : NULL;
}
