/* The messages about relays, packed and unpacked side by side. */
#include "protocol/relay.h"

#include "common/text.h"

struct buffer relay_station_pack(const struct relay_station *station)
{
    struct buffer out = peer_ports_pack(&station->ports);
    pack_text(&out, station->address);
    return out;
}

struct relay_station relay_station_unpack(struct unpack *in)
{
    const struct peer_ports ports = peer_ports_unpack(in);
    return (struct relay_station){ports, text_copy(unpack_text(in))};
}

struct buffer relay_chunk_pack(const struct relay_chunk *chunk)
{
    struct buffer out = {0};
    pack_u64(&out, chunk->offset);
    pack_bytes(&out, chunk->bytes.at, chunk->bytes.left);
    return out;
}

struct relay_chunk relay_chunk_unpack(struct unpack *in)
{
    const uint64_t offset = unpack_u64(in);
    return (struct relay_chunk){offset, unpack_bytes(in)};
}

struct buffer relay_parcel_pack(const struct relay_parcel *parcel)
{
    struct buffer out = {0};
    pack_u32(&out, parcel->length);
    pack_u32(&out, parcel->type);
    pack_u32(&out, parcel->answers);
    return out;
}

struct relay_parcel relay_parcel_unpack(struct unpack *in)
{
    struct relay_parcel parcel = {.length = unpack_u32(in)};
    parcel.type = unpack_below(in, MESSAGE_TYPE_COUNT);
    parcel.answers = unpack_u32(in);
    return parcel;
}

struct buffer relay_progress_pack(const struct relay_progress *progress)
{
    struct buffer out = {0};
    pack_u64(&out, progress->received);
    pack_u32(&out, progress->is_cut_off);
    return out;
}

struct relay_progress relay_progress_unpack(struct unpack *in)
{
    const uint64_t received = unpack_u64(in);
    return (struct relay_progress){received, unpack_below(in, 2)};
}
