/* The arithmetic of the handshake. */
#include "transport/handshake.h"

#include "transport/message.h"

#include <endian.h>
#include <sodium.h>
#include <string.h>

static const char magic[MAGIC_SIZE] = "minirun";
static const char version[VERSION_SIZE] = PROTOCOL_VERSION;

void handshake_create_keys(struct key_pair *keys)
{
    crypto_kx_keypair(keys->public_key, keys->secret_key);
}

static void mix_into(uint8_t key[KEY_SIZE], const uint8_t *token, const uint8_t *nonce)
{
    uint8_t input[3][KEY_SIZE];
    memcpy(input[0], key, KEY_SIZE);
    memcpy(input[1], token, KEY_SIZE);
    memcpy(input[2], nonce, KEY_SIZE);
    crypto_generichash(key, KEY_SIZE, (const uint8_t *)input, sizeof input, NULL, 0);
}

static struct proof prove(const uint8_t key[KEY_SIZE])
{
    struct proof proof;
    crypto_generichash(proof.bytes, KEY_SIZE, (const uint8_t *)magic, sizeof magic, key, KEY_SIZE);
    return proof;
}

bool handshake_is_confirmed(const struct link_keys *keys, const struct proof *confirm)
{
    const struct proof expected = prove(keys->receive);
    return crypto_verify_32(expected.bytes, confirm->bytes) == 0;
}

struct hello handshake_hello(const struct key_pair *own, uint32_t node)
{
    struct hello hello;
    const uint32_t wire = htobe32(node);
    memcpy(hello.magic, magic, sizeof magic);
    memcpy(hello.version, version, sizeof version);
    memcpy(hello.node, &wire, sizeof wire);
    memcpy(hello.public_key, own->public_key, KEY_SIZE);
    return hello;
}

int handshake_confirm(const struct key_pair *own, const struct ticket *ticket,
                      const struct welcome *welcome, struct link_keys *keys, struct proof *confirm,
                      struct error *error)
{
    if (memcmp(welcome->version, version, sizeof version) != 0)
        return error_set(error, "what answers there is not minirun %s but \"%.*s\"", version,
                         VERSION_SIZE, welcome->version);
    if (crypto_kx_client_session_keys(keys->receive, keys->send, own->public_key, own->secret_key,
                                      ticket->launcher_key) != 0)
        return error_set(error, "the ticket is damaged");
    mix_into(keys->receive, ticket->token, welcome->nonce);
    mix_into(keys->send, ticket->token, welcome->nonce);
    if (!handshake_is_confirmed(keys, &welcome->proof))
        return error_set(error, "the minirun that answers there does not accept this ticket");
    *confirm = prove(keys->send);
    return 0;
}

bool handshake_is_hello(const struct hello *hello)
{
    return memcmp(hello->magic, magic, sizeof magic) == 0;
}

uint32_t handshake_node(const struct hello *hello)
{
    uint32_t wire = 0;
    memcpy(&wire, hello->node, sizeof wire);
    return be32toh(wire);
}

struct welcome handshake_refusal(void)
{
    struct welcome welcome = {0};
    memcpy(welcome.version, version, sizeof version);
    return welcome;
}

int handshake_welcome(const struct key_pair *own, const uint8_t token[KEY_SIZE],
                      const struct hello *hello, struct link_keys *keys, struct welcome *welcome)
{
    *welcome = handshake_refusal();
    if (memcmp(hello->version, version, sizeof version) != 0 ||
        crypto_kx_server_session_keys(keys->receive, keys->send, own->public_key, own->secret_key,
                                      hello->public_key) != 0)
        return -1;
    randombytes_buf(welcome->nonce, sizeof welcome->nonce);
    mix_into(keys->receive, token, welcome->nonce);
    mix_into(keys->send, token, welcome->nonce);
    welcome->proof = prove(keys->send);
    return 0;
}
