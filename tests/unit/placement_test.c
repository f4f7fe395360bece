/* Which host and CPUs each rank gets. */
#include "common/memory.h"
#include "common/text.h"
#include "tests/unit/planning.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static void places_ranks_on_hosts(void **state)
{
    (void)state;
    static const struct example examples[] = {
        /* Bare names share the ranks evenly, in blocks. */
        {"-n 2 -H n1,n2 app", "n1 n2"},
        {"-n 5 -H n1,n2 app", "n1 n1 n1 n2 n2"},
        {"-n 1 -H n1,n2 app", "n1"},
        {"-H n1 -H n2 app", "n1 n2"},
        {"-n 3 app", "here here here"},
        {"app", "here here here here here here here here"},
        /* Counts and repeats are taken as written, and gone round again. */
        {"-H n1,n2,n1,n2 app", "n1 n2 n1 n2"},
        {"-n 3 -H n1:2,n2:2 app", "n1 n1 n2"},
        {"-n 6 -H n1:2,n2:2 app", "n1 n1 n2 n2 n1 n1 +oversubscribed"},
        {"-n 6 -H n1:2,n2:2 --oversubscribe app", "n1 n1 n2 n2 n1 n1"},
        {"-n 3 -H n1:2 --map-by :OVERSUBSCRIBE app", "n1 n1 n1"},
        {"-n 3 -H n1:2 --nooversubscribe app", "error: 3 ranks do not fit 2 slots"},
        {"--default-slots 2 -H n1,n2:1 app", "n1 n1 n2"},
        /* A count for each node overrides the hosts' own. */
        {"-N 2 -H n1:1,n2:9,n1 app", "n1 n1 n2 n2"},
        {"-N 3 app", "here here here"},
        {"-n 4 -ppn 1 -H n1,n2 app", "n1 n2 n1 n2 +oversubscribed"},
        {"-n 3 --map-by ppr:2:node -H n1,n2 app", "n1 n1 n2"},
        {"--pernode -H n1:2,n2:0,n3 app", "n1 n3"},
        {"-ppn 3 --map-by ppr:2:node app", "error: ppr:2:node contradicts 3 ranks"},
        {"I_MPI_PERHOST=3 --map-by ppr:1:node -H n1 app", "n1"},
        /* By node */
        {"-n 5 --map-by node -H n1,n2 app", "n1 n2 n1 n2 n1"},
        {"--map-by node -H n1:3,n2,n3,n3 app", "n1 n2 n3 n1 n3 n1"},
        {"--map-by node --rank-by slot -n 3 -H n1:4,n2:4 app", "n1 n1 n2"},
        {"--rank-by node -n 4 -H n1:3,n2:3 app", "n1 n2 n1 n1"},
        /* Limits */
        {"-n 2000000000 app", "error: '2000000000' is not a number from 1 to 1048576"},
        {"-n 1048576 a : -n 1 b", "error: at most 1048576 ranks"},
        {"-H n[1-2]:1048576 app", "error: at most 1048576 ranks"},
        {"-n 32769 app", "error: only 32768 of 32769 ranks fit"},
        {"-n 2 --stdin 2 app", "error: there is no rank 2"},
    };
    check_examples(examples, COUNT_OF(examples), describe_plan);
}

