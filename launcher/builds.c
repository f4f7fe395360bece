/* For each file, the nodes are tallied by its build-id. The launch host has a vote too, and decides
 * a tie. A difference is a fact beside the failure: it changes no kind and no status. */
#include "launcher/builds.h"

#include "common/memory.h"
#include "common/text.h"
#include "diagnose/mpi_library.h"
#include "launcher/check/tally.h"
#include "launcher/ship/load_query.h"
#include "launcher/ship/manifest.h"
#include "launcher/state/rank_table.h"
#include "launcher/text/host_range.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_DIFFERENCES = 8 };

struct file_builds {
    size_t app;
    char *name;
    struct tally tally;
};

struct question {
    struct node *node;
    size_t app;
};

/* How one node differs from the others. */
struct oddity {
    struct list lines;
    const char *first_file;
    const char *suspect; /* the MPI library, or the first that is no part of the system; or NULL */
};

static struct {
    struct question *questions;
    struct file_builds *files;
    size_t file_count;
    struct diagnosis *warnings; /* for each node, about its MPI libraries */
} builds;

static struct file_builds *find_file(size_t app, const char *name)
{
    for (size_t i = 0; i < builds.file_count; i++)
        if (builds.files[i].app == app && text_equal(builds.files[i].name, name))
            return &builds.files[i];
    builds.files = memory_grow(builds.files, builds.file_count, sizeof *builds.files);
    builds.files[builds.file_count] = (struct file_builds){app, .name = text_copy(name)};
    return &builds.files[builds.file_count++];
}

static void on_answer(void *context, struct unpack *answer)
{
    const struct question *question = context;
    struct diagnosis diagnosis = load_query_read_answer(answer);
    for (size_t i = 0; i < diagnosis.library_count; i++) {
        const struct library *library = &diagnosis.libraries[i];
        tally_add(&find_file(question->app, library->name)->tally, library->build_id,
                  question->node);
    }
    for (const struct finding *one = diagnosis.findings; one; one = one->next)
        if (one->kind == FINDING_MIXED_MPI)
            diagnosis_add(&builds.warnings[question->node->id], finding_copy_one(one));
    diagnosis_clear(&diagnosis);
}

static bool is_worth_comparing(const struct job *job)
{
    const struct report_entry *cause = blame_find_cause(&job->report).cause;
    if (!cause || job->world_count == 0 || job->node_count - job->nodes_in[NODE_UNUSED] < 2)
        return false;
    const enum finding_kind kind = finding_first_failure(cause->findings)->kind;
    return cause->node || kind == FINDING_TIME_LIMIT || kind == FINDING_OUTPUT_TIMEOUT;
}

/* The ranks are gone by now, but their last stacks tell what they had loaded. */
static struct list list_seen_mpi(const struct job *job, const struct question *question)
{
    const struct world *world = &job->rank_tables[0]->world;
    const struct stack_set *stacks = &job->report.stacks;
    struct list paths = {0};
    for (size_t i = 0; i < stacks->count && paths.count == 0; i++) {
        const struct rank_stack *rank = &stacks->each[i];
        if (rank->node != question->node->host->name || rank->id.world != world->id ||
            world_app_of(world, rank->id.rank) != question->app)
            continue;
        list_split(&paths, rank->stack.mpi_library, "\n");
        list_split(&paths, rank->stack.second_mpi_library, "\n");
    }
    return paths;
}

void builds_ask(struct job *job)
{
    if (!is_worth_comparing(job))
        return;
    const struct world *world = &job->rank_tables[0]->world;
    builds.questions =
        memory_new((size_t)job->node_count * world->app_count, sizeof(struct question));
    builds.warnings = memory_new(job->node_count, sizeof *builds.warnings);
    for (uint32_t rank = 0; rank < world->size; rank++) {
        struct node *node = &job->nodes[world->node_of[rank]];
        const size_t app = world_app_of(world, rank);
        struct question *question = &builds.questions[app * job->node_count + node->id];
        if (question->node || node->state != NODE_READY || node->failure)
            continue;
        *question = (struct question){node, app};
        const struct app_options as_run = {.argv = world->apps[app].argv,
                                           .environment = world->apps[app].environment,
                                           .directory = world->apps[app].directory};
        struct list seen = list_seen_mpi(job, question);
        load_query_ask(node, DIAGNOSE_BUILDS, &as_run, &seen, on_answer, question);
        list_clear(&seen);
    }
}

static const struct answer *find_usual(struct file_builds *file, const struct library *here)
{
    tally_sort(&file->tally);
    const struct answer *most = file->tally.answers;
    for (const struct answer *one = most; here && one < most + file->tally.count; one++)
        if (text_equal(one->text, here->build_id) && one->names.count + 1 >= most->names.count)
            return one;
    return most;
}

/* A library that was asked for by its soname is listed by its path. */
static const struct library *find_here(const struct diagnosis *here, const char *name)
{
    const struct library *found = diagnosis_library(here, name);
    for (size_t i = 0; i < here->library_count && !found; i++)
        if (text_equal(text_base_name(here->libraries[i].name), name))
            found = &here->libraries[i];
    return found;
}

