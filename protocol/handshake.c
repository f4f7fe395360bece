/* The cryptography of the handshake, with libsodium: a key exchange, and keyed hashes as proofs. */
#include "protocol/handshake.h"

#include "protocol/message.h"

#include <endian.h>
#include <sodium.h>
#include <stddef.h>
#include <string.h>

static const char magic[MAGIC_SIZE] = "minirun";
static const char version[VERSION_SIZE] = PROTOCOL_VERSION;

void handshake_create_keys(struct key_pair *keys)
{
    crypto_kx_keypair(keys->public_key, keys->secret_key);
}

/* The whole hello goes in: under Slurm nodes share a token, and only the number tells them apart.
 */
static void mix_into(uint8_t key[KEY_SIZE], const uint8_t *token, const struct hello *hello,
                     const struct welcome *welcome)
{
    crypto_generichash_state state;
    crypto_generichash_init(&state, NULL, 0, KEY_SIZE);
    crypto_generichash_update(&state, key, KEY_SIZE);
    crypto_generichash_update(&state, token, KEY_SIZE);
    crypto_generichash_update(&state, (const uint8_t *)hello, sizeof *hello);
    crypto_generichash_update(&state, (const uint8_t *)welcome, offsetof(struct welcome, proof));
    crypto_generichash_final(&state, key, KEY_SIZE);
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

static enum cipher best_cipher(void)
{
    return crypto_aead_aes256gcm_is_available() ? CIPHER_AES256_GCM : CIPHER_CHACHA20_POLY1305;
}

struct hello handshake_hello(const struct key_pair *own, uint32_t node)
{
    struct hello hello = {.cipher = best_cipher()};
    const uint32_t wire = htobe32(node);
    memcpy(hello.magic, magic, sizeof magic);
    memcpy(hello.version, version, sizeof version);
    memcpy(hello.node, &wire, sizeof wire);
    memcpy(hello.public_key, own->public_key, KEY_SIZE);
    return hello;
}

int handshake_confirm(const struct key_pair *own, uint32_t node, const struct ticket *ticket,
                      const struct welcome *welcome, struct link_keys *keys, struct proof *confirm,
                      struct error *error)
{
    if (memcmp(welcome->version, version, sizeof version) != 0)
        return error_set(error, "what answers there is not minirun %s but \"%.*s\"", version,
                         VERSION_SIZE, welcome->version);
    if (crypto_kx_client_session_keys(keys->receive, keys->send, own->public_key, own->secret_key,
                                      ticket->launcher_key) != 0)
        return error_set(error, "the ticket is damaged");
    const struct hello hello = handshake_hello(own, node);
    mix_into(keys->receive, ticket->token, &hello, welcome);
    mix_into(keys->send, ticket->token, &hello, welcome);
    if (!handshake_is_confirmed(keys, &welcome->proof))
        return error_set(error, "the minirun that answers there does not accept this ticket");
    keys->cipher = welcome->cipher == hello.cipher ? hello.cipher : CIPHER_CHACHA20_POLY1305;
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
    keys->cipher = hello->cipher == best_cipher() ? best_cipher() : CIPHER_CHACHA20_POLY1305;
    welcome->cipher = keys->cipher;
    randombytes_buf(welcome->nonce, sizeof welcome->nonce);
    mix_into(keys->receive, token, hello, welcome);
    mix_into(keys->send, token, hello, welcome);
    welcome->proof = prove(keys->send);
    return 0;
}
