/* Where the loader looks for a library, and what is in and near those directories. This only
 * explains the loader's result; it never overrules it. */
#pragma once

#include "diagnose/load_map.h"

enum place_source {
    PLACE_RPATH,
    PLACE_LIBRARY_PATH,
    PLACE_RUNPATH,
    PLACE_SYSTEM,
    /* The loader does not look in these: */
    PLACE_INDIRECT_RUNPATH,
    PLACE_NEARBY,
};

struct place {
    char *directory;
    char *real_path; /* NULL if there is no such directory */
    enum place_source source;
    char *origin; /* "LD_LIBRARY_PATH", "the RUNPATH of ./app", ... */
    bool uses_origin_token;
};

struct search {
    struct place *places; /* in the loader's order */
    size_t count;
    const struct load_map *map;
};

/* The places for a library that `user` needs. With NULL, for one that the program opens. */
struct search search_create(const struct diagnose_request *request, const struct load_map *map,
                            const struct loaded *user);
void search_clear(struct search *search);

/* The first place that has a loadable file called `name`, or NULL. */
const struct place *search_usable_copy(const struct search *search, const char *name);
/* Adds "looked in", and a "near miss" for each file that might be mistaken for `name`. Returns
 * whether one of them has exactly that name. */
bool search_describe(const struct search *search, const char *name, struct finding *finding);

/* The first shared object in any of the places that defines a symbol. Allocated, or NULL. */
char *search_definer(const struct search *search, const char *symbol);
/* The first shared object that needs a library. System directories are skipped, because a match
 * there would be chance. Allocated, or NULL. */
char *search_dependant(const struct search *search, const char *soname);
