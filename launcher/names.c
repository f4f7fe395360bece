/* The job's name service. */
#include "launcher/names.h"

#include "common/memory.h"
#include "common/text.h"

#include <stdlib.h>
#include <sys/queue.h>

enum { MOST_NAMES = 65536 };

struct lookup {
    TAILQ_ENTRY(lookup) others;
    struct asker asker;
    struct list keys;
    struct watch *deadline;
};

static struct {
    struct list keys;
    struct list values;
    TAILQ_HEAD(, lookup) waiting;
} names = {.waiting = TAILQ_HEAD_INITIALIZER(names.waiting)};

/* The key's position, or the count if it is absent. */
static size_t find(const char *key)
{
    size_t at = 0;
    while (at < names.keys.count && !text_equal(names.keys.items[at], key))
        at++;
    return at;
}

static void answer_with(struct asker asker, bool granted)
{
    exchange_answer(asker, &(struct wireup){.kind = granted ? WIREUP_GRANTED : WIREUP_REFUSED});
}

static bool has_all(const struct list *keys)
{
    for (size_t i = 0; i < keys->count; i++)
        if (find(keys->items[i]) == names.keys.count)
            return false;
    return true;
}

/* Answers with whatever is known by now. */
static void complete(void *context)
{
    struct lookup *lookup = context;
    struct wireup answer = {.kind = WIREUP_REFUSED};
    for (size_t i = 0; i < lookup->keys.count; i++) {
        const size_t at = find(lookup->keys.items[i]);
        if (at < names.keys.count) {
            answer.kind = WIREUP_GRANTED;
            list_add(&answer.words, names.keys.items[at]);
            list_add(&answer.words, names.values.items[at]);
        }
    }
    exchange_answer(lookup->asker, &answer);
    TAILQ_REMOVE(&names.waiting, lookup, others);
    loop_destroy(&lookup->deadline);
    list_clear(&lookup->keys);
    free(lookup);
}

void names_look_up(struct asker asker, struct wireup *request)
{
    struct lookup *lookup = memory_new(1, sizeof *lookup);
    *lookup = (struct lookup){.asker = asker, .deadline = loop_timer(complete, lookup)};
    list_extend(&lookup->keys, request->words.items);
    TAILQ_INSERT_TAIL(&names.waiting, lookup, others);
    loop_start_after(lookup->deadline, has_all(&lookup->keys) ? 0 : request->number);
}

void names_publish(struct asker asker, struct wireup *request)
{
    bool granted = true;
    for (size_t i = 0; i + 1 < request->words.count && granted; i += 2) {
        granted =
            find(request->words.items[i]) == names.keys.count && names.keys.count < MOST_NAMES;
        if (granted) {
            list_add(&names.keys, request->words.items[i]);
            list_add(&names.values, request->words.items[i + 1]);
        }
    }
    answer_with(asker, granted);
    for (struct lookup *lookup = TAILQ_FIRST(&names.waiting), *next = NULL; lookup; lookup = next) {
        next = TAILQ_NEXT(lookup, others);
        if (has_all(&lookup->keys))
            complete(lookup);
    }
}

void names_unpublish(struct asker asker, struct wireup *request)
{
    answer_with(asker, has_all(&request->words));
    for (size_t i = 0; i < request->words.count; i++) {
        const size_t at = find(request->words.items[i]);
        if (at < names.keys.count) {
            list_remove(&names.keys, at);
            list_remove(&names.values, at);
        }
    }
}
