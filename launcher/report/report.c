/* Keeps findings, and groups equal ones into paragraphs. */
#include "launcher/report/report.h"

#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"
#include "diagnose/evidence.h"
#include "launcher/report/blame.h"
#include "launcher/report/stack_words.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct report_entry *report_add(struct report *report, const char *node, struct finding *findings)
{
    struct report_entry *entry = memory_new(1, sizeof *entry);
    *entry = (struct report_entry){
        .findings = findings, .node = node, .rank = REPORT_NO_RANK, .at = clock_now()};
    report->entries = memory_grow(report->entries, report->count, sizeof(struct report_entry *));
    report->entries[report->count++] = entry;
    return entry;
}

void report_set_stack(struct report_entry *entry, struct stack *stack)
{
    stack_clear(&entry->stack);
    entry->stack = *stack;
    *stack = (struct stack){0};
    entry->stack.state = PROCESS_ENDED;
    if (stack_is_known(&entry->stack)) {
        char *where = stack_words_where(&entry->stack);
        finding_detail(entry->findings, DETAIL_WHERE, "%s", where);
        free(where);
    }
    finding_append(&entry->findings, entry->stack.problem);
    entry->stack.problem = NULL;
}

void report_clear(struct report *report)
{
    for (size_t i = 0; i < report->count; i++) {
        finding_destroy(report->entries[i]->findings);
        stack_clear(&report->entries[i]->stack);
        free(report->entries[i]);
    }
    free(report->entries);
    stack_set_clear(&report->stacks);
    *report = (struct report){0};
}

char *report_label(enum detail_key key)
{
    const char *label = finding_detail_label(key);
    if (key != DETAIL_ON_LAUNCH_HOST)
        return label ? text_copy(label) : NULL;
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    return text_format("%s %.*s", label, (int)strcspn(host, "."), host);
}

static bool concerns_stack(enum detail_key key)
{
    return key == DETAIL_WHERE || key == DETAIL_WHERE_UNKNOWN || key == DETAIL_TRY_STACKS;
}

static const char *where_of(const struct finding *finding)
{
    const struct detail *where = finding ? finding_find_detail(finding, DETAIL_WHERE) : NULL;
    return where ? where->text : NULL;
}

/* Findings are alike if they differ at most in their stacks and their evidence, which is full of
 * process ids. But where only the evidence tells the cause, the gist of its last line counts too.
 * Allocated. */
static char *identify(const struct report_entry *entry, const struct finding *finding)
{
    struct list parts = {0};
    list_format(&parts, "%u\n%u\n%s\n%s", entry->world, finding->kind, finding->subject,
                finding->message);
    for (size_t i = 0; i < finding->detail_count; i++)
        if (!concerns_stack(finding->details[i].key))
            list_format(&parts, "%u %s", finding->details[i].key, finding->details[i].text);
    if (entry->node && finding_kind_has(finding->kind, KIND_GROUP_BY_EVIDENCE)) {
        const char *last_line = strrchr(finding->evidence, '\n');
        list_adopt(&parts, evidence_gist(last_line ? last_line : finding->evidence, entry->node));
    }
    char *identity = list_join(&parts, "\n");
    list_clear(&parts);
    return identity;
}

struct paragraph_key {
    char *identity;
    size_t paragraph;
};

static int by_identity(const void *one, const void *other)
{
    return strcmp(((const struct paragraph_key *)one)->identity,
                  ((const struct paragraph_key *)other)->identity);
}

static void free_key(void *key)
{
    free(((struct paragraph_key *)key)->identity);
    free(key);
}

static bool has_room_for(const struct paragraph *paragraph, const struct finding *finding)
{
    const char *where = where_of(paragraph->finding);
    return !where || !where_of(finding) || text_equal(where, where_of(finding));
}

