/* Messages over a byte stream, in order, between the launcher and one daemon.
 *
 * With keys, the stream is cut into records that are encrypted and authenticated. Sending never
 * blocks; the senders of bulk data bound it with credits. Handlers are called only from the loop.
 */
#ifndef TRANSPORT_LINK_H
#define TRANSPORT_LINK_H

#include "transport/handshake.h"
#include "transport/message.h"

enum { LINK_LARGEST_MESSAGE = 1 << 30 };

#define LINK_MALFORMED "a message was malformed"

struct link;

struct link_handlers {
    /* Leaving message->body.failed set breaks the link. */
    void (*received)(void *context, struct message *message);
    /* Nothing has arrived for this many seconds. */
    void (*silent)(void *context, double seconds);
    /* The link is already closed. */
    void (*lost)(void *context, const char *reason);
};

/* Owns the descriptors, which may be one and the same. Without keys, bytes travel as they are. */
struct link *link_create(int in, int out, const struct link_keys *keys,
                         const struct link_handlers *handlers, void *context);
/* Sends heartbeats and measures silence, often enough for a timeout of `seconds` (0: none). */
void link_keep_alive(struct link *link, double seconds);
/* Safe in a handler. Sending on a closed link does nothing, and no question is answered. */
void link_close(struct link *link);
/* Blocks, for at most `seconds`, until all that was sent has been written. */
void link_flush(struct link *link, double seconds);

/* Every `body` is taken over and left empty; it may be NULL. */
void link_send(struct link *link, enum message_type type, struct buffer *body);
/* Sends `head` followed by `bulk`, without copying `bulk` if it is large. */
void link_send_bulk(struct link *link, enum message_type type, struct buffer *head,
                    struct buffer *bulk);

typedef void link_answered(void *context, struct unpack *answer);
void link_ask(struct link *link, enum message_type type, struct buffer *body,
              link_answered *answered, void *context);
void link_answer(struct link *link, uint32_t question, struct buffer *body);

/* A body that goes to many links, held once however slowly they drain. */
struct link_shared;
struct link_shared *link_share(struct buffer *body);
void link_send_shared(struct link *link, enum message_type type, uint32_t question,
                      struct link_shared *shared);
void link_unshare(struct link_shared *shared);

#endif
