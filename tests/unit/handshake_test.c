/* The handshake: who ends up with a link's keys, and who does not. */
#include "protocol/handshake.h"

#include "transport/record.h"

#include <setjmp.h>
#include <sodium.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { NODE = 0x01020304 };

/* What both sides know, and what they have sent. */
struct meeting {
    struct key_pair launcher;
    struct key_pair daemon;
    uint8_t token[KEY_SIZE]; /* the launcher's copy */
    struct ticket ticket;
    struct hello hello;
    struct welcome welcome;
    struct proof confirm;
    struct link_keys launcher_keys;
    struct link_keys daemon_keys;
    struct error error;
};

static struct meeting say_hello(void)
{
    struct meeting meeting = {0};
    handshake_create_keys(&meeting.launcher);
    handshake_create_keys(&meeting.daemon);
    randombytes_buf(meeting.token, KEY_SIZE);
    memcpy(meeting.ticket.token, meeting.token, KEY_SIZE);
    memcpy(meeting.ticket.launcher_key, meeting.launcher.public_key, KEY_SIZE);
    meeting.hello = handshake_hello(&meeting.daemon, NODE);
    return meeting;
}

static int welcome(struct meeting *meeting)
{
    return handshake_welcome(&meeting->launcher, meeting->token, &meeting->hello,
                             &meeting->launcher_keys, &meeting->welcome);
}

static int confirm(struct meeting *meeting)
{
    return handshake_confirm(&meeting->daemon, NODE, &meeting->ticket, &meeting->welcome,
                             &meeting->daemon_keys, &meeting->confirm, &meeting->error);
}

static void assert_daemon_refuses(struct meeting *meeting, const char *words)
{
    assert_int_equal(confirm(meeting), -1);
    assert_non_null(strstr(meeting->error.text, words));
}

static void both_sides_get_a_key_for_each_direction(void **state)
{
    (void)state;
    struct meeting meeting = say_hello();
    assert_true(handshake_is_hello(&meeting.hello));
    assert_int_equal(handshake_node(&meeting.hello), NODE);
    assert_memory_equal(meeting.hello.node, "\1\2\3\4", 4);
    assert_int_equal(welcome(&meeting), 0);
    assert_int_equal(confirm(&meeting), 0);
    assert_true(handshake_is_confirmed(&meeting.launcher_keys, &meeting.confirm));
    assert_memory_equal(meeting.daemon_keys.send, meeting.launcher_keys.receive, KEY_SIZE);
    assert_memory_equal(meeting.daemon_keys.receive, meeting.launcher_keys.send, KEY_SIZE);
    assert_memory_not_equal(meeting.daemon_keys.send, meeting.daemon_keys.receive, KEY_SIZE);
}

static void a_wrong_token_gives_neither_key(void **state)
{
    (void)state;
    struct meeting meeting = say_hello();
    meeting.ticket.token[KEY_SIZE - 1] ^= 1;
    assert_int_equal(welcome(&meeting), 0);
    assert_daemon_refuses(&meeting, "does not accept this ticket");
    assert_memory_not_equal(meeting.daemon_keys.send, meeting.launcher_keys.receive, KEY_SIZE);
    assert_memory_not_equal(meeting.daemon_keys.receive, meeting.launcher_keys.send, KEY_SIZE);
}

static void the_token_alone_does_not_make_a_launcher(void **state)
{
    (void)state;
    struct meeting meeting = say_hello();
    handshake_create_keys(&meeting.launcher);
    assert_int_equal(welcome(&meeting), 0);
    assert_daemon_refuses(&meeting, "does not accept this ticket");
}

static void a_recorded_or_reflected_proof_confirms_nothing(void **state)
{
    (void)state;
    struct meeting meeting = say_hello();
    assert_int_equal(welcome(&meeting), 0);
    assert_int_equal(confirm(&meeting), 0);
    assert_int_equal(welcome(&meeting), 0);
    assert_false(handshake_is_confirmed(&meeting.launcher_keys, &meeting.confirm));
    assert_false(handshake_is_confirmed(&meeting.launcher_keys, &meeting.welcome.proof));
}