static void combines_lists_and_files(void **state)
{
    (void)state;
    write_file("two", "n1 slots=2\nn2 slots=2\n");
    write_file("bare", "n3\nn4\n");
    write_file("capped", "n1 slots=1 max_slots=2\nn2 slots=1 max_slots=3\n");
    static const struct example examples[] = {
        {"-f two -H n2 app", "n2 n2"},
        {"-f two -H n2:1,n9,n1 app", "n2 n9 n1 n1"},
        {"-f bare -H n4,n3 -n 4 app", "n4 n4 n3 n3"},
        {"HYDRA_HOST_FILE=two app", "n1 n1 n2 n2"},
        {"HYDRA_HOST_FILE=two -f bare app", "n3 n4"},
        {"--mca orte_default_hostfile bare app", "n3 n4"},
        {"OMPI_MCA_orte_set_default_slots=2 -f bare app", "n3 n3 n4 n4"},
        {"-f capped -n 5 --oversubscribe app", "n1 n2 n1 n2 n2"},
        {"-f capped -n 6 --oversubscribe app", "error: only 5 of 6 ranks fit"},
        {"-f capped -ppn 3 -n 5 app", "n1 n1 n2 n2 n2"},
        /* Variables give way to options. */
        {"MINIRUN_HOSTS=n1 -f bare app", "n3 n4"},
        {"MINIRUN_HOSTFILE=bare -hosts n1 -f two app", "n1 n1"},
        {"MINIRUN_MAP_BY=slot:PE=2 --map-by node -f bare app", "n3 n4"},
        {"MINIRUN_MAP_BY=ppr:3:node -ppn 1 -f two app", "n1 n2"},
        /* Several programs */
        {"-f two -n 1 a : -n 2 b", "n1 n1 n2"},
        {"-f two -n 1 a : -f two -n 2 b", "n1 n1 n2"},
        {"-f two -n 1 a : -f bare b", "n1 n3 n4"},
        {"-f two -n 3 a : -H n1 -n 1 b", "n1 n2 n2 n1"},
        {"-H n1,n2 -n 1 a : -n 3 b", "n1 n1 n2 n2"},
        {"-H n1,n2 -n 2 a : -H n1,n2 -n 2 b", "n1 n2 n1 n2"},
        {"-H n2:2 a : -H n1 b", "n2 n2 n1"},
        {"-n 1 a : -H n1 b", "here n1"},
        {"-hosts n1,n2 -ppn 1 a : b", "n1 n2"},
        {"-f two --rank-by node -n 3 a : -n 1 b", "n1 n2 n1 n2"},
    };
    check_examples(examples, COUNT_OF(examples), describe_plan);
}

static void leaves_out_hosts_and_cores(void **state)
{
    (void)state;
    write_file("local-rank", "rank 0=localhost\n");
    static const struct example examples[] = {
        {"--nolocal -H localhost:2,n1:2 app", "n1 n1"},
        {"-skip-launch-node -n 4 -H n1,localhost,n2 app", "n1 n1 n2 n2"},
        {"--map-by node:NOLOCAL -H localhost,n1 a : -H n2,localhost b", "n1 n2"},
        {"--nolocal -H n1 app", "n1"},
        {"--nolocal -n 1 app", "error: --nolocal leaves no host"},
        {"--nolocal -H n1 a : -H localhost b", "error: --nolocal leaves no host"},
        {"--nolocal -rf local-rank app", "error: --nolocal contradicts local-rank"},
        {"--cpu-set 1,4-5 -H n1:2 app", "n1:1,4-5 n1:1,4-5"},
        {"--cpu-set 2-3 app", "here:2-3 here:2-3"},
        {"--cpu-set 2-3 --bind-to none -H n1 app", "n1:2-3"},
        {"--cpu-set 3,6 --bind-to core -H n1:2 app", "n1:3 n1:6"},
        {"--cpu-list 3,6 --bind-to cpu-list:ordered -H n1:2 app", "n1:3 n1:6"},
        {"--cpu-set 2-5 --map-by package -H n1:2 app", "n1:2-3 n1:4-5"},
        {"--cpu-set 4-7 --ppr 1:package -H n1 app", "n1:4-7"},
        {"--cpu-set 1 -H t1 app", "t1:1,3"},
        {"--cpu-set 1 --use-hwthread-cpus -H t1 app", "t1:2"},
        {"--cpu-set 2 -H n1,t1 app", "error: t1: --cpu-set: there is no core 2; the last is 1"},
        {"--cpu-set 0 -rf local-rank app", "error: leaves no room for --cpu-set"},
    };
    check_examples(examples, COUNT_OF(examples), describe_plan);
}

