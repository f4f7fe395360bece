/* The job's name service. */
#include "launcher/wireup/names.h"

#include "common/memory.h"
#include "common/text.h"

#include <stdlib.h>
#include <sys/queue.h>

enum { MOST_NAMES = 65536 };

struct name {
    TAILQ_ENTRY(name) others;
    char *key;
    char *value;
    bool is_read_once;
};

struct lookup {
    TAILQ_ENTRY(lookup) others;
    struct asker asker;
    struct list keys;
    struct watch *deadline;
};

static TAILQ_HEAD(, name) names = TAILQ_HEAD_INITIALIZER(names);
static size_t name_count;
static TAILQ_HEAD(, lookup) lookups = TAILQ_HEAD_INITIALIZER(lookups);

static struct name *find(const char *key)
{
    struct name *name = TAILQ_FIRST(&names);
    while (name && !text_equal(name->key, key))
        name = TAILQ_NEXT(name, others);
    return name;
}

static void forget(struct name *name)
{
    if (!name)
        return;
    TAILQ_REMOVE(&names, name, others);
    name_count--;
    free(name->key);
    free(name->value);
    free(name);
}

static void answer_with(struct asker asker, bool granted)
{
    exchange_answer(asker, &(struct wireup){.kind = granted ? WIREUP_GRANTED : WIREUP_REFUSED});
}

static bool has_all(const struct list *keys)
{
    for (size_t i = 0; i < keys->count; i++)
        if (!find(keys->items[i]))
            return false;
    return true;
}

/* Answers with whatever is known by now. */
static void complete(void *context)
{
    struct lookup *lookup = context;
    struct wireup answer = {.kind = WIREUP_REFUSED};
    for (size_t i = 0; i < lookup->keys.count; i++) {
        struct name *name = find(lookup->keys.items[i]);
        if (!name)
            continue;
        answer.kind = WIREUP_GRANTED;
        list_add(&answer.words, name->key);
        list_add(&answer.words, name->value);
        if (name->is_read_once)
            forget(name);
    }
    exchange_answer(lookup->asker, &answer);
    TAILQ_REMOVE(&lookups, lookup, others);
    loop_destroy(&lookup->deadline);
    list_clear(&lookup->keys);
    free(lookup);
}

void names_look_up(struct asker asker, struct wireup *request)
{
    struct lookup *lookup = memory_new(1, sizeof *lookup);
    *lookup = (struct lookup){.asker = asker, .deadline = loop_timer(complete, lookup)};
    list_extend(&lookup->keys, request->words.items);
    TAILQ_INSERT_TAIL(&lookups, lookup, others);
    if (has_all(&lookup->keys))
        complete(lookup);
    else
        loop_start_after(lookup->deadline, request->number);
}

/* Names that are read once queue up: Open MPI reuses one key for each connection to a port. */
static bool may_publish(const struct list *pairs, bool is_read_once)
{
    for (size_t i = 0; i < pairs->count; i += 2) {
        const struct name *rival = find(pairs->items[i]);
        if (rival && !(rival->is_read_once && is_read_once))
            return false;
    }
    return name_count + pairs->count / 2 <= MOST_NAMES;
}

void names_publish(struct asker asker, struct wireup *request)
{
    const struct list *pairs = &request->words;
    const bool is_read_once = request->number != 0;
    const bool granted = may_publish(pairs, is_read_once);
    for (size_t i = 0; granted && i + 1 < pairs->count; i += 2) {
        struct name *name = memory_new(1, sizeof *name);
        *name = (struct name){.key = text_copy(pairs->items[i]),
                              .value = text_copy(pairs->items[i + 1]),
                              .is_read_once = is_read_once};
        TAILQ_INSERT_TAIL(&names, name, others);
        name_count++;
    }
    answer_with(asker, granted);
    for (struct lookup *lookup = TAILQ_FIRST(&lookups), *next = NULL; lookup; lookup = next) {
        next = TAILQ_NEXT(lookup, others);
        if (has_all(&lookup->keys))
            complete(lookup);
    }
}

void names_unpublish(struct asker asker, struct wireup *request)
{
    answer_with(asker, has_all(&request->words));
    for (size_t i = 0; i < request->words.count; i++)
        forget(find(request->words.items[i]));
}
