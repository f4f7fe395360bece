/* Folds equal findings into paragraphs. */
#include "launcher/report/report.h"

#include "common/memory.h"
#include "common/text.h"
#include "diagnose/evidence.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

/* Findings are equal if they differ at most in their evidence, which is full of process ids. But
 * where only the evidence tells the cause, the gist of its last line counts too. Allocated. */
static char *identify(const struct incident *incident, const struct finding *finding)
{
    struct list parts = {0};
    list_format(&parts, "%u\n%s\n%s\n%s", incident->world, finding->kind, finding->subject,
                finding->message);
    list_extend(&parts, finding->details.items);
    if (incident->node &&
        (text_equal(finding->kind, "exit") || text_ends(finding->kind, "-failed"))) {
        const char *last_line = strrchr(finding->evidence, '\n');
        list_adopt(&parts,
                   evidence_gist(last_line ? last_line : finding->evidence, incident->node));
    }
    char *identity = list_join(&parts, "\n");
    list_clear(&parts);
    return identity;
}

struct group {
    char *identity;
    size_t paragraph;
};

static int by_identity(const void *one, const void *other)
{
    return strcmp(((const struct group *)one)->identity, ((const struct group *)other)->identity);
}

static void free_group(void *group)
{
    free(((struct group *)group)->identity);
    free(group);
}

static struct paragraph *find_paragraph(struct paragraphs *paragraphs, void **groups,
                                        const struct incident *incident,
                                        const struct finding *finding)
{
    struct group *group = memory_new(1, sizeof *group);
    *group = (struct group){identify(incident, finding), paragraphs->count};
    struct group *const *known = tfind(group, groups, by_identity);
    if (known) {
        free_group(group);
        return &paragraphs->each[(*known)->paragraph];
    }
    tsearch(group, groups, by_identity);
    paragraphs->each = memory_grow(paragraphs->each, paragraphs->count, sizeof *paragraphs->each);
    paragraphs->each[paragraphs->count] = (struct paragraph){.world = incident->world};
    return &paragraphs->each[paragraphs->count++];
}

static void add_to_paragraph(struct paragraph *paragraph, const struct incident *incident,
                             const struct finding *finding)
{
    if (!paragraph->finding || (!*paragraph->finding->evidence && *finding->evidence)) {
        paragraph->finding = finding;
        paragraph->witness = incident->node;
    }
    if (incident->node)
        list_add(&paragraph->nodes, incident->node);
    if (incident->rank != REPORT_NO_RANK) {
        paragraph->ranks =
            memory_grow(paragraph->ranks, paragraph->rank_count, sizeof *paragraph->ranks);
        paragraph->ranks[paragraph->rank_count++] = (uint32_t)incident->rank;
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
    void *groups = NULL;
    const struct finding *first = report_first_failure(report);
    for (size_t i = 0; i < report->count; i++) {
        const struct incident *incident = report->incidents[i];
        if (incident->told && (parts & REPORT_ONLY_UNTOLD))
            continue;
        const unsigned part =
            report_is_aftermath(incident, first) ? REPORT_AFTERMATH : REPORT_FAILURES;
        for (const struct finding *finding = incident->findings; finding; finding = finding->next)
            if (parts & (finding->status ? part : REPORT_WARNINGS))
                add_to_paragraph(find_paragraph(&paragraphs, &groups, incident, finding), incident,
                                 finding);
    }
    tdestroy(groups, free_group);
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
