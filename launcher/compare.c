/* Compares failing nodes with the launch host, by making the same diagnose request here. */
#include "launcher/compare.h"

#include "common/environment.h"
#include "common/file.h"
#include "common/text.h"
#include "diagnose/diagnose_request.h"
#include "diagnose/elf.h"
#include "diagnose/evidence.h"
#include "diagnose/exec.h"
#include "diagnose/mpi_library.h"
#include "diagnose/pmix_choice.h"
#include "launcher/ship/manifest.h"
#include "launcher/state/rank_table.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_DIAGNOSES = 8, MOST_DIFFERENCES = 8 };

struct comparison {
    const struct job *job;
    char on_host[80]; /* "on head" */
    /* Nodes that fail alike share an answer. */
    struct list questions;
    struct diagnosis answers[MOST_DIAGNOSES];
    /* The entry at hand: */
    const struct report_entry *entry;
    const struct rank *rank;       /* NULL unless it concerns a rank */
    const struct diagnosis *there; /* what that rank's node has */
};

static void describe_process(const struct comparison *comparison, enum stage stage,
                             struct diagnose_request *request)
{
    const struct job *job = comparison->job;
    const struct app_options *first = &job->options.apps[0];
    const struct app *app = comparison->rank ? rank_table_app_of(comparison->rank) : NULL;
    list_extend(&request->environment, job->forwarding.variables.items);
    if (stage == STAGE_DAEMON || stage == STAGE_RDMA) {
        list_adopt(&request->argv,
                   file_beside_self(stage == STAGE_RDMA ? "minirun-rdma" : "minirund"));
        environment_overlay(&request->environment, &job->forwarding.daemon_variables);
        request->directory = job->bootstrap.directory;
    } else {
        list_extend(&request->argv, app ? app->argv.items : first->argv.items);
        environment_overlay(&request->environment, app ? &app->environment : &first->environment);
        request->directory = app ? app->directory : first->directory;
    }
}

/* What the failed process would have loaded here, with the plug-ins that it had there and the
 * file `sought`, unless that is NULL. */
static const struct diagnosis *ask(struct comparison *comparison, enum stage stage,
                                   const char *sought)
{
    static const struct diagnosis no_answer;
    struct diagnose_request request = {.purpose = DIAGNOSE_LIBRARIES, .stage = stage};
    describe_process(comparison, stage, &request);
    for (size_t i = 0; comparison->there && i < comparison->there->library_count; i++)
        if (*comparison->there->libraries[i].name == '/')
            list_add(&request.objects, comparison->there->libraries[i].name);
    if (sought)
        list_add(&request.objects, sought);
    char *question = list_join(&request.objects, "\n");
    text_replace(&question,
                 text_format("%s\n%s\n%s", request.argv.count ? request.argv.items[0] : "",
                             request.directory, question));
    struct list *asked = &comparison->questions;
    size_t at = 0;
    while (at < asked->count && !text_equal(asked->items[at], question))
        at++;
    if (at == asked->count && at < MOST_DIAGNOSES) {
        list_add(asked, question);
        comparison->answers[at] = diagnose_request_run(&request);
    }
    free(question);
    list_clear(&request.argv);
    list_clear(&request.environment);
    list_clear(&request.objects);
    return at < MOST_DIAGNOSES ? &comparison->answers[at] : &no_answer;
}

static bool lacks_directory(const struct finding *finding, const char *directory)
{
    for (size_t i = 0; i < finding->detail_count; i++)
        if (finding->details[i].key == DETAIL_ABSENT_DIRECTORY &&
            text_equal(finding->details[i].text, directory))
            return true;
    return false;
}

static bool is_reached_by_ssh(const struct job *job, const char *name)
{
    for (const struct node *node = job->nodes; node < job->nodes + job->node_count; node++)
        if (node->host->name == name)
            return node->starter->stage == STAGE_SSH;
    return false;
}

/* `here` is what the launch host loads, and `path` is where it has the file that is missing. */
static bool would_ship_cure(const struct comparison *comparison, const struct finding *finding,
                            const struct diagnosis *here, const char *path)
{
    const struct job *job = comparison->job;
    if (job->options.ship || manifest_is_node_library(path))
        return false;
    if (finding->stage == STAGE_DAEMON)
        return is_reached_by_ssh(job, comparison->entry->node);
    if (finding->stage != STAGE_PROGRAM || !comparison->rank || comparison->rank->table->world.id)
        return false;
    /* A program behind a wrapper is not sent. */
    if (finding->kind == FINDING_PROGRAM_NOT_FOUND)
        return text_equal(text_base_name(path),
                          text_base_name(rank_table_app_of(comparison->rank)->argv.items[0]));
    char *component = manifest_find_open_mpi_component(job, here);
    const bool lacks_open_mpi =
        component && text_matches(text_base_name(path), "libmpi* libopen-*");
    free(component);
    return !lacks_open_mpi && !mpi_library_is_intel(path) && !strchr(finding->subject, '/');
}

