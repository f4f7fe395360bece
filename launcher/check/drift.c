/* For each library, the nodes are tallied by its path and build-id there. The most common version
 * is taken for the right one, and every node with another has drifted. */
#include "launcher/check/drift.h"

#include "common/memory.h"
#include "common/text.h"
#include "launcher/check/tally.h"
#include "launcher/text/escape.h"

#include <stdlib.h>

struct versions {
    char *library;
    struct tally tally;
    bool *counted; /* for each node: several programs may use one library */
};

static struct versions *find(struct drift *drift, const char *library, uint32_t node_count)
{
    for (size_t i = 0; i < drift->count; i++)
        if (text_equal(drift->each[i].library, library))
            return &drift->each[i];
    drift->each = memory_grow(drift->each, drift->count, sizeof *drift->each);
    drift->each[drift->count] = (struct versions){.library = text_copy(library),
                                                  .counted = memory_new(node_count, sizeof(bool))};
    return &drift->each[drift->count++];
}

void drift_add(struct drift *drift, const struct node *node, const struct diagnosis *diagnosis)
{
    for (size_t i = 0; i < diagnosis->library_count; i++) {
        const struct library *library = &diagnosis->libraries[i];
        /* Shipped files lie in a different directory on each node, and are all the same. */
        const bool is_shipped =
            node->job->options.ship && text_after(library->path, "/" PRIVATE_DIRECTORY_STEM);
        struct versions *versions = find(drift, library->name, node->job->node_count);
        if (is_shipped || versions->counted[node->id])
            continue;
        versions->counted[node->id] = true;
        char *version = text_format("%s, build-id %s", library->path,
                                    *library->build_id ? library->build_id : "none");
        tally_add(&versions->tally, version, node);
        free(version);
    }
}

static void warn(struct job *job, const struct versions *versions, const struct answer *odd)
{
    const struct answer *usual = &versions->tally.answers[0];
    for (size_t i = 0; i < odd->names.count; i++) {
        struct finding *warning =
            finding_create(STAGE_CHECK, FINDING_DRIFT, versions->library,
                           "%s differs from that on %zu other node%s", versions->library,
                           usual->names.count, text_plural(usual->names.count));
        finding_detail(warning, DETAIL_THERE, "%s", odd->text);
        finding_detail(warning, DETAIL_ELSEWHERE, "%s", usual->text);
        job_note(job, job->nodes[odd->nodes[i]].host->name, finding_as_warning(warning));
    }
}

static void mark_drifters(const struct tally *tally, struct node_check *checks)
{
    for (size_t i = 1; i < tally->count; i++)
        for (size_t k = 0; k < tally->answers[i].names.count; k++)
            checks[tally->answers[i].nodes[k]].drifts = true;
}

/* Such as a plug-in that most nodes have. On a node that fails or drifts anyway, what is absent
 * follows from that. */
static void add_absences(struct versions *versions, const struct node_check *checks, uint32_t count)
{
    struct tally *tally = &versions->tally;
    size_t lacking = 0;
    for (uint32_t i = 0; i < count; i++)
        lacking += !versions->counted[i] && checks[i].facts.count > 0;
    if (tally->count == 0 || lacking >= tally->answers[0].names.count)
        return;
    for (uint32_t i = 0; i < count; i++) {
        const struct node_check *one = &checks[i];
        if (!versions->counted[i] && one->facts.count && !one->node->failure && !one->fault &&
            !one->drifts)
            tally_add(tally, "absent or unusable", one->node);
    }
}

void drift_conclude(struct drift *drift, struct job *job, struct node_check *checks)
{
    for (size_t i = 0; i < drift->count; i++) {
        tally_sort(&drift->each[i].tally);
        mark_drifters(&drift->each[i].tally, checks);
    }
    /* Otherwise nodes differ by design in what they load. */
    if (job->options.app_count == 1 && !job->options.ship)
        for (size_t i = 0; i < drift->count; i++)
            add_absences(&drift->each[i], checks, job->node_count);
    for (size_t i = 0; i < drift->count; i++) {
        const struct versions *versions = &drift->each[i];
        mark_drifters(&versions->tally, checks);
        for (size_t odd = 1; odd < versions->tally.count; odd++)
            warn(job, versions, &versions->tally.answers[odd]);
    }
}

json_t *drift_describe(const struct drift *drift)
{
    json_t *all = json_array();
    for (size_t at = 0; at < drift->count; at++) {
        const struct versions *versions = &drift->each[at];
        for (size_t i = 1; i < versions->tally.count; i++)
            json_array_append_new(
                all,
                json_pack("{s:o, s:o, s:o, s:o}", "library", escape_json_text(versions->library),
                          "nodes", escape_json_list(&versions->tally.answers[i].names), "there",
                          escape_json_text(versions->tally.answers[i].text), "elsewhere",
                          escape_json_text(versions->tally.answers[0].text)));
    }
    return all;
}
