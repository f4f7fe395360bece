/* Where the loader seeks a library, and what lies in and near those places. The loader's verdict
 * is taken as given; this only explains it. */
#ifndef DIAGNOSE_SEARCH_H
#define DIAGNOSE_SEARCH_H

#include "diagnose/load_map.h"

enum place_source {
    PLACE_RUN_PATH,
    PLACE_LIBRARY_PATH,
    PLACE_SYSTEM,
    /* The loader does not look in these: */
    PLACE_INDIRECT_RUN_PATH,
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
struct search search_create(const struct inquiry *inquiry, const struct load_map *map,
                            const struct loaded *user);
void search_clear(struct search *search);

/* The first place that has a sound file called `name`, or NULL. */
const struct place *search_sound_copy(const struct search *search, const char *name);
/* Adds "looked in", and a "near miss" for each file that might be taken for `name`. Returns
 * whether one of them has that very name. */
bool search_describe(const struct search *search, const char *name, struct finding *finding);

/* The first shared object in any of the places that defines a symbol. Allocated, or NULL. */
char *search_definer(const struct search *search, const char *symbol);
/* Likewise, the first that needs a library. One of the system's would be coincidence. */
char *search_dependant(const struct search *search, const char *soname);

#endif