static void every_byte_of_a_welcome_matters(void **state)
{
    (void)state;
    struct meeting meeting = say_hello();
    assert_int_equal(welcome(&meeting), 0);
    uint8_t *bytes = (uint8_t *)&meeting.welcome;
    for (size_t i = 0; i < sizeof meeting.welcome; i++) {
        bytes[i] ^= 1;
        assert_daemon_refuses(&meeting, i < VERSION_SIZE ? "is not minirun" : "does not accept");
        bytes[i] ^= 1;
    }
    assert_int_equal(confirm(&meeting), 0);
}

static void every_byte_of_a_hello_matters(void **state)
{
    (void)state;
    struct meeting meeting = say_hello();
    uint8_t *bytes = (uint8_t *)&meeting.hello;
    for (size_t i = 0; i < sizeof meeting.hello; i++) {
        bytes[i] ^= 1;
        welcome(&meeting);
        assert_daemon_refuses(&meeting, "does not accept");
        bytes[i] ^= 1;
    }
    assert_int_equal(welcome(&meeting), 0);
    assert_int_equal(confirm(&meeting), 0);
}

static void a_bad_hello_gets_a_refusal(void **state)
{
    (void)state;
    struct meeting meeting = say_hello();
    meeting.hello.version[0] ^= 1;
    assert_int_equal(welcome(&meeting), -1);
    assert_daemon_refuses(&meeting, "does not accept this ticket");

    meeting = say_hello();
    memset(meeting.hello.public_key, 0, KEY_SIZE); /* this key would give a known secret */
    assert_int_equal(welcome(&meeting), -1);

    meeting.hello.magic[0] ^= 1;
    assert_false(handshake_is_hello(&meeting.hello));
}

static void the_faster_cipher_needs_both_ends(void **state)
{
    (void)state;
    struct meeting meeting = say_hello();
    assert_int_equal(welcome(&meeting), 0);
    assert_int_equal(confirm(&meeting), 0);
    assert_int_equal(meeting.daemon_keys.cipher == CIPHER_AES256_GCM,
                     crypto_aead_aes256gcm_is_available());
    assert_int_equal(meeting.launcher_keys.cipher, meeting.daemon_keys.cipher);
    meeting.hello.cipher = CIPHER_CHACHA20_POLY1305;
    assert_int_equal(welcome(&meeting), 0);
    assert_int_equal(meeting.launcher_keys.cipher, CIPHER_CHACHA20_POLY1305);
}

static void records_open_with_either_cipher_across_a_change_of_key(void **state)
{
    (void)state;
    enum { RECORDS = 70000 };
    const enum cipher best = say_hello().hello.cipher;
    for (enum cipher cipher = 0; cipher <= best; cipher++) {
        struct records *sender = record_create(&(struct link_keys){.send = {1}, .cipher = cipher});
        struct records *receiver =
            record_create(&(struct link_keys){.receive = {1}, .cipher = cipher});
        struct evbuffer *plain = evbuffer_new();
        struct evbuffer *sealed = evbuffer_new();
        for (int i = 0; i < RECORDS; i++) {
            evbuffer_add(plain, "x", 1);
            record_seal(sender, plain, sealed);
        }
        struct buffer wire = {0};
        struct buffer opened = {0};
        buffer_add(&wire, evbuffer_pullup(sealed, -1), evbuffer_get_length(sealed));
        assert_int_equal(record_open(receiver, &wire, &opened), 0);
        assert_int_equal(strspn(buffer_text(&opened), "x"), RECORDS);
        buffer_clear(&opened);
        evbuffer_free(sealed);
        evbuffer_free(plain);
        free(receiver);
        free(sender);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_sides_get_a_key_for_each_direction),
        cmocka_unit_test(a_wrong_token_gives_neither_key),
        cmocka_unit_test(the_token_alone_does_not_make_a_launcher),
        cmocka_unit_test(a_recorded_or_reflected_proof_confirms_nothing),
        cmocka_unit_test(every_byte_of_a_welcome_matters),
        cmocka_unit_test(every_byte_of_a_hello_matters),
        cmocka_unit_test(a_bad_hello_gets_a_refusal),
        cmocka_unit_test(the_faster_cipher_needs_both_ends),
        cmocka_unit_test(records_open_with_either_cipher_across_a_change_of_key),
    };
    return sodium_init() < 0 || cmocka_run_group_tests(tests, NULL, NULL);
}
