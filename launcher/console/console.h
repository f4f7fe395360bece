/* Where the ranks' output goes, and minirun's own lines while the job runs.
 *
 * A daemon may send only as much as it has credit for, and gets its credit back when the bytes
 * have been written. So a slow reader slows the ranks, and memory stays bounded. */
#pragma once

#include "launcher/options/options.h"
#include "protocol/message.h"

struct console;

struct console_handlers {
    /* So much of a node's output has been written. */
    void (*credit)(void *context, uint32_t node, struct message_credit credit);
    /* A file cannot be created, output cannot be written, or, as a warning, a file has been given
     * up. Takes over the finding. */
    void (*failed)(void *context, struct finding *failure);
    /* console_is_idle may have become true, or console_is_creating false. */
    void (*idle)(void *context);
};

/* It lives as long as the process, and borrows the options. */
struct console *console_create(const struct options *options, uint32_t node_count,
                               const struct console_handlers *handlers, void *context);
/* Fills in what daemons need to know of it. */
void console_describe(const struct console *console, struct start *start);
/* Borrows the world, and starts to create its output files if it is to have any. Worlds come in
 * order. */
void console_add_world(struct console *console, const struct world *world);
/* Call it when no more of its output will come. Returns false while output is being written. */
bool console_remove_world(struct console *console, const struct world *world);
/* Is it still unknown whether some file can be created? Output may be written meanwhile. */
bool console_is_creating(const struct console *console);

/* For these two, the rank must exist. */
void console_write(struct console *console, const struct message_output *output);
void console_rank_ended(struct console *console, struct rank_id id, int wait_status);
/* Keeps nobody waiting for the rest of the node's unfinished lines. */
void console_forget_node(struct console *console, uint32_t node);
/* Passes on what it holds back, as no rank runs any more. Not for use inside a callback. */
void console_flush(struct console *console);

/* Text for stderr, between the ranks' lines. It is dropped if megabytes are waiting already. */
void console_say(struct console *console, const char *text);
/* The same for either stream, for text that is said only once. It is never dropped. */
void console_print(struct console *console, enum stream stream, const char *text);

/* A file for text of minirun's own, such as the report. */
struct console_file;

/* Starts to create it. Messages call it `what`, as in "the report". Borrows both texts. */
struct console_file *console_file_create(struct console *console, const char *path,
                                         const char *what);
void console_file_write(struct console_file *file, const char *text);
void console_file_close(struct console_file *file);
/* Is it stdout or stderr under another name? */
bool console_file_is_stream(const struct console_file *file);
/* Why it is incomplete, or NULL. That does not end the job, so no handler is told. */
const char *console_file_failure(const struct console_file *file);

bool console_is_idle(const struct console *console);
/* Not so a line that only waits for the end of another rank's. */
bool console_awaits_reader(const struct console *console);
/* Has it waited for a reader since the last call? */
bool console_was_busy(struct console *console);
/* From now on, a reader that keeps us waiting for long loses what it has not read. */
void console_hurry(struct console *console);
/* A reader that keeps us waiting now loses all that it has not read. */
void console_discard(struct console *console);
/* Runs the loop until the console is idle. Not for use inside a callback. */
void console_wait(struct console *console);
