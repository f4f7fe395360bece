/* Nodes are mostly alike, so there are few answers, and a scan finds the right one. */
#include "launcher/check/tally.h"

#include "common/memory.h"
#include "common/text.h"

#include <stdlib.h>
#include <sys/param.h>

void tally_add(struct tally *tally, const char *text, const struct node *node)
{
    size_t at = 0;
    while (at < tally->count && !text_equal(tally->answers[at].text, text))
        at++;
    if (at == tally->count) {
        tally->answers = memory_grow(tally->answers, tally->count++, sizeof *tally->answers);
        tally->answers[at].text = text_copy(text);
    }
    struct answer *answer = &tally->answers[at];
    answer->nodes = memory_grow(answer->nodes, answer->names.count, sizeof *answer->nodes);
    answer->nodes[answer->names.count] = node->id;
    list_add(&answer->names, node->host->name);
}

static uint32_t earliest_node(const struct answer *answer)
{
    uint32_t earliest = UINT32_MAX;
    for (size_t i = 0; i < answer->names.count; i++)
        earliest = MIN(earliest, answer->nodes[i]);
    return earliest;
}

static int by_popularity(const void *first, const void *second)
{
    const struct answer *one = first;
    const struct answer *other = second;
    if (one->names.count != other->names.count)
        return one->names.count > other->names.count ? -1 : 1;
    return earliest_node(one) < earliest_node(other) ? -1 : 1;
}

void tally_sort(struct tally *tally)
{
    if (tally->count > 1)
        qsort(tally->answers, tally->count, sizeof *tally->answers, by_popularity);
}

void tally_clear(struct tally *tally)
{
    for (size_t i = 0; i < tally->count; i++) {
        free(tally->answers[i].text);
        free(tally->answers[i].nodes);
        list_clear(&tally->answers[i].names);
    }
    free(tally->answers);
    *tally = (struct tally){0};
}