/* Another MPI brings other libraries along, which may be listed before it. */
static bool is_better_suspect(const char *name, const char *suspect)
{
    return suspect ? mpi_library_has_name(name) && !strchr(suspect, '/') &&
                         !mpi_library_has_name(suspect)
                   : !manifest_is_node_library(name);
}

static void add_oddities(struct file_builds *file, const struct diagnosis *here,
                         struct oddity *oddities)
{
    const struct answer *usual = find_usual(file, find_here(here, file->name));
    char *others = host_range_fold(&usual->names);
    for (const struct answer *odd = file->tally.answers;
         odd < file->tally.answers + file->tally.count; odd++) {
        for (size_t i = 0; odd != usual && i < odd->names.count; i++) {
            struct oddity *oddity = &oddities[odd->nodes[i]];
            list_format(&oddity->lines, "%s (build-id %.12s; on %s %.12s)", file->name, odd->text,
                        others, usual->text);
            if (!oddity->first_file)
                oddity->first_file = file->name;
            if (is_better_suspect(file->name, oddity->suspect))
                oddity->suspect = file->name;
        }
    }
    free(others);
}

static void find_oddities(const struct job *job, size_t app, struct oddity *oddities)
{
    struct diagnosis here = {0};
    bool has_asked_here = false;
    struct list mpi = {0}; /* the launch host's vote on these counts even if they are not linked */
    for (const struct file_builds *file = builds.files; file < builds.files + builds.file_count;
         file++)
        if (file->app == app && mpi_library_has_name(file->name))
            list_add(&mpi, file->name);
    for (struct file_builds *file = builds.files; file < builds.files + builds.file_count; file++) {
        if (file->app != app || file->tally.count < 2)
            continue;
        const struct app *as_run = &job->rank_tables[0]->world.apps[app];
        if (!has_asked_here)
            here =
                load_query_libraries_here(job,
                                          &(struct app_options){.argv = as_run->argv,
                                                                .environment = as_run->environment,
                                                                .directory = as_run->directory},
                                          &mpi);
        has_asked_here = true;
        add_oddities(file, &here, oddities);
    }
    diagnosis_clear(&here);
    list_clear(&mpi);
}

/* Does the report say already what is wrong with that node's files? */
static bool is_explained(const struct report *report, const char *node)
{
    for (size_t i = 0; i < report->count; i++) {
        const struct finding *failure = finding_first_failure(report->entries[i]->findings);
        if (failure && report->entries[i]->node == node &&
            (finding_kind_has(failure->kind, KIND_LOAD_FAILURE) ||
             finding_find_detail(failure, DETAIL_DIFFERS)))
            return true;
    }
    return false;
}

static struct finding *warn(struct oddity *oddity, bool failed_inside_mpi)
{
    const char *file = oddity->suspect ? oddity->suspect : oddity->first_file;
    const size_t count = oddity->lines.count;
    struct finding *warning = finding_create(STAGE_RUN, FINDING_DRIFT, file,
                                             "%s is another build than on other nodes", file);
    while (oddity->lines.count > MOST_DIFFERENCES)
        list_remove(&oddity->lines, MOST_DIFFERENCES);
    if (count > MOST_DIFFERENCES)
        list_format(&oddity->lines, "and %zu more", count - MOST_DIFFERENCES);
    char *lines = list_join(&oddity->lines, "\n");
    finding_detail(warning, DETAIL_DIFFERS, "%s", lines);
    free(lines);
    if (failed_inside_mpi && oddity->suspect) {
        finding_detail(warning, DETAIL_SO,
                       "this is the likely cause, as the job failed inside MPI");
        finding_detail(warning, DETAIL_TRY,
                       "make those files the same everywhere, or leave the node out");
    }
    return finding_as_warning(warning);
}

static bool has_finding(const struct report *report, enum finding_kind kind)
{
    for (size_t i = 0; i < report->count; i++)
        for (const struct finding *one = report->entries[i]->findings; one; one = one->next)
            if (one->kind == kind)
                return true;
    return false;
}

void builds_report(struct job *job)
{
    if (!builds.questions)
        return;
    const struct report_entry *cause = blame_find_cause(&job->report).cause;
    const bool knows_of_mixed_mpi = has_finding(&job->report, FINDING_MIXED_MPI);
    struct oddity *oddities = memory_new(job->node_count, sizeof *oddities);
    for (size_t app = 0; app < job->rank_tables[0]->world.app_count; app++)
        find_oddities(job, app, oddities);
    for (uint32_t i = 0; i < job->node_count; i++) {
        const char *node = job->nodes[i].host->name;
        if (!knows_of_mixed_mpi)
            job_note(job, node, finding_copy(builds.warnings[i].findings));
        if (oddities[i].lines.count > 0 && !is_explained(&job->report, node))
            job_note(job, node, warn(&oddities[i], blame_lies_inside_mpi(cause)));
        list_clear(&oddities[i].lines);
    }
    free(oddities);
}
