/* Which addresses are called, which pairs are probed, what the results prove, and who is blamed. */
#include "launcher/network/advice.h"

#include "common/memory.h"
#include "common/text.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static struct network_map map;

static int clear_map(void **state)
{
    (void)state;
    map_clear(&map);
    return 0;
}

static struct interface *add_interface(uint32_t node, const char *name, const char *address,
                                       uint32_t prefix_length)
{
    struct node_network *network = map.nodes[node].network;
    struct interface *interface = &network->interfaces[network->interface_count++];
    *interface = (struct interface){.prefix_length = prefix_length, .mtu = 1500};
    snprintf(interface->name, sizeof interface->name, "%s", name);
    snprintf(interface->address, sizeof interface->address, "%s", address);
    return interface;
}

static void add_network(const char *name, uint32_t subnet)
{
    for (uint32_t i = 0; i < map.node_count; i++) {
        char *address = text_format("10.%u.%u.%u", subnet, i / 256, i % 256);
        add_interface(i, name, address, 16);
        free(address);
    }
}

/* The first four are a, b, c and d. Node K has 10.0.0.K on eth0. */
static void create_nodes(uint32_t count)
{
    static const char *const names[] = {"a", "b", "c", "d"};
    map_clear(&map);
    map.nodes = memory_new(count, sizeof *map.nodes);
    map.node_count = count;
    for (uint32_t i = 0; i < count; i++) {
        map.nodes[i].name = names[i % COUNT_OF(names)];
        map.nodes[i].network = memory_new(1, sizeof(struct node_network));
        snprintf(map.nodes[i].network->machine, sizeof map.nodes[i].network->machine, "boot/%u", i);
    }
    add_network("eth0", 0);
}

static struct symptom *add_symptom(uint32_t node, enum symptom_kind kind, const char *address)
{
    struct node_network *network = map.nodes[node].network;
    struct symptom *symptom = &network->symptoms[network->symptom_count++];
    *symptom = (struct symptom){.kind = kind, .port = 1024, .seconds = 9};
    snprintf(symptom->address, sizeof symptom->address, "%s", address);
    return symptom;
}

static void plan(bool with_rdma)
{
    map_index(&map);
    map_plan(&map, with_rdma);
    for (size_t i = 0; i < map.path_count; i++)
        map.paths[i].result.outcome = PEER_WORKS;
}

/* `pairs` is such as "ab ba". */
static void set_outcome(const char *pairs, const char *interface, enum peer_outcome outcome)
{
    for (struct path *path = map.paths; path < map.paths + map.path_count; path++) {
        const char pair[] = {*map.nodes[path->from].name, *map.nodes[path->to].name, '\0'};
        if (strstr(pairs, pair) && text_equal(map_path_name(path), interface))
            path->result.outcome = outcome;
    }
}

static void record(void *told, uint32_t node, struct finding *finding)
{
    list_format(told, "%s%s:%s", map.nodes[node].name, finding->status ? "!" : "",
                finding_kind_name(finding->kind) + strlen("network-"));
    finding_destroy(finding);
}

/* Each node and kind, sorted, with "!" for a failure. */
static void expect_with(struct advice advice, const char *expected)
{
    struct list told = {0};
    path_fault_classify(&map);
    advice.map = &map;
    advice.blame = record;
    advice.context = &told;
    advice_tell_faults(&advice);
    struct list sorted = list_sorted(told.items);
    char *text = list_join(&sorted, " ");
    assert_string_equal(text, expected);
    free(text);
    list_clear(&sorted);
    list_clear(&told);
}

static void expect(const char *expected)
{
    expect_with((struct advice){.stage = STAGE_CHECK}, expected);
}

