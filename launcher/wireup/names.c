/* The job's name service: a tree of names, and a list of lookups that wait for one. */
#include "launcher/wireup/names.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "common/loop.h"
#include "common/memory.h"
#include "common/text.h"

enum { MOST_NAMES = 65536 };

struct name {
    char *key;
    char *scope;
    struct list values; /* the oldest first; only a name that is read once has several */
    bool is_read_once;
};

struct lookup {
    TAILQ_ENTRY(lookup) others;
    struct names *names;
    struct requester requester;
    struct list keys;
    struct list scopes;
    struct watch *deadline;
};

struct names {
    names_answer *answer;
    void *context;
    void *published; /* a tsearch tree */
    size_t count;    /* of values */
    TAILQ_HEAD(, lookup) lookups;
};

struct names *names_create(names_answer *answer, void *context)
{
    struct names *names = memory_new(1, sizeof *names);
    *names = (struct names){.answer = answer, .context = context};
    TAILQ_INIT(&names->lookups);
    return names;
}

static int by_key(const void *one, const void *other)
{
    const struct name *names[] = {one, other};
    const int order = strcmp(names[0]->key, names[1]->key);
    return order ? order : strcmp(names[0]->scope, names[1]->scope);
}

static const char *first_scope(const struct list *scopes)
{
    return scopes->count ? scopes->items[0] : "";
}

static struct name *find_in(const struct names *names, const char *scope, const char *key)
{
    struct name *const *found = tfind(&(struct name){.key = (char *)key, .scope = (char *)scope},
                                      &names->published, by_key);
    return found ? *found : NULL;
}

static struct name *find(const struct names *names, const struct list *scopes, const char *key)
{
    struct name *name = find_in(names, first_scope(scopes), key);
    for (size_t i = 1; i < scopes->count && !name; i++)
        name = find_in(names, scopes->items[i], key);
    return name;
}

static void add(struct names *names, const char *scope, const char *key, const char *value,
                bool is_read_once)
{
    struct name *name = find_in(names, scope, key);
    if (!name) {
        name = memory_new(1, sizeof *name);
        *name = (struct name){
            .key = text_copy(key), .scope = text_copy(scope), .is_read_once = is_read_once};
        tsearch(name, &names->published, by_key);
    }
    list_add(&name->values, value);
    names->count++;
}

static void destroy_name(void *context)
{
    struct name *name = context;
    list_clear(&name->values);
    free(name->key);
    free(name->scope);
    free(name);
}

static void forget_oldest(struct names *names, struct name *name)
{
    if (!name)
        return;
    list_remove(&name->values, 0);
    names->count--;
    if (name->values.count > 0)
        return;
    tdelete(name, &names->published, by_key);
    destroy_name(name);
}

static void destroy_lookup(struct lookup *lookup)
{
    TAILQ_REMOVE(&lookup->names->lookups, lookup, others);
    loop_destroy(&lookup->deadline);
    list_clear(&lookup->keys);
    list_clear(&lookup->scopes);
    free(lookup);
}

void names_destroy(struct names *names)
{
    tdestroy(names->published, destroy_name);
    for (struct lookup *one = TAILQ_FIRST(&names->lookups), *next = NULL; one; one = next) {
        next = TAILQ_NEXT(one, others);
        destroy_lookup(one);
    }
    free(names);
}

static void answer_with(const struct names *names, struct requester requester, bool granted)
{
    names->answer(names->context, requester,
                  (struct wireup){.kind = granted ? WIREUP_GRANTED : WIREUP_REFUSED});
}

static bool has_all(const struct names *names, const struct list *scopes, const struct list *keys)
{
    for (size_t i = 0; i < keys->count; i++)
        if (!find(names, scopes, keys->items[i]))
            return false;
    return true;
}

/* Answers with whatever is known by now. */
static void complete(void *context)
{
    struct lookup *lookup = context;
    struct names *names = lookup->names;
    struct wireup answer = {.kind = WIREUP_REFUSED};
    for (size_t i = 0; i < lookup->keys.count; i++) {
        struct name *name = find(names, &lookup->scopes, lookup->keys.items[i]);
        if (!name)
            continue;
        answer.kind = WIREUP_GRANTED;
        list_add(&answer.words, name->key);
        list_add(&answer.words, name->values.items[0]);
        if (name->is_read_once)
            forget_oldest(names, name);
    }
    names->answer(names->context, lookup->requester, answer);
    destroy_lookup(lookup);
}

void names_look_up(struct names *names, struct requester requester, const struct wireup *request)
{
    struct lookup *lookup = memory_new(1, sizeof *lookup);
    *lookup = (struct lookup){
        .names = names, .requester = requester, .deadline = loop_timer(complete, lookup)};
    list_extend(&lookup->keys, request->words.items);
    list_extend(&lookup->scopes, request->scopes.items);
    TAILQ_INSERT_TAIL(&names->lookups, lookup, others);
    if (has_all(names, &lookup->scopes, &lookup->keys))
        complete(lookup);
    else
        loop_start_after(lookup->deadline, request->number);
}

/* Names that are read once queue up: Open MPI reuses one key for each connection to a port. */
static bool may_publish(const struct names *names, const char *scope, const struct list *pairs,
                        bool is_read_once)
{
    for (size_t i = 0; i < pairs->count; i += 2) {
        const struct name *existing = find_in(names, scope, pairs->items[i]);
        if (existing && !(existing->is_read_once && is_read_once))
            return false;
    }
    return names->count + pairs->count / 2 <= MOST_NAMES;
}

void names_publish(struct names *names, struct requester requester, const struct wireup *request)
{
    const struct list *pairs = &request->words;
    const bool is_read_once = request->number != 0;
    const char *scope = first_scope(&request->scopes);
    const bool granted = may_publish(names, scope, pairs, is_read_once);
    for (size_t i = 0; granted && i + 1 < pairs->count; i += 2)
        add(names, scope, pairs->items[i], pairs->items[i + 1], is_read_once);
    answer_with(names, requester, granted);

    for (struct lookup *one = TAILQ_FIRST(&names->lookups), *next = NULL; one; one = next) {
        next = TAILQ_NEXT(one, others);
        if (has_all(names, &one->scopes, &one->keys))
            complete(one);
    }
}

void names_unpublish(struct names *names, struct requester requester, const struct wireup *request)
{
    answer_with(names, requester, has_all(names, &request->scopes, &request->words));
    for (size_t i = 0; i < request->words.count; i++)
        forget_oldest(names, find(names, &request->scopes, request->words.items[i]));
}