static void binds_ranks_to_cpus(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"-H n1 -n 3 --bind-to core app", "n1:0 n1:1 n1:2"},
        {"-H n1 -n 3 --bind-to package app", "n1:0-3 n1:0-3 n1:4-7"},
        {"-H n1 -n 3 --map-by SOCKET app", "n1:0-3 n1:4-7 n1:0-3"},
        {"-H n1 -n 3 --map-by l3cache --bind-to core app", "n1:0 n1:4 n1:1"},
        {"-H n1 -n 2 --map-by socket --bind-to none app", "n1 n1"},
        {"-H n1 -n 2 --map-by core --bind-to numa app", "n1:0-3 n1:0-3"},
        {"-H n1 --npersocket 1 app", "n1:0-3 n1:4-7"},
        {"-H n1 --map-by ppr:2:socket --rank-by socket --bind-to core app", "n1:0 n1:4 n1:1 n1:5"},
        {"-H n1 -n 3 --map-by socket --rank-by core --bind-to core app", "n1:0 n1:1 n1:4"},
        {"-H n1,n2 --map-by ppr:2:numa --rank-by span -n 6 --bind-to core app",
         "n1:0 n1:4 n2:0 n2:1 n1:1 n1:5"},
        {"-H n1 --map-by core --rank-by socket app", "error: --rank-by package needs a mapping"},
        /* Several cores for each rank */
        {"-H n1 -n 2 --map-by core:PE=2 app", "n1:0-1 n1:2-3"},
        {"-H n1 -n 2 -bind-to core:2 app", "n1:0-1 n1:2-3"},
        {"-H n1 -n 3 --map-by numa:pe=2 app", "n1:0-1 n1:4-5 n1:2-3"},
        {"-H n1:8,n2:8 -n 3 --cpus-per-rank 4 app", "n1:0-3 n1:4-7 n2:0-3"},
        {"-H n1 -n 1 --map-by slot:PE=6 app", "n1:0-5"},
        {"--map-by slot:PE=4 app", "here:0-3 here:4-7"},
        {"-H s1 -n 2 --map-by slot:PE=4 app", "s1:0-3 s1:6-9"},
        {"-H s1 -n 3 --map-by slot:PE=4 app", "s1:0-3 s1:4-7 s1:8-11"},
        {"-H n1 --map-by socket:PE=5 app",
         "error: n1: each rank is to have 5 cores, but no package"},
        /* Hardware threads */
        {"-H t1 -n 2 --bind-to core app", "t1:0,2 t1:1,3"},
        {"-H t1 -n 3 --bind-to hwthread app", "t1:0 t1:2 t1:1"},
        {"-H t1 -n 3 --map-by core --bind-to hwthread app", "t1:0 t1:1 t1:2"},
        {"-H t1 -n 2 --map-by slot:PE=2:HWTCPUS app", "t1:0,2 t1:1,3"},
        {"-H t1 -n 4 --use-hwthread-cpus --bind-to core app", "t1:0,2 t1:0,2 t1:1,3 t1:1,3"},
        {"-H t1 -n 2 --map-by corecpus --use-hwthread-cpus app", "t1 t1"},
        /* CPUs by number */
        {"-H t1 -n 2 --depth 2 --cpu-bind depth app", "t1:0-1 t1:2-3"},
        {"-H t1 -n 2 -d 1 --cpu-bind core app", "t1:0,2 t1:1,3"},
        {"-H n1 -n 4 -bind-to user:0,2,4+5,6-7 app", "n1:0 n1:2 n1:4-5 n1:6-7"},
        {"-H n1,n2 -n 4 --cpu-bind verbose,list:1,3:4-6 app", "n1:1,3 n1:4-6 n2:1,3 n2:4-6"},
        {"-H u1 --cpu-bind list:0 app",
         "error: u1: cannot bind to CPU 0: the job may use only 4-6,9"},
        /* Too few */
        {"-H t1 -n 3 --bind-to core app", "t1:0,2 t1:1,3 t1:0,2 +overloaded"},
        {"-H t1 -n 3 --bind-to core:overload-allowed app", "t1:0,2 t1:1,3 t1:0,2"},
        {"-H t1 -n 3 --bind-to core --nooversubscribe app", "error: t1: too few CPUs"},
        {"-H n1 --map-by ppr:3:node:PE=4 app", "n1:0-3 n1:4-7 n1:0-3 +overloaded"},
        /* Unlike nodes, one of them a container with part of a machine */
        {"-H t1,u1 --map-by ppr:1:package app", "t1:0-3 u1:4-6 u1:9"},
        {"-H u1 -n 4 --map-by package --bind-to core app", "u1:4 u1:9 u1:5 u1:6"},
        {"-H u1:4,t1:4 --map-by package:PE=2 app", "u1:4-5 t1:0-3"},
    };
    check_examples(examples, COUNT_OF(examples), describe_plan);
}

/* Which hosts are started, and whether they are asked for their topologies. */
static char *describe_needs(const char *line)
{
    struct trial trial;
    assert_int_equal(trial_plan(&trial, line), 0);
    struct buffer text = {0};
    for (uint32_t i = 0; i < trial.plan.host_count; i++)
        buffer_format(&text, "%s", trial.plan.hosts[i].needed ? "+" : "-");
    buffer_format(&text, "%s, universe %u", trial.plan.needs_topologies ? " with topologies" : "",
                  trial.placement.world.universe_size);
    trial_clear(&trial);
    return buffer_take(&text);
}

