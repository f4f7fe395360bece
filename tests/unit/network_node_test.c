/* A node's side of the network: symptoms, --mpi-iface, and peer links to this same process. */
#include "common/loop.h"
#include "common/memory.h"
#include "network/mpi_interface.h"
#include "network/open_mpi_error.h"
#include "network/peer_dial.h"
#include "network/peer_listen.h"
#include "network/peer_ticket.h"
#include "network/probe.h"
#include "network/stalls.h"

#include <errno.h>
#include <setjmp.h>
#include <sodium.h>
#include <stdlib.h>

#include <cmocka.h>

#define CANNOT_CONNECT "WARNING: Open MPI failed to TCP connect to a peer\n  Message: connect() to "

static void open_mpi_errors_are_read(void **state)
{
    (void)state;
    struct symptom symptom = {0};
    assert_true(open_mpi_error_find(CANNOT_CONNECT "10.1.2.3:1024 failed\n", &symptom));
    assert_int_equal(symptom.kind, SYMPTOM_CANNOT_CONNECT);
    assert_string_equal(symptom.address, "10.1.2.3");
    assert_int_equal(symptom.port, 1024);
    assert_true(open_mpi_error_find(CANNOT_CONNECT "fd00::3:77 failed\n", &symptom));
    assert_string_equal(symptom.address, "fd00::3");
    assert_true(
        open_mpi_error_find("[n1][ack] received unexpected process identifier [1]", &symptom));
    assert_int_equal(symptom.kind, SYMPTOM_WRONG_PROCESS);

    assert_false(open_mpi_error_find("connect() to 10.1.2.3:1024 failed\n", &symptom));
    assert_false(open_mpi_error_find(CANNOT_CONNECT "10.1.2.3:10", &symptom));
    assert_false(open_mpi_error_find(CANNOT_CONNECT "example:1024 failed\n", &symptom));
}

static void a_stall_is_news_once_and_progress_ends_it(void **state)
{
    (void)state;
    struct stalls stalls = {0};
    struct stuck_socket socket = {.inode = 7};
    assert_false(stalls_update(&stalls, &socket, 1, 100));
    assert_false(stalls_update(&stalls, &socket, 1, 103));
    socket.bytes_acknowledged++;
    assert_false(stalls_update(&stalls, &socket, 1, 106));
    assert_false(stalls_update(&stalls, &socket, 1, 109));
    assert_true(stalls_update(&stalls, &socket, 1, 112));
    assert_int_equal(stalls.each[0].socket.symptom.seconds, 6);
    assert_false(stalls_update(&stalls, &socket, 1, 115));
    assert_false(stalls_update(&stalls, NULL, 0, 118));
    assert_false(stalls_update(&stalls, &socket, 1, 121));
    assert_false(stalls.each[0].is_lasting);
    socket.refused_seconds = 3;
    assert_true(stalls_update(&stalls, &socket, 1, 124));
    free(stalls.each);
}

static void errors_are_told_apart(void **state)
{
    (void)state;
    assert_int_equal(peer_dial_classify(0, false, false), PEER_DROPPED);
    assert_int_equal(peer_dial_classify(0, false, true), PEER_DEAD_END);
    assert_int_equal(peer_dial_classify(EHOSTUNREACH, false, true), PEER_DEAD_END);
    assert_int_equal(peer_dial_classify(EHOSTUNREACH, false, false), PEER_REJECTED);
    assert_int_equal(peer_dial_classify(EHOSTUNREACH, true, false), PEER_NO_ROUTE);
    assert_int_equal(peer_dial_classify(ENETUNREACH, false, false), PEER_NO_ROUTE);
    assert_int_equal(peer_dial_classify(EMFILE, true, false), PEER_UNTESTED);
}

static void the_interface_leaves_rdma_and_the_users_choices_alone(void **state)
{
    (void)state;
    const struct list ports = {(char *[]){"mlx5_0:1", NULL}, 1};
    const struct list user = {(char *[]){"OMPI_MCA_btl_tcp_if_exclude=lo", "FI_TCP_IFACE=x", NULL},
                              2};
    struct list variables = {0};
    mpi_interface_add_variables("eth1", &ports, &user, &variables);
    char *text = list_join(&variables, " ");
    assert_string_equal(text, "UCX_NET_DEVICES=eth1,mlx5_0:1 FI_SOCKETS_IFACE=eth1");
    assert_string_equal(mpi_interface_find_choice(&user), "OMPI_MCA_btl_tcp_if_exclude");
    assert_null(mpi_interface_find_choice(&ports));
    free(text);
    list_clear(&variables);
}

static void on_listening(void *place, const struct peer_ports *ports)
{
    *(struct peer_ports *)place = *ports;
}

static void on_probed(void *outcome, struct buffer answer)
{
    struct unpack in = unpack_buffer(&answer);
    *(enum peer_outcome *)outcome = peer_result_unpack(&in).outcome;
    buffer_clear(&answer);
    loop_quit();
}

static enum peer_outcome call(const struct peer_ports *ports, uint32_t number, uint32_t ticket)
{
    struct peer_call *one = memory_new(1, sizeof *one);
    *one = (struct peer_call){.transport = TRANSPORT_TCP,
                              .port = ports->tcp,
                              .ticket_number = number,
                              .ticket = peer_ticket(ports, ticket)};
    list_add(&one->addresses, "127.0.0.1");
    enum peer_outcome outcome = PEER_OUTCOME_COUNT;
    probe_start((struct peer_probe){10000, 60000, one, 1}, on_probed, &outcome);
    loop_run();
    return outcome;
}

static void a_ticket_opens_one_link(void **state)
{
    (void)state;
    static const struct peer_listen_handlers handlers = {on_listening, probe_serve, NULL};
    struct peer_ports ports = {0};
    assert_true(sodium_init() >= 0);
    peer_listen(&(struct peer_listen){0}, 0, &handlers, &ports);
    assert_int_equal(call(&ports, 0, 0), PEER_WORKS);
    assert_int_equal(call(&ports, 0, 0), PEER_STRANGER);
    assert_int_equal(call(&ports, 1, 0), PEER_STRANGER);
    assert_int_equal(call(&ports, 1, 1), PEER_WORKS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(open_mpi_errors_are_read),
        cmocka_unit_test(a_stall_is_news_once_and_progress_ends_it),
        cmocka_unit_test(errors_are_told_apart),
        cmocka_unit_test(the_interface_leaves_rdma_and_the_users_choices_alone),
        cmocka_unit_test(a_ticket_opens_one_link),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
