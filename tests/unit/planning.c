/* What the tests of planning share. */
#include "tests/unit/planning.h"

#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/text/text_file.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

static char scratch[] = "/tmp/minirun-planning.XXXXXX";

int enter_scratch_directory(void **state)
{
    (void)state;
    return mkdtemp(scratch) ? chdir(scratch) : -1;
}

int leave_scratch_directory(void **state)
{
    (void)state;
    file_remove_tree(scratch);
    return 0;
}

void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

int trial_read(struct trial *trial, const char *line)
{
    *trial = (struct trial){0};
    struct list words = {0};
    assert_int_equal(text_file_words(line, &words, &trial->error), 0);
    while (words.count > 0 && *words.items[0] != '-' && strchr(words.items[0], '=')) {
        list_add(&trial->environment, words.items[0]);
        list_remove(&words, 0);
    }
    struct list argv = {0};
    list_add(&argv, "minirun");
    list_extend(&argv, words.items);
    const int result =
        options_read(&trial->options, argv.items, &trial->environment, &trial->error);
    list_clear(&argv);
    list_clear(&words);
    return result;
}

static void add_cpu(struct topology *topology, uint32_t number, uint32_t core, uint32_t package)
{
    topology->cpus = memory_grow(topology->cpus, topology->count, sizeof *topology->cpus);
    topology->cpus[topology->count] = (struct topology_cpu){
        number, {topology->count, core, core, core, package, package, package, 0}};
    topology->count++;
}

static struct topology make_topology(const struct host *host)
{
    struct topology topology = {0};
    const int kind = host->is_local ? 'n' : *host->name;
    const uint32_t cores = kind == 's' ? 6 : 4;
    for (uint32_t i = 0; i < (kind == 't' || kind == 'u' ? 4 : 2 * cores); i++) {
        if (kind == 't')
            add_cpu(&topology, i / 2 + i % 2 * 2, i / 2, 0);
        else if (kind == 'u')
            add_cpu(&topology, i < 3 ? 4 + i : 9, i, i / 3);
        else
            add_cpu(&topology, i, i, i / cores);
    }
    return topology;
}

int trial_plan(struct trial *trial, const char *line)
{
    struct plan *plan = &trial->plan;
    if (trial_read(trial, line) < 0 ||
        plan_create(plan, &trial->options, &trial->environment, &trial->error) < 0)
        return -1;
    for (uint32_t i = 0; plan->needs_topologies && i < plan->host_count; i++)
        if (plan->hosts[i].needed)
            plan->hosts[i].topology = make_topology(&plan->hosts[i]);
    if (plan_place(plan, &trial->placement, &trial->error) < 0)
        return -1;
    for (uint32_t rank = 0; rank < trial->placement.world.size; rank++)
        assert_true(plan->hosts[trial->placement.world.node_of[rank]].needed);
    return 0;
}

void trial_clear(struct trial *trial)
{
    world_clear(&trial->placement.world);
    list_clear(&trial->placement.bindings);
    plan_clear(&trial->plan);
    options_clear(&trial->options);
    list_clear(&trial->environment);
}

char *describe_ranks(const struct plan *plan, const struct placement *placement)
{
    struct buffer text = {0};
    for (uint32_t rank = 0; rank < placement->world.size; rank++) {
        const struct host *host = &plan->hosts[placement->world.node_of[rank]];
        buffer_separate(&text, " ");
        if (host->login)
            buffer_format(&text, "%s@", host->login);
        buffer_format(&text, "%s", host->is_local ? "here" : host->name);
        if (placement->bindings.count && *placement->bindings.items[rank])
            buffer_format(&text, ":%s", placement->bindings.items[rank]);
    }
    return buffer_take(&text);
}

char *describe_plan(const char *line)
{
    struct trial trial;
    char *text = trial_plan(&trial, line) < 0 ? text_format("error: %s", trial.error.text)
                                              : describe_ranks(&trial.plan, &trial.placement);
    for (const struct finding *warning = trial.plan.warnings; warning; warning = warning->next)
        text_replace(&text, text_format("%s +%s", text, finding_kind_name(warning->kind)));
    trial_clear(&trial);
    return text;
}

void check_examples(const struct example *examples, size_t count, char *(*describe)(const char *))
{
    size_t wrong = 0;
    for (const struct example *example = examples; example < examples + count; example++) {
        char *got = describe(example->given);
        const char *cause = text_after(example->expected, "error: ");
        if (cause ? !text_starts(got, "error: ") || !strstr(got, cause)
                  : !text_equal(got, example->expected)) {
            print_error("%s\n  expected: %s\n       got: %s\n", example->given, example->expected,
                        got);
            wrong++;
        }
        free(got);
    }
    assert_int_equal(wrong, 0);
}

uint32_t random_below(uint32_t limit)
{
    static unsigned short seed[3] = {1, 2, 3};
    return (uint32_t)nrand48(seed) % limit;
}