static void starts_only_the_hosts_that_it_needs(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"-n 3 -H n[1-3]:2 app", "++-, universe 6"},
        {"-n 3 -H n[1-3]:2 -usize 17 app", "++-, universe 17"},
        {"-n 5 -H n1,n2 app", "++, universe 5"},
        {"-n 1 -H n[1-3]:2 --bind-to core app", "+-- with topologies, universe 6"},
        {"-n 1 -H n[1-3] -ppn 2 --depth 2 app", "+-- with topologies, universe 6"},
        {"-n 1 -H n[1-3] --map-by ppr:1:numa app", "+++ with topologies, universe 6"},
        {"-n 1 -H n1,n2:0,n3 --check", "+-+, universe 2"},
        {"LSB_HOSTS='n1 n2 n3' -H n2 --check", "-+-, universe 1"},
    };
    check_examples(examples, COUNT_OF(examples), describe_needs);
}

/* The line's plan, then a world for each word after its program: COUNT or COUNT@HOSTS. */
static char *describe_spawns(const char *line)
{
    struct trial trial;
    assert_int_equal(trial_plan(&trial, line), 0);
    char *text = describe_ranks(&trial.plan, &trial.placement);
    for (char *const *word = trial.options.apps[0].argv.items + 1; *word; word++) {
        struct placement placement = {0};
        struct app *app = world_add_app(&placement.world);
        app->count = (uint32_t)strtoul(*word, NULL, 10);
        if (strchr(*word, '@'))
            list_format(&app->hints, "host=%s", strchr(*word, '@') + 1);
        char *ranks = plan_place_spawn(&trial.plan, &placement, 0, &trial.error) < 0
                          ? text_copy(trial.error.text)
                          : describe_ranks(&trial.plan, &placement);
        text_replace(&text, text_format("%s / %s", text, ranks));
        assert_int_equal(placement.world.node_names.count, trial.plan.host_count);
        free(ranks);
        world_clear(&placement.world);
    }
    trial_clear(&trial);
    return text;
}

static void spawns_go_on_round_the_slots(void **state)
{
    (void)state;
    write_file("capped", "n1 max_slots=3\n");
    static const struct example examples[] = {
        {"-n 1 -H n1:2,n2:2 app 2 2 2", "n1 / n1 n2 / n2 n1 / n2 n2"},
        {"-n 1 -H n1,n2,n3 app 3 1", "n1 / n2 n3 n1 / n2"},
        {"-n 1 app 2", "here / here here"},
        {"-n 1 -H n1:2,n2:2 --bind-to core app 1", "n1:0 / n1"},
        {"-n 1 -H n1:2,n2:2 --map-by node app 2", "n1 / n1 n2"},
        {"-n 1 -H n1,n2,n3 app 2@n3 3@n1:2,n2", "n1 / n3 n3 / n1 n2 n1"},
        {"-n 1 -H n1,n2 app 1@n9 1", "n1 / host n9 is not one of the job's / n2"},
        {"-n 1 -H n1 app 0", "n1 / a spawn takes 1 to 1048576 ranks"},
        {"-n 1 -f capped app 2 2", "n1 / n1 n1 / n1 n1"},
    };
    check_examples(examples, COUNT_OF(examples), describe_spawns);
}

static const char *random_of(const char *const *words, size_t count)
{
    return words[random_below((uint32_t)count)];
}