static void only_some_addresses_may_be_called(void **state)
{
    (void)state;
    create_nodes(3);
    const char *const never[] = {"127.0.1.1", "169.254.0.7", "fe80::7", "172.17.0.1"};
    const struct interface *forbidden[COUNT_OF(never)];
    add_interface(0, "wide", "192.0.2.1", 0);
    add_interface(0, "wide", "2001:db8::1", 0);
    add_interface(2, "docker0", "172.17.0.1", 16);
    for (size_t i = 0; i < COUNT_OF(never); i++) {
        forbidden[i] = add_interface(1, "odd", never[i], 8);
        add_symptom(0, SYMPTOM_UNANSWERED, never[i]);
    }
    const struct interface *far = add_interface(1, "eth1", "198.51.100.1", 24);
    const struct interface *called = add_interface(1, "eth2", "198.51.100.2", 24);
    struct interface *linked = add_interface(1, "eth3", "198.51.100.3", 24);
    linked->carries_link = true;
    add_symptom(2, SYMPTOM_UNANSWERED, called->address);
    map_index(&map);

    for (size_t i = 0; i < COUNT_OF(never); i++)
        assert_false(map_may_call(&map, 0, forbidden[i]));
    assert_false(map_may_call(&map, 0, &map.nodes[0].network->interfaces[0]));
    assert_false(map_may_call(&map, 0, &(struct interface){.address = "10.0.0.99"}));
    assert_true(map_may_call(&map, 0, far));
    assert_false(map_may_call(&map, 2, far));
    assert_true(map_may_call(&map, 2, called));
    assert_true(map_may_call(&map, 2, linked));
}

static void all_pairs_of_64_are_probed_and_a_sample_of_more(void **state)
{
    (void)state;
    create_nodes(64);
    plan(false);
    assert_int_equal(map.path_count, 64 * 63);
    static const uint32_t counts[] = {65, 66, 300};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        create_nodes(counts[i]);
        plan(false);
        for (uint32_t node = 0; node < counts[i]; node++) {
            uint32_t partners = 0;
            for (uint32_t other = 0; other < counts[i]; other++) {
                const bool calls = map_first_path(&map, node, other);
                assert_int_equal(calls, map_first_path(&map, other, node) != NULL);
                partners += calls;
            }
            assert_in_range(partners, 5, 6);
        }
    }
    create_nodes(300);
    add_symptom(0, SYMPTOM_UNANSWERED, "10.0.0.9");
    plan(false);
    assert_non_null(map_first_path(&map, 0, 9));
    assert_null(map_first_path(&map, 0, 8));
}

static void two_names_are_one_machine_only_if_all_agrees(void **state)
{
    (void)state;
    create_nodes(4);
    *map.nodes[1].network = *map.nodes[0].network;
    memcpy(map.nodes[2].network->machine, "boot/0", sizeof "boot/0");
    plan(false);
    assert_int_equal(map.nodes[1].machine, 0);
    assert_int_equal(map.nodes[2].machine, 2);
    assert_int_equal(map.path_count, 3 * 2);
    expect("");
}

static void the_node_that_failed_pairs_share_is_blamed(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", ""},
        {"ac bc dc", "c!:dropped"},
        {"ca cb cd", "c!:dropped"},
        {"ac ca bc cb", "c!:dropped"},
        {"ab ba", "a!:dropped b!:dropped"},
        {"ac bc dc ad bd cd", "c!:dropped d!:dropped"},
        {"ad bd cd ab", "a!:dropped b!:dropped d!:dropped"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        create_nodes(4);
        plan(false);
        set_outcome(cases[i][0], "eth0", PEER_DROPPED);
        expect(cases[i][1]);
    }
    create_nodes(2);
    plan(false);
    set_outcome("ab", "eth0", PEER_REJECTED);
    expect("b!:rejected");
    expect_with((struct advice){.stage = STAGE_RUN}, "b:rejected");
}

static void a_missing_route_back_is_no_firewall(void **state)
{
    (void)state;
    create_nodes(3);
    plan(false);
    set_outcome("ca cb", "eth0", PEER_NO_ROUTE);
    set_outcome("ac bc", "eth0", PEER_DROPPED);
    expect("c!:no-route");
}

static void a_pair_fails_only_if_nothing_might_work(void **state)
{
    (void)state;
    create_nodes(2);
    add_network("eth1", 1);
    plan(false);
    set_outcome("ab", "eth0", PEER_DROPPED);
    expect("b:dropped");
    set_outcome("ab", "eth1", PEER_UNTESTED);
    expect("b:dropped");
    set_outcome("ab", "eth1", PEER_LARGE_LOST);
    expect("b!:dropped b!:mtu");
    map.nodes[0].network->fabric_ports = 1;
    expect("b!:dropped b!:mtu");
    map.nodes[1].network->fabric_ports = 1;
    expect("b:dropped b:mtu");
}

