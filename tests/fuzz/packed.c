/* The packed values that minirun's programs send each other. The first byte says which. Whatever
 * is accepted must be accepted again, unchanged, once it has been packed anew. */
#include "common/memory.h"
#include "common/text.h"
#include "diagnose/inquiry.h"
#include "pmi/wireup.h"
#include "tests/fuzz/fuzz.h"
#include "transport/orders.h"
#include "transport/shape.h"
#include "transport/start.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void repack_orders(struct unpack *in, struct buffer *out)
{
    struct orders orders;
    in->failed = orders_unpack(*in, &orders) < 0;
    orders_pack(out, &orders);
    list_clear(&orders.step_nodes);
    list_clear(&orders.addresses);
    list_clear(&orders.environment);
    list_clear(&orders.daemon_environment);
    free(orders.directory);
    free(orders.unwanted);
    free(orders.private_directory);
    free(orders.shared_memory_directory);
    finding_destroy(orders.warnings);
}

static void repack_world(struct unpack *in, struct buffer *out)
{
    struct world world;
    world_unpack(in, &world);
    if (!in->failed) {
        assert(world.size == 0 || world.node_of[world.size - 1] < world.node_names.count);
        world_pack(out, &world);
    }
    world_clear(&world);
}

static void repack_wireup(struct unpack *in, struct buffer *out)
{
    struct wireup wireup = wireup_unpack(in);
    assert(wireup.kind < WIREUP_KIND_COUNT);
    wireup_pack(out, &wireup);
    wireup_clear(&wireup);
}

static void repack_start(struct unpack *in, struct buffer *out)
{
    struct start start = start_unpack(in);
    start_pack(out, &start);
    list_clear(&start.environment);
    list_clear(&start.bindings);
}

static void repack_shape(struct unpack *in, struct buffer *out)
{
    const struct shape shape = shape_unpack(in);
    shape_pack(out, &shape);
    free(shape.cpus);
}

static void repack_verdict(struct unpack *in, struct buffer *out)
{
    struct verdict verdict = verdict_unpack(in);
    verdict_pack(out, &verdict);
    verdict_clear(&verdict);
}

static void (*const repackers[])(struct unpack *in, struct buffer *out) = {
    repack_orders, repack_world, repack_wireup, repack_start, repack_shape, repack_verdict};

int LLVMFuzzerTestOneInput(const char *bytes, size_t length)
{
    if (length == 0 || (size_t)bytes[0] >= COUNT_OF(repackers))
        return 0;
    struct buffer once = {0};
    struct buffer twice = {0};
    struct unpack in = {.at = bytes + 1, .left = length - 1};
    repackers[(size_t)bytes[0]](&in, &once);
    if (!in.failed) {
        in = unpack_buffer(&once);
        repackers[(size_t)bytes[0]](&in, &twice);
        assert(!in.failed && once.length == twice.length);
        assert(memcmp(buffer_text(&once), buffer_text(&twice), once.length) == 0);
    }
    buffer_clear(&once);
    buffer_clear(&twice);
    return 0;
}

/* In the order of `repackers`. */
static void pack_samples(struct buffer *out)
{
    const struct list words = {(char *[]){"A=1", "n2", NULL}, 2};
    struct finding *finding = finding_create("program", "library-not-found", "libm.so", "gone");
    finding_detail(finding, "try", "again");
    orders_pack(out++, &(struct orders){.environment = words, .warnings = finding});
    world_pack(out++, &(struct world){.apps = &(struct app){.count = 3, .argv = words},
                                      .app_count = 1,
                                      .size = 3,
                                      .node_of = (uint32_t[]){0, 0, 1},
                                      .node_names = words});
    wireup_pack(out++, &(struct wireup){.words = words, .data = {"data", 4, 5}});
    start_pack(out++, &(struct start){.environment = words, .bindings = words});
    shape_pack(out++, &(struct shape){(struct shape_cpu[]){{0, {0}}, {1, {1}}}, 2});
    verdict_pack(out, &(struct verdict){finding, &(struct library){"m", "/m", "0f"}, 1});
    finding_destroy(finding);
}

/* The seeds go into the corpus, which is the last argument. Made here, they follow the format. */
int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    struct buffer samples[COUNT_OF(repackers)] = {0};
    pack_samples(samples);
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        char *path = text_format("%s/%zu", (*argv)[*argc - 1], i);
        FILE *seed = fopen(path, "w");
        if (seed) {
            fputc((int)i, seed);
            fwrite(samples[i].bytes, 1, samples[i].length, seed);
            fclose(seed);
        }
        buffer_clear(&samples[i]);
        free(path);
    }
    return 0;
}