/* The node could only guess where the file belongs. Now that is known. */
static void improve_remedy(struct finding *finding, const char *path, bool ship_would_cure,
                           bool is_wrapped)
{
    struct detail *remedy = finding_find_detail(finding, DETAIL_TRY);
    if (!remedy)
        return;
    char *directory = text_directory_name(path);
    if (lacks_directory(finding, directory))
        text_replace(&remedy->text, text_format("mount %s there", directory));
    else if (!finding_find_detail(finding, DETAIL_NEAR_MISS))
        text_replace(&remedy->text, text_copy("install or copy it there"));
    if (ship_would_cure)
        text_replace(&remedy->text,
                     text_format("%s, or add --ship%s", remedy->text,
                                 is_wrapped ? ", if the wrapper passes LD_LIBRARY_PATH on" : ""));
    free(directory);
}

static bool is_behind_wrapper(const struct comparison *comparison, const struct diagnosis *here)
{
    if (!comparison->rank || here->library_count == 0)
        return false;
    struct elf first = elf_open(here->libraries[0].path);
    const bool is_script = !first.is_elf;
    elf_close(&first);
    return is_script || exec_is_wrapper(here->libraries[0].path);
}

static void locate(struct comparison *comparison, struct finding *finding)
{
    /* The program's own libraries turn up by themselves, if they can be found at all. */
    const bool is_needed = finding->kind != FINDING_PROGRAM_NOT_FOUND &&
                           finding->stage != STAGE_PLUGIN &&
                           !text_equal(finding->subject, PMIX_CHOICE_NAME);
    const struct diagnosis *here =
        ask(comparison, finding->stage, is_needed ? NULL : finding->subject);
    const char *name = text_base_name(finding->subject);
    const char *path = NULL;
    for (size_t i = 0; i < here->library_count && !path; i++)
        if (text_equal(text_base_name(here->libraries[i].name), name))
            path = here->libraries[i].path;
    if (path || here->library_count > 0)
        finding_detail(finding, DETAIL_ON_LAUNCH_HOST, "%s", path ? path : "not found either");
    if (path && finding->kind != FINDING_LIBRARY_TOO_OLD)
        improve_remedy(finding, path, would_ship_cure(comparison, finding, here, path),
                       finding->kind != FINDING_PROGRAM_NOT_FOUND &&
                           is_behind_wrapper(comparison, here));
}

static bool has_crashed_in(const struct report_entry *entry, const struct library *library)
{
    return entry->stack.frame_count > 0 &&
           text_starts(text_base_name(entry->stack.frames->object), text_base_name(library->name));
}

/* A difference is only a fact, unless the failure points to it. */
static void name_differences(struct comparison *comparison, struct finding *finding)
{
    const struct diagnosis *here = ask(comparison, STAGE_PROGRAM, NULL);
    struct buffer text = {0};
    size_t compared = 0;
    size_t different = 0;
    bool is_suspect =
        finding->kind == FINDING_SYMBOL_NOT_FOUND || blame_lies_inside_mpi(comparison->entry);
    for (size_t i = 0; i < comparison->there->library_count; i++) {
        const struct library *theirs = &comparison->there->libraries[i];
        const struct library *ours = diagnosis_library(here, theirs->name);
        compared += ours != NULL;
        if (!ours || text_equal(ours->build_id, theirs->build_id) ||
            different++ >= MOST_DIFFERENCES)
            continue;
        is_suspect |= i > 0 && has_crashed_in(comparison->entry, theirs);
        const bool has_moved = !text_equal(ours->path, theirs->path);
        buffer_format(&text, "%s (build-id %.12s; %s %.12s%s%s)\n", theirs->path, theirs->build_id,
                      comparison->on_host, ours->build_id, has_moved ? ", in " : "",
                      has_moved ? ours->path : "");
    }
    if (different > MOST_DIFFERENCES)
        buffer_format(&text, "and %zu more", different - MOST_DIFFERENCES);
    if (different)
        finding_detail(finding, DETAIL_DIFFERS, "%s", text_trim(text.bytes));
    else if (compared && finding->kind != FINDING_SYMBOL_NOT_FOUND)
        finding_detail(finding, DETAIL_LIBRARIES, "the same builds as %s", comparison->on_host);
    if (different && is_suspect && !finding_find_detail(finding, DETAIL_TRY))
        finding_detail(finding, DETAIL_TRY,
                       "make those files the same everywhere, or leave the node out");
    buffer_clear(&text);
}

