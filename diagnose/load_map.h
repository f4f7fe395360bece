/* A load map lists what the loader would load for a program, and the errors that it would give. It
 * is made as ldd does it: no code of the program or of its libraries runs. */
#pragma once

#include "diagnose/diagnose_request.h"
#include "diagnose/loader_error.h"

struct loaded {
    char *name;  /* as it was asked for */
    char *path;  /* empty if it was not found */
    size_t user; /* the index of the earlier object that needs it */
};

struct load_map {
    struct loaded *objects; /* in the order of loading, which is that of symbol lookup */
    size_t count;           /* 0 if the loader could not be asked */
    size_t root;            /* the object in question: the program, which is first, or a plug-in */
    struct loader_error *loader_errors;
    const char *wrapper; /* the command that ran the program; NULL if minirun did */
};

/* `name` is what the user calls the program at `path`. */
struct load_map load_map_of_program(const struct diagnose_request *request, const char *name,
                                    const char *path);
/* What dlopen(name, RTLD_NOW | RTLD_GLOBAL) would load in `program`, for each name in turn. Errors
 * that the program has by itself are left out. `root` is the last of the names, or 0 if that was
 * not loaded. */
struct load_map load_map_of_plugins(const struct diagnose_request *request,
                                    const struct load_map *program, const struct list *names);

/* The object with this name, path or file name, or NULL. */
const struct loaded *load_map_find(const struct load_map *map, const char *name);
/* A program by the name that its user knows, anything else by its path. */
const char *load_map_label(const struct load_map *map, const struct loaded *object);
/* The plug-in in question; NULL if the map is a program's, or the plug-in was not loaded. */
const struct loaded *load_map_plugin(const struct load_map *map);
/* The object that needs this one; NULL for the program. */
const struct loaded *load_map_user(const struct load_map *map, const struct loaded *object);
/* Adds the objects that were found to the diagnosis. */
void load_map_list(const struct load_map *map, struct diagnosis *diagnosis);
/* Lists one file, unless it is listed already. */
void load_map_list_file(struct diagnosis *diagnosis, const char *name, const char *path);
void load_map_clear(struct load_map *map);

/* Reads what the loader wrote on stderr, followed by its listing. */
struct load_map load_map_parse(const char *text);
/* What follows the "  PID:\t" of an LD_DEBUG line; NULL for any other line. */
const char *load_map_debug_text(const char *line);
/* The file name at the start of "NAME [0]; ...". Allocated. */
char *load_map_debug_name(const char *text);
