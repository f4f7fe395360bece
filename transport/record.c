/* Sealing and opening records with libsodium. Each direction counts its own nonce. */
#include "transport/record.h"

#include "common/memory.h"
#include "common/pack.h"

#include <endian.h>
#include <sodium.h>
#include <string.h>

enum {
    LARGEST_RECORD = 64 * 1024,
    TAG_SIZE = crypto_aead_chacha20poly1305_ietf_ABYTES,
    NONCE_SIZE = crypto_aead_chacha20poly1305_ietf_NPUBBYTES
};

_Static_assert(TAG_SIZE == crypto_aead_aes256gcm_ABYTES &&
                   NONCE_SIZE == crypto_aead_aes256gcm_NPUBBYTES,
               "the two ciphers have the same shape");

static const struct {
    __typeof__(crypto_aead_aes256gcm_encrypt) *seal;
    __typeof__(crypto_aead_aes256gcm_decrypt) *open;
} ciphers[] = {
    [CIPHER_CHACHA20_POLY1305] = {crypto_aead_chacha20poly1305_ietf_encrypt,
                                  crypto_aead_chacha20poly1305_ietf_decrypt},
    [CIPHER_AES256_GCM] = {crypto_aead_aes256gcm_encrypt, crypto_aead_aes256gcm_decrypt},
};

struct records {
    struct link_keys keys;
    uint8_t send_nonce[NONCE_SIZE];
    uint8_t receive_nonce[NONCE_SIZE];
};

struct records *record_create(const struct link_keys *keys)
{
    struct records *records = memory_new(1, sizeof *records);
    records->keys = *keys;
    return records;
}

/* One key of AES-GCM is safe for only some hundred gigabytes. So the key is replaced by its hash
 * whenever the nonce's two lowest bytes come round, which is after 4 GiB at most. */
static void count_record(uint8_t nonce[NONCE_SIZE], uint8_t key[KEY_SIZE])
{
    sodium_increment(nonce, NONCE_SIZE);
    if (sodium_is_zero(nonce, 2))
        crypto_generichash(key, KEY_SIZE, key, KEY_SIZE, NULL, 0);
}

void record_seal(struct records *records, struct evbuffer *plain, struct evbuffer *wire)
{
    const size_t waiting = evbuffer_get_length(plain);
    const size_t length = waiting < LARGEST_RECORD ? waiting : LARGEST_RECORD;
    const uint32_t header = htobe32((uint32_t)(length + TAG_SIZE));
    const size_t total = sizeof header + length + TAG_SIZE;
    struct evbuffer_iovec space;
    if (length == 0 || evbuffer_reserve_space(wire, (ev_ssize_t)total, &space, 1) != 1)
        return;
    memcpy(space.iov_base, &header, sizeof header);
    uint8_t *body = (uint8_t *)space.iov_base + sizeof header;
    evbuffer_remove(plain, body, length);
    ciphers[records->keys.cipher].seal(body, NULL, body, length, NULL, 0, NULL, records->send_nonce,
                                       records->keys.send);
    count_record(records->send_nonce, records->keys.send);
    space.iov_len = total;
    evbuffer_commit_space(wire, &space, 1);
}

int record_open(struct records *records, struct buffer *wire, struct buffer *plain)
{
    struct unpack rest = unpack_buffer(wire);
    buffer_reserve(plain, wire->length);
    while (rest.left >= sizeof(uint32_t)) {
        struct unpack next = rest;
        const uint32_t length = unpack_u32(&next);
        if (length < TAG_SIZE || length > LARGEST_RECORD + TAG_SIZE)
            return -1;
        if (next.left < length)
            break;
        if (ciphers[records->keys.cipher].open((uint8_t *)buffer_reserve(plain, length - TAG_SIZE),
                                               NULL, NULL, (const uint8_t *)next.at, length, NULL,
                                               0, records->receive_nonce,
                                               records->keys.receive) != 0)
            return -1;
        buffer_commit(plain, length - TAG_SIZE);
        count_record(records->receive_nonce, records->keys.receive);
        unpack_bytes(&rest);
    }
    buffer_drop(wire, wire->length - rest.left);
    return 0;
}