static void rdma_decides_only_for_the_port_that_it_tried(void **state)
{
    (void)state;
    create_nodes(2);
    map.nodes[0].network->fabric_ports = map.nodes[1].network->fabric_ports = 1;
    plan(true);
    set_outcome("ab", "eth0", PEER_DROPPED);
    expect("b:dropped");
    set_outcome("ab", "RDMA", PEER_UNTESTED);
    expect("b:dropped");
    set_outcome("ab", "RDMA", PEER_RDMA_FAILED);
    expect("b!:dropped b!:rdma");
    map.nodes[0].network->fabric_ports = map.nodes[1].network->fabric_ports = 2;
    expect("b:dropped b:rdma");
}

static void an_interface_is_advised_only_if_nothing_speaks_against_it(void **state)
{
    (void)state;
    create_nodes(3);
    add_network("eth1", 1);
    add_interface(0, "docker0", "172.17.0.1", 16);
    add_interface(1, "docker0", "172.17.0.1", 16);
    add_interface(2, "docker0", "172.17.0.2", 16);
    plan(false);
    set_outcome("ab", "eth0", PEER_DEAD_END);
    assert_string_equal(path_fault_best_interface(&map), "eth1");
    expect("a:dead-end a:shared-address b:dead-end b:shared-address");
    expect_with((struct advice){.stage = STAGE_CHECK, .mpi_interface = "eth1"}, "");
    set_outcome("cb", "eth1", PEER_DROPPED);
    assert_null(path_fault_best_interface(&map));
}

static void a_link_local_address_is_compared_but_not_called(void **state)
{
    (void)state;
    create_nodes(3);
    add_interface(0, "usb0", "169.254.3.1", 24);
    add_interface(1, "usb0", "169.254.3.1", 24);
    add_interface(2, "usb0", "169.254.3.2", 24);
    add_symptom(0, SYMPTOM_WRONG_PROCESS, "");
    plan(false);
    assert_int_equal(map.path_count, 6);
    expect("a:shared-address b:shared-address");
    assert_true(path_fault_find_suspect(&map).is_confirmed);
    assert_string_equal(path_fault_best_interface(&map), "eth0");
}

static void a_symptom_counts_only_if_it_lasts_and_concerns_another_node(void **state)
{
    (void)state;
    create_nodes(2);
    add_symptom(0, SYMPTOM_UNANSWERED, "10.0.0.99");
    add_symptom(0, SYMPTOM_UNANSWERED, "10.0.0.0");
    struct symptom *symptom = add_symptom(0, SYMPTOM_UNANSWERED, "10.0.0.1");
    symptom->seconds = 3;
    plan(false);
    assert_null(path_fault_find_suspect(&map).symptom);
    symptom->seconds = 6;
    assert_ptr_equal(path_fault_find_suspect(&map).symptom, symptom);
    assert_false(path_fault_find_suspect(&map).is_confirmed);
    set_outcome("ab", "eth0", PEER_LARGE_LOST);
    assert_false(path_fault_find_suspect(&map).is_confirmed);
    symptom->kind = SYMPTOM_RETRANSMITTING;
    assert_true(path_fault_find_suspect(&map).is_confirmed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_some_addresses_may_be_called),
        cmocka_unit_test(all_pairs_of_64_are_probed_and_a_sample_of_more),
        cmocka_unit_test(two_names_are_one_machine_only_if_all_agrees),
        cmocka_unit_test(the_node_that_failed_pairs_share_is_blamed),
        cmocka_unit_test(a_missing_route_back_is_no_firewall),
        cmocka_unit_test(a_pair_fails_only_if_nothing_might_work),
        cmocka_unit_test(rdma_decides_only_for_the_port_that_it_tried),
        cmocka_unit_test(an_interface_is_advised_only_if_nothing_speaks_against_it),
        cmocka_unit_test(a_link_local_address_is_compared_but_not_called),
        cmocka_unit_test(a_symptom_counts_only_if_it_lasts_and_concerns_another_node),
    };
    return cmocka_run_group_tests(tests, NULL, clear_map);
}
