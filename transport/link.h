/* Messages over a byte stream, in order, between the launcher and one daemon.
 *
 * With keys, the stream is cut into records that are encrypted and authenticated. Sending never
 * blocks; the senders of bulk data bound it with credits. Handlers are called only from the loop.
 */
#pragma once

#include "protocol/handshake.h"
#include "protocol/message.h"

enum {
    LINK_LARGEST_MESSAGE = 1 << 30,
    LINK_OVERHEAD = 32, /* the bytes that a small message gains on an encrypted link */
};

struct link;

struct link_handlers {
    /* Leaving message->body.failed or message->fault set breaks the link. */
    void (*received)(void *context, struct message *message);
    /* Nothing has arrived for this many seconds. */
    void (*silent)(void *context, double seconds);
    /* The link is already closed. */
    void (*lost)(void *context, const char *reason);
};

/* Owns the descriptors, which may be one and the same. Without keys, bytes travel as they are. */
struct link *link_create(int in, int out, const struct link_keys *keys,
                         const struct link_handlers *handlers, void *context);
/* From now on it hears of every message, with the handlers' context. */
typedef void link_observer(void *context, bool is_sent, enum message_type type, uint32_t question,
                           size_t length);
void link_observe(struct link *link, link_observer *observer);
/* Sends heartbeats and measures silence, often enough for a timeout of `seconds` (0: none). */
void link_keep_alive(struct link *link, double seconds);
/* Safe in a handler. Sending on a closed link does nothing, and no question is answered. */
void link_close(struct link *link);
/* Not in one of its handlers. Accepts NULL. */
void link_destroy(struct link *link);
/* The one that it reads; -1 if it is closed. */
int link_descriptor(const struct link *link);
/* Was it lost because of a message that made no sense? */
bool link_was_malformed(const struct link *link);
/* Has anything but heartbeats arrived since the last call, even if only a part of a message? */
bool link_was_busy(struct link *link);
/* Has any byte arrived since the last call? */
bool link_has_received(struct link *link);
/* How many bytes wait to be written. */
size_t link_backlog(const struct link *link);
/* Handles a message that has come another way, as if it had come on this link. */
void link_deliver(struct link *link, struct message message);
/* Blocks, for at most `seconds`, until all that was sent has been written. */
void link_flush(struct link *link, double seconds);

/* Every `body` is taken over. */
void link_send(struct link *link, enum message_type type, struct buffer body);
/* Sends `head` followed by `bulk`, without copying `bulk` if it is large. */
void link_send_bulk(struct link *link, enum message_type type, struct buffer head,
                    struct buffer bulk);

typedef void link_answered(void *context, struct unpack *answer);
void link_ask(struct link *link, enum message_type type, struct buffer body,
              link_answered *answered, void *context);
void link_answer(struct link *link, uint32_t question, struct buffer body);

/* A body that goes to many links, held once however slowly they drain. */
struct link_shared;
struct link_shared *link_share(struct buffer body);
void link_send_shared(struct link *link, enum message_type type, uint32_t question,
                      struct link_shared *shared);
void link_unshare(struct link_shared *shared);
