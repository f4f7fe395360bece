/* One MPI_COMM_WORLD: its programs and where their ranks run. */
#include "pmi/world.h"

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

/* How many ranks from `first` on, and before `end`, are on the same node as it. */
static uint32_t run_length(const uint32_t *node_of, uint32_t first, uint32_t end)
{
    uint32_t length = 1;
    while (first + length < end && node_of[first + length] == node_of[first])
        length++;
    return length;
}

static uint32_t shortest_period(const uint32_t *node_of, uint32_t size)
{
    uint32_t period = run_length(node_of, 0, size);
    while (period < size &&
           memcmp(node_of, node_of + period, (size - period) * sizeof *node_of) != 0)
        period++;
    return period;
}

/* "(vector,(first node,nodes,ranks on each),...)", repeated until the ranks run out. */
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
    const uint32_t end = shortest_period(node_of, world->size);
    struct buffer text = {0};
    buffer_format(&text, "(vector");
    for (uint32_t rank = 0; rank < end;) {
        const uint32_t first = node_of[rank];
        const uint32_t each = run_length(node_of, rank, end);
        uint32_t nodes = 0;
        for (;
             rank < end && node_of[rank] == first + nodes && run_length(node_of, rank, end) == each;
             rank += each)
            nodes++;
        buffer_format(&text, ",(%u,%u,%u)", first, nodes, each);
    }
    buffer_format(&text, ")");
    free(node_of);
    free(numbers);
    return buffer_take(&text);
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
        pack_text(out, world->apps[i].hosts);
    }
    pack_list(out, &world->node_names);
    pack_u32(out, world->size);
    for (uint32_t rank = 0, length = 0; rank < world->size; rank += length) {
        length = run_length(world->node_of, rank, world->size);
        pack_u32(out, world->node_of[rank]);
        pack_u32(out, length - 1);
    }
    pack_u32(out, world->universe_size);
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
        app->hosts = text_copy(unpack_text(in));
        in->failed |= app->argv.count == 0;
    }
    in->failed |= world->app_count == 0;
    unpack_list(in, &world->node_names);
    world->size = unpack_below(in, MOST_RANKS + 1);
    world->node_of = memory_new(world->size, sizeof *world->node_of);
    for (uint32_t rank = 0; rank < world->size && !in->failed;) {
        const uint32_t node = unpack_below(in, world->node_names.count);
        for (uint32_t left = unpack_below(in, world->size - rank) + 1; left > 0; left--)
            world->node_of[rank++] = node;
    }
    world->universe_size = unpack_u32(in);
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
        free(world->apps[i].hosts);
    }
    free(world->apps);
    free(world->name);
    free(world->node_of);
    free(world->parent);
    list_clear(&world->node_names);
    list_clear(&world->preset);
    *world = (struct world){0};
}
