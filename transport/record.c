/* Encrypts and authenticates a byte stream. */
#include "transport/record.h"

#include "common/memory.h"
#include "common/pack.h"

#include <endian.h>
#include <sodium.h>
#include <string.h>

enum { LARGEST_RECORD = 64 * 1024, TAG_SIZE = crypto_aead_chacha20poly1305_ietf_ABYTES };

struct records {
    struct link_keys keys;
    uint8_t send_nonce[crypto_aead_chacha20poly1305_ietf_NPUBBYTES];
    uint8_t receive_nonce[crypto_aead_chacha20poly1305_ietf_NPUBBYTES];
};

struct records *record_create(const struct link_keys *keys)
{
    struct records *records = memory_new(1, sizeof *records);
    records->keys = *keys;
    return records;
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
    crypto_aead_chacha20poly1305_ietf_encrypt(body, NULL, body, length, NULL, 0, NULL,
                                              records->send_nonce, records->keys.send);
    sodium_increment(records->send_nonce, sizeof records->send_nonce);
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
        if (crypto_aead_chacha20poly1305_ietf_decrypt(
                (uint8_t *)buffer_reserve(plain, length - TAG_SIZE), NULL, NULL,
                (const uint8_t *)next.at, length, NULL, 0, records->receive_nonce,
                records->keys.receive) != 0)
            return -1;
        buffer_commit(plain, length - TAG_SIZE);
        sodium_increment(records->receive_nonce, sizeof records->receive_nonce);
        unpack_bytes(&rest);
    }
    buffer_drop(wire, wire->length - rest.left);
    return 0;
}
