/* Reading a file in pieces for many nodes at once, each at its own pace. */
#include "launcher/ship/parcel.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* Whoever is furthest ahead keeps the digest, so each file is hashed once for all nodes. */
static void keep_digest(struct parcel *parcel, off_t offset, const struct buffer *piece)
{
    if (!parcel->hash || offset + (off_t)piece->length < parcel->hashed)
        return;
    const size_t known = (size_t)(parcel->hashed - offset);
    crypto_generichash_update(parcel->hash, (const uint8_t *)piece->bytes + known,
                              piece->length - known);
    parcel->hashed = offset + (off_t)piece->length;
    if (parcel->hashed == parcel->size) {
        crypto_generichash_final(parcel->hash, parcel->digest, sizeof parcel->digest);
        sodium_free(parcel->hash);
        parcel->hash = NULL;
    }
}

int parcel_read(struct parcel *parcel, off_t offset, size_t most, struct buffer *out,
                struct error *error)
{
    if (parcel->fd < 0) {
        parcel->fd = open(parcel->path, O_RDONLY | O_CLOEXEC);
        if (parcel->fd < 0 || !(parcel->hash = sodium_malloc(crypto_generichash_statebytes())))
            return error_set(error, "cannot ship %s: %s", parcel->path, strerror(errno));
        crypto_generichash_init(parcel->hash, NULL, 0, sizeof parcel->digest);
    }
    const size_t length = MIN((size_t)(parcel->size - offset), most);
    const ssize_t got = pread(parcel->fd, buffer_reserve(out, length), length, offset);
    if (got != (ssize_t)length)
        return error_set(error, "cannot ship %s: %s", parcel->path,
                         got < 0 ? strerror(errno) : "it has shrunk meanwhile");
    buffer_commit(out, length);
    keep_digest(parcel, offset, out);
    return 0;
}
