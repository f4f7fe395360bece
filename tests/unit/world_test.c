/* The process mapping, from which MPICH learns which ranks share a node. */
#include "protocol/world.h"

#include "common/memory.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { NODES = 3, LONGEST = 8 };

/* `nodes` has a digit for each rank. */
static char *map(const char *nodes)
{
    struct world world = {.size = (uint32_t)strlen(nodes)};
    world.node_of = memory_new(world.size, sizeof *world.node_of);
    for (uint32_t rank = 0; rank < world.size; rank++)
        world.node_of[rank] = (uint32_t)(nodes[rank] - '0');
    list_split(&world.node_names, "a b c", " ");
    char *mapping = world_process_mapping(&world);
    world_clear(&world);
    return mapping;
}

static void describes_every_rank_in_few_words(void **state)
{
    (void)state;
    static const char *const examples[][2] = {
        {"0", "(vector,(0,1,1))"},
        {"001122", "(vector,(0,3,2))"},
        {"01010", "(vector,(0,2,1),(0,2,1),(0,1,1))"},
        {"00012", "(vector,(0,1,3),(1,2,1))"},
        {"2200", "(vector,(0,2,2))"}, /* nodes are numbered as they appear */
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        char *mapping = map(examples[i][0]);
        assert_string_equal(mapping, examples[i][1]);
        free(mapping);
    }
}

/* Reads a mapping as a client does, starting over until every rank has a node. */
static void expand(const char *mapping, long node_of[LONGEST])
{
    char *at = NULL;
    for (int rank = 0; rank < LONGEST;) {
        if (!at || !strchr(at, '('))
            at = strchr(mapping, ',');
        const long first = strtol(strchr(at, '(') + 1, &at, 10);
        const long nodes = strtol(at + 1, &at, 10);
        const long each = strtol(at + 1, &at, 10);
        assert_true(nodes > 0 && each > 0);
        for (long i = 0; i < nodes * each && rank < LONGEST; i++)
            node_of[rank++] = first + i / each;
    }
}

static void check_neighbours(const char *nodes)
{
    long node_of[LONGEST];
    char *mapping = map(nodes);
    expand(mapping, node_of);
    for (size_t one = 0; nodes[one]; one++)
        for (size_t other = 0; other < one; other++)
            if ((nodes[one] == nodes[other]) != (node_of[one] == node_of[other]))
                fail_msg("%s became %s", nodes, mapping);
    free(mapping);
}

/* Returns the packed size. */
static size_t send_and_compare(struct world *world)
{
    list_add(&world_add_app(world)->argv, "app");
    struct buffer packed = {0};
    world_pack(&packed, world);
    struct unpack in = unpack_buffer(&packed);
    struct world copy;
    world_unpack(&in, &copy);
    assert_false(in.failed);
    assert_int_equal(copy.size, world->size);
    assert_memory_equal(copy.node_of, world->node_of, world->size * sizeof *world->node_of);
    const size_t size = packed.length;
    buffer_clear(&packed);
    world_clear(&copy);
    world_clear(world);
    return size;
}

static void check_travel(const char *nodes)
{
    struct world world = {.size = (uint32_t)strlen(nodes)};
    world.node_of = memory_new(world.size, sizeof *world.node_of);
    for (uint32_t rank = 0; rank < world.size; rank++)
        world.node_of[rank] = (uint32_t)(nodes[rank] - '0');
    list_split(&world.node_names, "a b c", " ");
    send_and_compare(&world);
}

static void a_regular_map_travels_in_a_few_bytes(void **state)
{
    (void)state;
    enum { MANY_NODES = 10000, NAME_SIZE = 6 };
    for (uint32_t stride = 1; stride <= 64; stride *= 8) {
        struct world world = {.size = MANY_NODES * 64 - 5};
        world.node_of = memory_new(world.size, sizeof *world.node_of);
        for (uint32_t rank = 0; rank < world.size; rank++)
            world.node_of[rank] = rank / stride % MANY_NODES;
        for (int i = 0; i < MANY_NODES; i++)
            list_add(&world.node_names, "n");
        assert_in_range(send_and_compare(&world), 1, MANY_NODES * NAME_SIZE + 200);
    }
}

static void keeps_neighbours_in_every_small_placement(void **state)
{
    (void)state;
    for (int size = 1, count = NODES; size <= LONGEST; size++, count *= NODES) {
        for (int placement = 0; placement < count; placement++) {
            char nodes[LONGEST + 1] = "";
            for (int rank = 0, rest = placement; rank < size; rank++, rest /= NODES)
                nodes[rank] = (char)('0' + rest % NODES);
            check_neighbours(nodes);
            check_travel(nodes);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(describes_every_rank_in_few_words),
        cmocka_unit_test(keeps_neighbours_in_every_small_placement),
        cmocka_unit_test(a_regular_map_travels_in_a_few_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
