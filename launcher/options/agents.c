/* Choosing from a list of agents. A colon separates two of them if it is a word of its own, or is
 * in a program's name; one in an argument is kept. */
#include "launcher/options/agents.h"

#include "common/memory.h"
#include "common/spawn.h"
#include "common/text.h"
#include "common/thread.h"

#include <stdlib.h>
#include <unistd.h>

enum { TIME_LIMIT = 3 };

struct search {
    struct list words; /* with ":" between agents */
    struct list environment;
    size_t found; /* where the agent begins */
};

static void separate(const struct list *command, struct list *words)
{
    for (size_t i = 0; i < command->count; i++) {
        const char *word = command->items[i];
        const bool is_program = !words->count || text_equal(words->items[words->count - 1], ":");
        if (!is_program || access(word, X_OK) == 0) {
            list_add(words, word);
            continue;
        }
        struct list programs = {0};
        list_split(&programs, word, ":");
        for (size_t j = 0; j < programs.count; j++) {
            list_add(words, programs.items[j]);
            if (j + 1 < programs.count || text_ends(word, ":"))
                list_add(words, ":");
        }
        list_clear(&programs);
    }
}

static void find_first(void *context)
{
    struct search *search = context;
    char *const *words = search->words.items;
    char *path = NULL;
    for (size_t i = 0; i < search->words.count && !path; i++) {
        if (i == 0 || text_equal(words[i - 1], ":"))
            path = spawn_find_program(words[i], &search->environment, ".");
        if (path && access(path, X_OK) < 0)
            text_replace(&path, NULL);
        search->found = path ? i : 0;
    }
    free(path);
}

void agents_choose(struct list *command, const struct list *environment)
{
    struct search *search = memory_new(1, sizeof *search);
    const struct list *words = &search->words;
    separate(command, &search->words);
    list_extend(&search->environment, environment->items);
    /* A PATH that hangs is reported later, when the first agent is sought on it. */
    const bool is_done =
        !list_contains(words, ":") || thread_run_within(TIME_LIMIT, find_first, search);
    list_clear(command);
    for (size_t i = is_done ? search->found : 0;
         i < words->count && !text_equal(words->items[i], ":"); i++)
        list_add(command, words->items[i]);
    if (!is_done)
        return;
    list_clear(&search->words);
    list_clear(&search->environment);
    free(search);
}
