/* All the places that output goes to: stdout, stderr and the files. It creates their sinks, words
 * their failures, and gives up on those that stall when the job is to end. */
#pragma once

#include "common/finding.h"
#include "launcher/console/sink.h"

struct destination {
    struct destinations *all;
    struct sink *sink;
    char *name;
    const char *what; /* "the report"; NULL if it takes the ranks' output */
    enum destination_kind {
        DESTINATION_STREAM,
        DESTINATION_FILE,
        DESTINATION_SPAWNED_FILE, /* its job is running already */
    } kind;
    bool is_creating;
    bool is_stream; /* perhaps under another name */
    dev_t device;
    ino_t inode;
    char *failure; /* only if there is a `what` */
};

struct destinations_handlers {
    void (*written)(void *context, const struct source *source, size_t length);
    void (*failed)(void *context, struct finding *failure);
    void (*idle)(void *context);
};

struct destinations {
    const struct destinations_handlers *handlers;
    void *context;
    struct destination *streams[STREAM_COUNT]; /* the same, if both lead to one place */
    struct destination **each;
    size_t count;
    void *by_name; /* a tsearch tree of the ranks' files */
    size_t creating;
    size_t busy;
    struct watch *reader_deadline; /* NULL until we are in a hurry */
};

void destinations_init(struct destinations *all, const struct destinations_handlers *handlers,
                       void *context);
/* Ranks whose patterns give the same path share a file. */
struct destination *destinations_for_ranks(struct destinations *all, const char *path,
                                           enum destination_kind kind);
struct destination *destinations_for_own_text(struct destinations *all, const char *path,
                                              const char *what);
/* Drops whatever is still to be written to a file with a `what`. */
void destinations_give_up(struct destination *file, const char *reason);

/* Gives each reader READER_TIMEOUT from now. */
void destinations_hurry(struct destinations *all);
void destinations_discard(struct destinations *all);
