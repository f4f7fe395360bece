/* Large broadcasts go down a tree of peer links, as one stream of bytes that every member gets.
 *
 * Only bodies travel that way. What a body means, and when it counts, each node hears on its own
 * link, in a MESSAGE_PARCEL. So a node handles it once, whoever has sent the bytes. */
#pragma once

#include "protocol/peer.h"

/* The lower tickets are for probes. */
enum { FIRST_RELAY_TICKET = MOST_PEER_TICKETS / 2, MOST_FANOUT = 1024 };

/* The answer to MESSAGE_RELAY_LISTEN. Unpacking allocates the address. */
struct relay_station {
    struct peer_ports ports;
    char *address; /* with which the node reaches the launcher; empty if it is not known */
};
struct buffer relay_station_pack(const struct relay_station *station);
struct relay_station relay_station_unpack(struct unpack *in);

/* MESSAGE_CHUNK. One without bytes says that more will come. */
struct relay_chunk {
    uint64_t offset; /* in the stream */
    struct unpack bytes;
};
struct buffer relay_chunk_pack(const struct relay_chunk *chunk);
struct relay_chunk relay_chunk_unpack(struct unpack *in);

/* MESSAGE_PARCEL: the next bytes of the stream are the body of a message. */
struct relay_parcel {
    uint32_t length;
    enum message_type type; /* MESSAGE_HEARTBEAT if they are only for others */
    uint32_t answers;       /* for MESSAGE_ANSWER, the question */
};
struct buffer relay_parcel_pack(const struct relay_parcel *parcel);
struct relay_parcel relay_parcel_unpack(struct unpack *in);

/* MESSAGE_RELAY_PROGRESS */
struct relay_progress {
    uint64_t received;
    bool is_cut_off; /* the launcher is to send it the rest, and all that follows */
};
struct buffer relay_progress_pack(const struct relay_progress *progress);
struct relay_progress relay_progress_unpack(struct unpack *in);