static struct paragraph *find_paragraph(struct paragraphs *paragraphs, void **keys,
                                        const struct report_entry *entry,
                                        const struct finding *finding)
{
    struct paragraph_key *key = memory_new(1, sizeof *key);
    *key = (struct paragraph_key){identify(entry, finding), paragraphs->count};
    struct paragraph_key *const *known = tfind(key, keys, by_identity);
    if (known && paragraphs->each) {
        free_key(key);
        struct paragraph *alike = &paragraphs->each[(*known)->paragraph];
        while (!has_room_for(alike, finding) && alike->next_alike)
            alike = &paragraphs->each[alike->next_alike];
        if (has_room_for(alike, finding))
            return alike;
        alike->next_alike = paragraphs->count;
    } else {
        tsearch(key, keys, by_identity);
    }
    paragraphs->each = memory_grow(paragraphs->each, paragraphs->count, sizeof *paragraphs->each);
    paragraphs->each[paragraphs->count] = (struct paragraph){.world = entry->world};
    return &paragraphs->each[paragraphs->count++];
}

static void add_to_paragraph(struct paragraph *paragraph, const struct report_entry *entry,
                             const struct finding *finding)
{
    const bool has_stack = where_of(finding) != NULL;
    if (has_stack && paragraph->stack_count++ == 0)
        paragraph->first_with_stack = entry->rank;
    if (!paragraph->finding || (has_stack && paragraph->stack_count == 1) ||
        (!*paragraph->finding->evidence && *finding->evidence &&
         (has_stack || !paragraph->stack_count))) {
        paragraph->finding = finding;
        paragraph->witness = entry->node;
    }
    if (entry->node)
        list_add(&paragraph->nodes, entry->node);
    if (entry->rank != REPORT_NO_RANK) {
        paragraph->ranks =
            memory_grow(paragraph->ranks, paragraph->rank_count, sizeof *paragraph->ranks);
        paragraph->ranks[paragraph->rank_count++] = (uint32_t)entry->rank;
    }
}

static int by_number(const void *one, const void *other)
{
    return (*(const uint32_t *)one > *(const uint32_t *)other) -
           (*(const uint32_t *)one < *(const uint32_t *)other);
}

static void tidy(struct paragraph *paragraph)
{
    struct list all = paragraph->nodes;
    paragraph->nodes = list_sorted(all.items);
    list_clear(&all);
    if (paragraph->rank_count)
        qsort(paragraph->ranks, paragraph->rank_count, sizeof *paragraph->ranks, by_number);
}

struct paragraphs report_group(const struct report *report, unsigned parts)
{
    struct paragraphs paragraphs = {0};
    void *keys = NULL;
    const struct blame blame = blame_find_cause(report);
    /* The cause comes first, whenever its news did. */
    for (size_t i = blame.cause ? 0 : 1; i <= report->count; i++) {
        const struct report_entry *entry = i == 0 ? blame.cause : report->entries[i - 1];
        if ((i > 0 && entry == blame.cause) || (entry->told && (parts & REPORT_ONLY_UNTOLD)) ||
            (finding_first_failure(entry->findings) && (parts & REPORT_ONLY_APART)) ||
            (!entry->is_urgent && (parts & REPORT_ONLY_URGENT)))
            continue;
        const unsigned part =
            blame_is_aftermath(entry, &blame) ? REPORT_AFTERMATH : REPORT_FAILURES;
        for (const struct finding *finding = entry->findings; finding; finding = finding->next)
            if (parts & (finding->status ? part : REPORT_WARNINGS))
                add_to_paragraph(find_paragraph(&paragraphs, &keys, entry, finding), entry,
                                 finding);
    }
    tdestroy(keys, free_key);
    for (size_t i = 0; i < paragraphs.count; i++)
        tidy(&paragraphs.each[i]);
    return paragraphs;
}

void report_clear_paragraphs(struct paragraphs *paragraphs)
{
    for (size_t i = 0; i < paragraphs->count; i++) {
        list_clear(&paragraphs->each[i].nodes);
        free(paragraphs->each[i].ranks);
    }
    free(paragraphs->each);
    *paragraphs = (struct paragraphs){0};
}
