/* A place that output goes to: our stdout, our stderr or a file. It keeps the lines of its taps
 * apart, and labels them. Outlets and taps live as long as the process. */
#ifndef LAUNCHER_CONSOLE_OUTLET_H
#define LAUNCHER_CONSOLE_OUTLET_H

#include "common/merge.h"
#include "launcher/console/label.h"

struct outlet;

/* One stream that flows into an outlet. */
struct tap {
    struct merge_source source;
    struct label_facts facts;
    const char *label;    /* a pattern, or NULL */
    bool starts_own_line; /* even where that means adding a newline to another's output */
    struct link *creditor;
    struct tap *copy; /* gets the same bytes */
};

struct outlet_handlers {
    /* So many of a tap's bytes have been written. */
    void (*written)(void *tap, size_t length);
    /* Nothing is being written any more, because all is out or because of `error`. */
    void (*idle)(const char *name, int error);
};

struct outlet *outlet_for_stream(enum stream stream, const struct outlet_handlers *handlers);
/* Creates or empties the file at the first call, and gives the same outlet at each. */
struct outlet *outlet_for_file(const char *path, const struct outlet_handlers *handlers,
                               struct error *error);
/* Taps with the same `writer` never wait for each other. */
struct tap *outlet_add_tap(struct outlet *outlet, const void *writer);
void outlet_pour(struct tap *tap, const char *bytes, size_t length, enum merge_cut cut);

/* Ends the line that a rank of this node has left unfinished, if there is one. */
void outlet_cut_off(struct outlet *outlet, uint32_t node);
void outlet_discard_if_stuck(struct outlet *outlet);
bool outlet_is_mid_line(const struct outlet *outlet);
bool outlet_is_abandoned(const struct outlet *outlet);
bool outlet_all_are_idle(void);

#endif