static void random_plans_keep_within_their_slots(void **state)
{
    (void)state;
    static const char *const mappings[] = {"slot", "node", "core", "numa", "package:span"};
    static const char *const rankings[] = {"", "--rank-by slot", "--rank-by node", "--rank-by fill",
                                           "--rank-by span"};
    for (int round = 0; round < 3000; round++) {
        enum { HOSTS = 4 };
        uint32_t slots[HOSTS] = {0};
        uint32_t total = 0;
        struct buffer line = {0};
        for (uint32_t left = 1 + random_below(6); left > 0; left--) {
            const uint32_t host = random_below(HOSTS);
            const uint32_t count = 1 + random_below(4);
            buffer_format(&line, "-H %c%u:%u ", "ntus"[host], host, count);
            slots[host] += count;
            total += count;
        }
        if (total == 0)
            abort();
        const uint32_t size = 1 + random_below(3 * total);
        const char *mapping = random_of(mappings, COUNT_OF(mappings));
        buffer_format(&line, "-n %u --map-by %s %s app", size, mapping,
                      random_of(rankings, COUNT_OF(rankings)));
        struct trial trial;
        assert_int_equal(trial_plan(&trial, buffer_text(&line)), 0);
        assert_int_equal(trial.placement.world.size, size);
        uint32_t ranks[HOSTS] = {0};
        for (uint32_t rank = 0; rank < size; rank++)
            ranks[trial.plan.hosts[trial.placement.world.node_of[rank]].name[1] - '0']++;
        /* No host begins a round before all have finished the one before. */
        for (uint32_t host = 0; host < HOSTS; host++)
            assert_in_range(ranks[host], size / total * slots[host],
                            (size + total - 1) / total * slots[host]);
        const struct finding *warning = trial.plan.warnings;
        assert_int_equal(warning && warning->kind == FINDING_OVERSUBSCRIBED, size > total);
        trial_clear(&trial);
        buffer_clear(&line);
    }
}

static void bound_ranks_share_cpus_only_with_a_warning(void **state)
{
    (void)state;
    static const char *const mappings[] = {"slot", "node", "core", "numa", "ppr:2:package"};
    static const char *const rankings[] = {"slot", "fill", "span"};
    static const char *const hosts[] = {"n1", "s1", "u1"};
    for (int round = 0; round < 3000; round++) {
        const uint32_t width = 1 + random_below(3);
        const uint32_t size = 1 + random_below(8);
        const char *host = random_of(hosts, COUNT_OF(hosts));
        const char *mapping = random_of(mappings, COUNT_OF(mappings));
        char *line = text_format("-H %s -n %u --map-by %s:PE=%u --rank-by %s app", host, size,
                                 mapping, width, random_of(rankings, COUNT_OF(rankings)));
        struct trial trial;
        assert_int_equal(trial_plan(&trial, line), 0);
        struct list used = {0};
        for (uint32_t rank = 0; rank < size; rank++) {
            char *range = text_format("[%s]", trial.placement.bindings.items[rank]);
            struct list cpus = {0};
            assert_int_equal(host_range_expand(range, &cpus, &trial.error), 0);
            assert_int_equal(cpus.count, width);
            for (size_t i = 0; i < cpus.count; i++)
                list_add_unique(&used, cpus.items[i]);
            list_clear(&cpus);
            free(range);
        }
        const struct finding *warning = trial.plan.warnings;
        while (warning && warning->kind != FINDING_OVERLOADED)
            warning = warning->next;
        if ((used.count < (size_t)size * width) != (warning != NULL))
            fail_msg("%s uses %zu CPUs", line, used.count);
        list_clear(&used);
        trial_clear(&trial);
        free(line);
    }
}

static void plans_a_section_for_each_of_many_ranks(void **state)
{
    (void)state;
    enum { HOSTS = 1000, RANKS = 16000 };
    struct buffer line = {0};
    buffer_format(&line, "--bind-to core --oversubscribe");
    for (uint32_t rank = 0; rank < RANKS; rank++)
        buffer_format(&line, " -n 1 -H n%u -env RANK %u app :", rank % HOSTS, rank);
    struct trial trial;
    assert_int_equal(trial_plan(&trial, buffer_text(&line)), 0);
    assert_int_equal(trial.placement.world.size, RANKS);
    for (uint32_t rank = 0; rank < RANKS; rank++) {
        assert_int_equal(trial.placement.world.node_of[rank], rank % HOSTS);
        assert_int_equal(strtoul(trial.placement.bindings.items[rank], NULL, 10), rank / HOSTS % 8);
    }
    trial_clear(&trial);
    buffer_clear(&line);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(places_ranks_on_hosts),
        cmocka_unit_test(combines_lists_and_files),
        cmocka_unit_test(leaves_out_hosts_and_cores),
        cmocka_unit_test(binds_ranks_to_cpus),
        cmocka_unit_test(starts_only_the_hosts_that_it_needs),
        cmocka_unit_test(spawns_go_on_round_the_slots),
        cmocka_unit_test(random_plans_keep_within_their_slots),
        cmocka_unit_test(bound_ranks_share_cpus_only_with_a_warning),
        cmocka_unit_test(plans_a_section_for_each_of_many_ranks),
    };
    return cmocka_run_group_tests(tests, enter_scratch_directory, leave_scratch_directory);
}
