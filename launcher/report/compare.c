/* Compares failing nodes with the launch host, by making the same inquiry here. */
#include "launcher/report/compare.h"

#include "common/environment.h"
#include "common/file.h"
#include "common/text.h"
#include "diagnose/evidence.h"
#include "launcher/roster.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_INQUIRIES = 8, MOST_DIFFERENCES = 8 };

struct comparison {
    const struct job *job;
    char on_host[80]; /* "on head" */
    /* Nodes that fail alike share an answer. */
    struct list questions;
    struct verdict answers[MOST_INQUIRIES];
    /* The incident at hand: */
    const struct member *member; /* NULL unless it befell a rank */
    const struct verdict *there; /* what that rank's node has */
};

static void describe_process(const struct comparison *comparison, const char *stage,
                             struct inquiry *inquiry)
{
    const struct job *job = comparison->job;
    const struct section *section = &job->options.sections[0];
    const struct app *app = comparison->member ? roster_app_of(comparison->member) : NULL;
    list_extend(&inquiry->environment, job->forwarding.variables.items);
    if (text_equal(stage, "daemon") || text_equal(stage, "rdma")) {
        list_adopt(&inquiry->argv,
                   file_beside_self(text_equal(stage, "rdma") ? "minirun-rdma" : "minirund"));
        environment_overlay(&inquiry->environment, &job->forwarding.daemon_variables);
        inquiry->directory = job->orders.directory;
    } else {
        list_extend(&inquiry->argv, app ? app->argv.items : section->argv.items);
        environment_overlay(&inquiry->environment, app ? &app->environment : &section->environment);
        inquiry->directory = app ? app->directory : section->directory;
    }
}

/* What the failed process would have loaded here, with the plug-ins that it had there and the
 * file `sought`, unless that is NULL. */
static const struct verdict *ask(struct comparison *comparison, const char *stage,
                                 const char *sought)
{
    static const struct verdict no_answer;
    struct inquiry inquiry = {.purpose = INQUIRY_LIBRARIES, .stage = stage};
    describe_process(comparison, stage, &inquiry);
    for (size_t i = 0; comparison->there && i < comparison->there->library_count; i++)
        if (*comparison->there->libraries[i].name == '/')
            list_add(&inquiry.objects, comparison->there->libraries[i].name);
    if (sought)
        list_add(&inquiry.objects, sought);
    char *question = list_join(&inquiry.objects, "\n");
    text_replace(&question,
                 text_format("%s\n%s\n%s", inquiry.argv.count ? inquiry.argv.items[0] : "",
                             inquiry.directory, question));
    struct list *asked = &comparison->questions;
    size_t at = 0;
    while (at < asked->count && !text_equal(asked->items[at], question))
        at++;
    if (at == asked->count && at < MOST_INQUIRIES) {
        list_add(asked, question);
        comparison->answers[at] = inquiry_run(&inquiry);
    }
    free(question);
    list_clear(&inquiry.argv);
    list_clear(&inquiry.environment);
    list_clear(&inquiry.objects);
    return at < MOST_INQUIRIES ? &comparison->answers[at] : &no_answer;
}

static char **find_detail(const struct finding *finding, const char *label)
{
    for (size_t i = 0; i + 1 < finding->details.count; i += 2)
        if (text_equal(finding->details.items[i], label))
            return &finding->details.items[i + 1];
    return NULL;
}

/* The node could only guess where the file belongs. Now that is known. */
static void improve_remedy(const struct job *job, struct finding *finding, const char *path)
{
    char **remedy = find_detail(finding, "try");
    char **places = find_detail(finding, "looked in");
    char *directory = text_directory_name(path);
    char *absent = text_format("%s (from", directory);
    const char *place = places ? strstr(*places, absent) : NULL;
    if (remedy && place && memmem(place, strcspn(place, "\n"), "no such", strlen("no such")))
        text_replace(remedy, text_format("mount %s there", directory));
    else if (remedy && !find_detail(finding, "near miss"))
        text_replace(remedy, text_copy("install or copy it there"));
    if (remedy && !job->options.ship && !text_equal(finding->stage, "plugin"))
        text_replace(remedy, text_format("%s, or add --ship", *remedy));
    free(absent);
    free(directory);
}

