/* How a daemon and the launcher prove themselves to each other and agree on a link's keys.
 *
 *   daemon   -> hello     magic, version, its best cipher, node, a fresh public key
 *   launcher -> welcome   version, the cipher, a fresh nonce, proof
 *   daemon   -> confirm   proof
 *
 * The keys mix a key exchange with the ticket's token, the hello and the welcome. Only the launcher
 * has the secret half of the ticket's public key, only the daemon has been told the token, and the
 * nonce makes a recorded conversation useless. A daemon may say hello on several connections at
 * once; the one on which it confirms uses up the ticket.
 *
 * These functions only compute. The structs hold nothing but bytes and travel as they are. */
#pragma once

#include "common/error.h"

#include <stdbool.h>
#include <stdint.h>

enum { KEY_SIZE = 32, VERSION_SIZE = 23, MAGIC_SIZE = 8 };

/* AES-GCM is faster, where both ends have a CPU that libsodium can use for it. */
enum cipher { CIPHER_CHACHA20_POLY1305, CIPHER_AES256_GCM };

struct ticket {
    uint8_t launcher_key[KEY_SIZE];
    uint8_t token[KEY_SIZE];
};

struct key_pair {
    uint8_t public_key[KEY_SIZE];
    uint8_t secret_key[KEY_SIZE];
};

struct link_keys {
    uint8_t send[KEY_SIZE];
    uint8_t receive[KEY_SIZE];
    enum cipher cipher;
};

struct hello {
    char magic[MAGIC_SIZE];
    char version[VERSION_SIZE];
    uint8_t cipher;
    uint8_t node[4];
    uint8_t public_key[KEY_SIZE];
};

struct proof {
    uint8_t bytes[KEY_SIZE];
};

struct welcome {
    char version[VERSION_SIZE];
    uint8_t cipher;
    uint8_t nonce[KEY_SIZE];
    struct proof proof;
};

void handshake_create_keys(struct key_pair *keys);

/* The daemon's side. */
struct hello handshake_hello(const struct key_pair *own, uint32_t node);
int handshake_confirm(const struct key_pair *own, uint32_t node, const struct ticket *ticket,
                      const struct welcome *welcome, struct link_keys *keys, struct proof *confirm,
                      struct error *error);

/* The launcher's side. A hello that is ours but cannot be accepted still gets a welcome, from
 * handshake_refusal, so that the daemon can say why. */
bool handshake_is_hello(const struct hello *hello);
uint32_t handshake_node(const struct hello *hello);
struct welcome handshake_refusal(void);
int handshake_welcome(const struct key_pair *own, const uint8_t token[KEY_SIZE],
                      const struct hello *hello, struct link_keys *keys, struct welcome *welcome);
bool handshake_is_confirmed(const struct link_keys *keys, const struct proof *confirm);
