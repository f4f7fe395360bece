/* One MPI_COMM_WORLD: its programs and where their ranks run. */
#include "protocol/world.h"

#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

struct app *world_add_app(struct world *world)
{
    world->apps = memory_grow(world->apps, world->app_count, sizeof *world->apps);
    return &world->apps[world->app_count++];
}

uint32_t world_app_of(const struct world *world, uint32_t rank)
{
    uint32_t app = 0;
    for (; app + 1 < world->app_count && rank >= world->apps[app].count; app++)
        rank -= world->apps[app].count;
    return app;
}

const char *world_hint(const struct app *app, const char *key)
{
    return environment_get(&app->hints, key);
}

/* How many ranks from `first` on, and before `end`, are on the same node as it. */
static uint32_t run_length(const uint32_t *node_of, uint32_t first, uint32_t end)
{
    uint32_t length = 1;
    while (first + length < end && node_of[first + length] == node_of[first])
        length++;
    return length;
}

/* So many nodes in a row, from the first on, each take so many ranks. */
struct block {
    uint32_t first;
    uint32_t nodes;
    uint32_t each;
};

static struct block block_at(const uint32_t *node_of, uint32_t rank, uint32_t end)
{
    struct block block = {.first = node_of[rank], .each = run_length(node_of, rank, end)};
    for (; rank < end && node_of[rank] == block.first + block.nodes &&
           run_length(node_of, rank, end) == block.each;
         rank += block.each)
        block.nodes++;
    return block;
}

/* "(vector,(first node,nodes,ranks on each),...)". MPICH would repeat a shorter pattern, but Intel
 * MPI does not, so every rank is described. */
char *world_process_mapping(const struct world *world)
{
    /* MPICH wants the nodes numbered without gaps. Here 0 means "not seen yet". */
    uint32_t *numbers = memory_new(world->node_names.count, sizeof *numbers);
    uint32_t *node_of = memory_new(world->size, sizeof *node_of);
    for (uint32_t rank = 0, seen = 0; rank < world->size; rank++) {
        uint32_t *number = &numbers[world->node_of[rank]];
        if (*number == 0)
            *number = ++seen;
        node_of[rank] = *number - 1;
    }
    const uint32_t end = world->size;
    struct buffer text = {0};
    buffer_format(&text, "(vector");
    for (uint32_t rank = 0; rank < end;) {
        const struct block block = block_at(node_of, rank, end);
        buffer_format(&text, ",(%u,%u,%u)", block.first, block.nodes, block.each);
        rank += block.nodes * block.each;
    }
    buffer_format(&text, ")");
    free(node_of);
    free(numbers);
    return buffer_take(&text);
}

/* Each block is followed by how often it comes in a row. All counts travel less one. */
static void pack_map(struct buffer *out, const struct world *world)
{
    for (uint32_t rank = 0; rank < world->size;) {
        const uint32_t *start = &world->node_of[rank];
        const struct block block = block_at(world->node_of, rank, world->size);
        const uint32_t length = block.nodes * block.each;
        uint32_t repeats = 0;
        for (rank += length; length <= world->size - rank &&
                             memcmp(start, &world->node_of[rank], length * sizeof *start) == 0;
             rank += length)
            repeats++;
        pack_u32(out, block.first);
        pack_u32(out, block.nodes - 1);
        pack_u32(out, block.each - 1);
        pack_u32(out, repeats);
    }
}

static void unpack_map(struct unpack *in, struct world *world)
{
    world->node_of = memory_new(world->size, sizeof *world->node_of);
    for (uint32_t rank = 0; rank < world->size && !in->failed;) {
        const uint32_t left = world->size - rank;
        const uint32_t first = unpack_below(in, world->node_names.count);
        const uint32_t nodes = unpack_below(in, world->node_names.count - first) + 1;
        const uint32_t each = unpack_below(in, left / nodes) + 1;
        const uint32_t times = unpack_below(in, left / nodes / each) + 1;
        for (uint32_t i = 0; !in->failed && i < nodes * each * times; i++)
            world->node_of[rank++] = first + i / each % nodes;
    }
}

void world_pack(struct buffer *out, const struct world *world)
{
    pack_u32(out, world->id);
    pack_text(out, world->name);
    pack_u32(out, world->app_count);
    for (uint32_t i = 0; i < world->app_count; i++) {
        pack_u32(out, world->apps[i].count);
        pack_list(out, &world->apps[i].argv);
        pack_list(out, &world->apps[i].environment);
        pack_text(out, world->apps[i].directory);
        pack_list(out, &world->apps[i].hints);
    }
    pack_list(out, &world->node_names);
    pack_u32(out, world->size);
    pack_map(out, world);
    pack_u32(out, world->universe_size);
    pack_u32(out, world->first_global_rank);
    pack_list(out, &world->policy);
    pack_text(out, world->parent);
    pack_u32(out, world->parent_rank);
    pack_list(out, &world->preset);
}

void world_unpack(struct unpack *in, struct world *world)
{
    *world = (struct world){.id = unpack_u32(in)};
    world->name = text_copy(unpack_text(in));
    for (uint32_t left = unpack_count(in); left > 0 && !in->failed; left--) {
        struct app *app = world_add_app(world);
        app->count = unpack_u32(in);
        unpack_list(in, &app->argv);
        unpack_list(in, &app->environment);
        app->directory = text_copy(unpack_text(in));
        unpack_list(in, &app->hints);
        in->failed |= app->argv.count == 0;
    }
    in->failed |= world->app_count == 0;
    unpack_list(in, &world->node_names);
    world->size = unpack_below(in, MOST_RANKS + 1);
    unpack_map(in, world);
    world->universe_size = unpack_u32(in);
    world->first_global_rank = unpack_u32(in);
    unpack_list(in, &world->policy);
    world->parent = text_copy(unpack_text(in));
    world->parent_rank = unpack_u32(in);
    unpack_list(in, &world->preset);
}

void world_clear(struct world *world)
{
    for (uint32_t i = 0; i < world->app_count; i++) {
        list_clear(&world->apps[i].argv);
        list_clear(&world->apps[i].environment);
        free(world->apps[i].directory);
        list_clear(&world->apps[i].hints);
    }
    free(world->apps);
    free(world->name);
    free(world->node_of);
    free(world->parent);
    list_clear(&world->node_names);
    list_clear(&world->policy);
    list_clear(&world->preset);
    *world = (struct world){0};
}
