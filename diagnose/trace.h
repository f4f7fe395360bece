/* Asking the real loader what it would load, as ldd does. No code of the program or of its
 * libraries runs. */
#ifndef DIAGNOSE_TRACE_H
#define DIAGNOSE_TRACE_H

#include "diagnose/complaint.h"
#include "diagnose/inquiry.h"

struct traced {
    char *name;  /* as it was asked for */
    char *path;  /* empty if it was not found */
    size_t user; /* the index of the earlier object that needs it */
};

struct trace {
    struct traced *objects; /* in the order of loading, which is that of symbol lookup */
    size_t count;           /* 0 if the loader could not be asked */
    size_t root;            /* the object in question: the program, which is first, or a plug-in */
    struct complaint *complaints;
    const char *wrapper; /* what stood between minirun and the program; NULL if nothing did */
};

/* `name` is what the user calls the program at `path`. */
struct trace trace_program(const struct inquiry *inquiry, const char *name, const char *path);
/* What dlopen(name, RTLD_NOW | RTLD_GLOBAL) would meet in the program `host`, for each name in
 * turn. Only complaints that the host does not have by itself are kept. `root` is the last of
 * them, or 0 if that was not loaded. */
struct trace trace_plugins(const struct inquiry *inquiry, const struct trace *host,
                           const struct list *names);

/* The object with this name, path or file name, or NULL. */
const struct traced *trace_find(const struct trace *trace, const char *name);
/* A program by the name that its user knows, anything else by its path. */
const char *trace_label(const struct trace *trace, const struct traced *object);
void trace_clear(struct trace *trace);

/* Reads what the loader wrote on stderr, followed by its listing. */
struct trace trace_parse(const char *text);
/* What follows the "  PID:\t" of an LD_DEBUG line; NULL for any other line. */
const char *trace_debug_text(const char *line);
/* The file name at the start of "NAME [0]; ...". Allocated. */
char *trace_debug_name(const char *text);

#endif
