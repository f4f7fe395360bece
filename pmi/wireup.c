/* The requests that wire-up makes of the launcher. */
#include "pmi/wireup.h"

void wireup_pack(struct buffer *out, const struct wireup *wireup)
{
    pack_u32(out, wireup->kind);
    pack_list(out, &wireup->words);
    pack_u32(out, wireup->number);
    pack_bytes(out, wireup->data.bytes, wireup->data.length);
}

struct wireup wireup_unpack(struct unpack *in)
{
    struct wireup wireup = {.kind = unpack_below(in, WIREUP_KIND_COUNT)};
    unpack_list(in, &wireup.words);
    wireup.number = unpack_u32(in);
    const struct unpack data = unpack_bytes(in);
    buffer_add(&wireup.data, data.at, data.left);
    return wireup;
}

void wireup_clear(struct wireup *wireup)
{
    list_clear(&wireup->words);
    buffer_clear(&wireup->data);
}
