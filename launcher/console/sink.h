/* A place that output goes to: our stdout, our stderr or a file. It keeps the lines of its sources
 * apart, and labels them. Sinks live as long as the process. */
#pragma once

#include "common/merge.h"
#include "launcher/console/output_file.h"
#include "launcher/text/label.h"

struct sink;

/* One stream that flows into a sink. */
struct source {
    struct merge_source merged;
    struct label_facts facts;
    const char *label; /* a pattern, or NULL */
    bool earns_credit;
    bool is_raw;         /* it comes from a terminal, which has made it ready for ours */
    struct source *copy; /* gets the same bytes */
};

struct sink_handlers {
    /* The file exists, or cannot because of `error`. Returns the sink of the stream that leads to
     * the same place, which then takes all of its output, or NULL. */
    struct sink *(*created)(void *context, const struct output_file *file, int error);
    /* So many of a source's bytes have been written, or dropped. */
    void (*written)(void *context, const struct source *source, size_t length);
    /* From now on, everything is dropped. */
    void (*failed)(void *context, int error);
    /* It has got work, or has none left. The calls alternate. */
    void (*busy)(void *context, bool is_busy);
};

struct sink *sink_for_stream(int fd, const struct sink_handlers *handlers, void *context);
/* Starts to create the file; see output_file.h. Borrows the path. */
struct sink *sink_for_file(const char *path, bool is_one_of_many,
                           const struct sink_handlers *handlers, void *context);

/* If it is a terminal, that may be in raw mode at any time. */
void sink_expect_raw(struct sink *sink);

/* Sources of the same `process` never wait for each other. */
struct source *sink_add_source(struct sink *sink, const void *process);
/* Only while the sink is not busy. */
void sink_remove_source(struct source *source);
void sink_write(struct source *source, const char *bytes, size_t length, enum merge_cut cut);
/* Ends the line that a rank of this node has left unfinished, if there is one. */
void sink_cut_off(struct sink *sink, uint32_t node);

/* Text of minirun's own. It goes between the lines of the sources. */
void sink_say(struct sink *sink, const char *text);
/* How much of that is waiting. */
size_t sink_backlog(const struct sink *sink);
/* Closes the file once that has been written. */
void sink_close(struct sink *sink);

bool sink_is_writing(const struct sink *sink);
/* Has no write ended since the last call? */
bool sink_is_stuck(struct sink *sink);
/* If it waits for a write, drops everything from now on. Returns whether it did. */
bool sink_discard_if_busy(struct sink *sink);