static void compare(struct comparison *comparison, struct finding *finding)
{
    const enum finding_kind kind = finding->kind;
    const bool is_crash =
        evidence_is_crash(finding->status) && (kind == FINDING_SIGNAL || kind == FINDING_EXIT);
    const struct detail *cpu_there = finding_find_detail(finding, DETAIL_CPU_THERE);
    char *cpu_here = cpu_there ? evidence_cpu() : NULL;
    if (cpu_there && !text_equal(cpu_there->text, cpu_here)) {
        const bool is_older = evidence_cpu_lacks(cpu_there->text, cpu_here);
        finding_detail(finding, DETAIL_ON_LAUNCH_HOST, "%s", cpu_here);
        if (is_older)
            finding_detail(finding, DETAIL_TRY,
                           "if it was built for a newer CPU, lower its -march");
    }
    free(cpu_here);
    if (kind == FINDING_LIBRARY_NOT_FOUND || kind == FINDING_LIBRARY_TOO_OLD ||
        kind == FINDING_PROGRAM_NOT_FOUND) {
        if (!finding_find_detail(finding, DETAIL_IT_IS_IN))
            locate(comparison, finding);
    } else if (comparison->there && (is_crash || kind == FINDING_SYMBOL_NOT_FOUND)) {
        name_differences(comparison, finding);
    }
}

/* The nodes cannot know that their LD_LIBRARY_PATH is not the one in the user's shell. NULL if it
 * is.
 */
static const char *explain_other_path(const struct job *job, enum stage stage)
{
    const char *own = environment_get(&job->environment, "LD_LIBRARY_PATH");
    const char *forwarded = environment_get(&job->forwarding.variables, "LD_LIBRARY_PATH");
    if (stage == STAGE_DAEMON &&
        environment_get(&job->forwarding.daemon_variables, "LD_LIBRARY_PATH"))
        return "set LD_LIBRARY_PATH with --daemon-env, which replaces yours";
    if (own && !forwarded)
        return "your LD_LIBRARY_PATH was not forwarded to all ranks; -x LD_LIBRARY_PATH would";
    if (forwarded && !job->options.prefix && !text_equal(own, forwarded))
        return "set LD_LIBRARY_PATH with -x, which replaces yours";
    return NULL;
}

static void mention_other_path(const struct job *job)
{
    for (size_t i = 0; i < job->report.count; i++) {
        for (struct finding *one = job->report.entries[i]->findings; one; one = one->next) {
            const char *note = explain_other_path(job, one->stage);
            if (note && one->kind == FINDING_LIBRARY_NOT_FOUND)
                finding_detail(one, DETAIL_NOTE, "%s", note);
        }
    }
}

void compare_with_launch_host(struct job *job)
{
    mention_other_path(job);
    if (job->node_count == 1 && job->nodes[0].host->is_local)
        return;
    struct comparison comparison = {.job = job, .on_host = "on "};
    char *host = comparison.on_host + strlen(comparison.on_host);
    gethostname(host, sizeof comparison.on_host - sizeof "on ");
    host[strcspn(host, ".")] = '\0';
    for (size_t i = 0; i < job->report.count; i++) {
        const struct report_entry *entry = job->report.entries[i];
        comparison.entry = entry;
        if (!finding_first_failure(entry->findings))
            continue;
        comparison.rank = entry->rank == REPORT_NO_RANK
                              ? NULL
                              : &rank_table_numbered(job, entry->world)->ranks[entry->rank];
        comparison.there = comparison.rank ? &rank_table_node_of(comparison.rank)->libraries : NULL;
        for (struct finding *finding = entry->findings; finding; finding = finding->next)
            if (finding->status != 0 && entry->node)
                compare(&comparison, finding);
    }
    for (size_t i = 0; i < comparison.questions.count; i++)
        diagnosis_clear(&comparison.answers[i]);
    list_clear(&comparison.questions);
}