static void locate(struct comparison *comparison, struct finding *finding)
{
    /* The program's own libraries turn up by themselves, if they can be found at all. */
    const bool is_needed =
        text_starts(finding->kind, "library-") && !text_equal(finding->stage, "plugin");
    const struct verdict *here =
        ask(comparison, finding->stage, is_needed ? NULL : finding->subject);
    const char *name = text_base_name(finding->subject);
    const char *path = NULL;
    for (size_t i = 0; i < here->library_count && !path; i++)
        if (text_equal(text_base_name(here->libraries[i].name), name))
            path = here->libraries[i].path;
    if (path || here->library_count > 0)
        finding_detail(finding, comparison->on_host, "%s", path ? path : "not found either");
    if (path && !text_equal(finding->kind, "library-too-old"))
        improve_remedy(comparison->job, finding, path);
}

static void name_differences(struct comparison *comparison, struct finding *finding)
{
    const struct verdict *here = ask(comparison, "program", NULL);
    struct buffer text = {0};
    size_t compared = 0;
    size_t different = 0;
    for (size_t i = 0; i < comparison->there->library_count; i++) {
        const struct library *theirs = &comparison->there->libraries[i];
        const struct library *ours = verdict_library(here, theirs->name);
        compared += ours != NULL;
        if (!ours || text_equal(ours->build_id, theirs->build_id) ||
            different++ >= MOST_DIFFERENCES)
            continue;
        const bool has_moved = !text_equal(ours->path, theirs->path);
        buffer_format(&text, "%s (build-id %.12s; %s %.12s%s%s)\n", theirs->path, theirs->build_id,
                      comparison->on_host, ours->build_id, has_moved ? ", in " : "",
                      has_moved ? ours->path : "");
    }
    if (different > MOST_DIFFERENCES)
        buffer_format(&text, "and %zu more", different - MOST_DIFFERENCES);
    if (different)
        finding_detail(finding, "differs", "%s", text_trim(text.bytes));
    else if (compared && !text_equal(finding->kind, "symbol-not-found"))
        finding_detail(finding, "libraries", "the same builds as %s", comparison->on_host);
    if (different && !find_detail(finding, "try"))
        finding_detail(finding, "try",
                       "make those files the same everywhere, or leave the node out");
    buffer_clear(&text);
}

static void compare(struct comparison *comparison, struct finding *finding)
{
    const char *kind = finding->kind;
    const bool is_crash = inquiry_is_crash(finding->status) && text_matches(kind, "signal exit");
    char **cpu_there = find_detail(finding, EVIDENCE_CPU);
    char *cpu_here = cpu_there ? evidence_cpu() : NULL;
    if (cpu_there && !text_equal(*cpu_there, cpu_here))
        finding_detail(finding, comparison->on_host, "%s", cpu_here);
    free(cpu_here);
    if (text_matches(kind, "library-not-found library-too-old program-not-found")) {
        if (!find_detail(finding, "it is in"))
            locate(comparison, finding);
    } else if (comparison->there && (is_crash || text_equal(kind, "symbol-not-found"))) {
        name_differences(comparison, finding);
    }
}

/* The nodes cannot know what they were not sent. */
static void mention_withheld_path(const struct job *job)
{
    if (!environment_get(&job->environment, "LD_LIBRARY_PATH") ||
        environment_get(&job->forwarding.variables, "LD_LIBRARY_PATH"))
        return;
    for (size_t i = 0; i < job->report.count; i++)
        for (struct finding *one = job->report.incidents[i]->findings; one; one = one->next)
            if (text_equal(one->kind, "library-not-found"))
                finding_detail(one, "note",
                               "your LD_LIBRARY_PATH was not forwarded to all ranks; -x "
                               "LD_LIBRARY_PATH would");
}

void compare_with_launch_host(struct job *job)
{
    mention_withheld_path(job);
    if (job->node_count == 1 && job->nodes[0].host->is_local)
        return;
    struct comparison comparison = {.job = job, .on_host = "on "};
    char *host = comparison.on_host + strlen(comparison.on_host);
    gethostname(host, sizeof comparison.on_host - sizeof "on ");
    host[strcspn(host, ".")] = '\0';
    for (size_t i = 0; i < job->report.count; i++) {
        const struct incident *incident = job->report.incidents[i];
        comparison.member = incident->rank == REPORT_NO_RANK
                                ? NULL
                                : &job->rosters[incident->world]->members[incident->rank];
        comparison.there = comparison.member ? &roster_node_of(comparison.member)->libraries : NULL;
        for (struct finding *finding = incident->findings; finding; finding = finding->next)
            if (finding->status != 0 && incident->node)
                compare(&comparison, finding);
    }
    for (size_t i = 0; i < comparison.questions.count; i++)
        verdict_clear(&comparison.answers[i]);
    list_clear(&comparison.questions);
}
