/* A node is left out if it fails, or has a remark that most of the others lack. It stays in the
 * file as a comment, so that nothing is lost when that replaces the host file that was read. */
#include "launcher/check/good_hosts.h"

#include "common/file.h"
#include "common/limit.h"
#include "common/memory.h"
#include "common/task.h"
#include "common/text.h"
#include "launcher/check/check_table.h"
#include "launcher/check/tally.h"
#include "launcher/console/output_file.h"
#include "launcher/plan/hosts.h"
#include "launcher/text/escape.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool works(const struct node_check *check)
{
    return check->node->state != NODE_UNUSED && !check->node->failure && !check->fault;
}

/* A daemon that calls a stopped launcher falls back, through no fault of its node. */
static bool may_be_our_fault(const struct node *node, const struct finding *remark)
{
    return node->start_was_paused && (remark->stage == STAGE_RDMA || remark->stage == STAGE_TCP);
}

/* Remarks are the same if their kinds and subjects are: messages may hold each node's own figures.
 * `messages` gets the first for each answer of the tally. */
static void tally_remarks(const struct job *job, const struct node_check *checks,
                          struct tally *remarks, struct list *messages)
{
    for (size_t i = 0; i < job->report.count; i++) {
        const struct report_entry *entry = job->report.entries[i];
        const uint32_t node = entry->node ? hosts_find(&job->plan, entry->node) : NO_HOST;
        if (node == NO_HOST || !works(&checks[node]))
            continue;
        for (const struct finding *remark = entry->findings; remark; remark = remark->next) {
            if (may_be_our_fault(checks[node].node, remark))
                continue;
            char *gist = text_format("%s %s %s", finding_stage_name(remark->stage),
                                     finding_kind_name(remark->kind), remark->subject);
            tally_add(remarks, gist, checks[node].node);
            if (messages->count < remarks->count)
                list_add(messages, remark->message);
            free(gist);
        }
    }
    const double usual_round_trip = check_table_median_round_trip(checks, job->node_count);
    for (uint32_t i = 0; i < job->node_count; i++)
        if (works(&checks[i]) && check_table_is_slow(&checks[i], usual_round_trip))
            tally_add(remarks, "slow link", checks[i].node);
    if (messages->count < remarks->count)
        list_add(messages, "its link is slow");
}

static void end_with_comment(struct buffer *out, const char *text)
{
    char *safe = escape_for_terminal(text);
    buffer_format(out, "%.*s\n", (int)strcspn(safe, "\n"), safe);
    free(safe);
}

/* Comments on the remarks that most nodes have. For the others, fills in why a node is left out. */
static void weigh_remarks(const struct job *job, const struct node_check *checks, char **reasons,
                          struct buffer *out)
{
    size_t working = 0;
    for (uint32_t i = 0; i < job->node_count; i++)
        working += works(&checks[i]);
    struct tally remarks = {0};
    struct list messages = {0};
    tally_remarks(job, checks, &remarks, &messages);
    for (size_t i = 0; i < remarks.count; i++) {
        const struct answer *remark = &remarks.answers[i];
        struct list names = list_sorted(remark->names.items);
        const bool is_odd = 2 * names.count < working;
        for (size_t k = 0; is_odd && k < remark->names.count; k++)
            if (!reasons[remark->nodes[k]])
                reasons[remark->nodes[k]] = text_copy(messages.items[i]);
        if (!is_odd) {
            char *nodes = host_range_fold(&names);
            buffer_format(out, "# %s: ", nodes);
            end_with_comment(out, messages.items[i]);
            free(nodes);
        }
        list_clear(&names);
    }
    list_clear(&messages);
    tally_clear(&remarks);
}

/* A host's limit is the sum over its lines, so one that has a limit gets a single line. */
static void add_host(struct buffer *out, const struct plan *plan, struct pool_entry entry)
{
    const struct host *host = &plan->hosts[entry.host];
    if (host->limit) {
        entry.slots = 0;
        for (size_t i = 0; i < plan->listed.count; i++)
            entry.slots +=
                plan->listed.entries[i].host == entry.host ? plan->listed.entries[i].slots : 0;
    }
    buffer_format(out, "%s", host->name);
    if (plan->pool.counted)
        buffer_format(out, " slots=%u", entry.slots);
    if (host->limit)
        buffer_format(out, " max_slots=%u", host->limit > entry.slots ? host->limit : entry.slots);
    if (host->login)
        buffer_format(out, " user=%s", host->login);
    if (host->port)
        buffer_format(out, " port=%u", host->port);
}

static char *write_text(const struct job *job, const struct node_check *checks)
{
    const struct plan *plan = &job->plan;
    struct buffer out = {0};
    char **reasons = memory_new(job->node_count, sizeof *reasons);
    bool *has_line = memory_new(job->node_count, sizeof *has_line);
    weigh_remarks(job, checks, reasons, &out);
    for (const struct pool_entry *entry = plan->listed.entries;
         entry < plan->listed.entries + plan->listed.count; entry++) {
        const struct node_check *check = &checks[entry->host];
        if (has_line[entry->host] && plan->hosts[entry->host].limit)
            continue;
        has_line[entry->host] = true;
        const struct finding *fault =
            check->node->failure ? check->node->failure->findings : check->fault;
        const char *reason = fault          ? fault->message
                             : works(check) ? reasons[entry->host]
                                            : "not checked";
        buffer_format(&out, "%s", reason ? "# " : "");
        add_host(&out, plan, *entry);
        buffer_format(&out, "%s", reason ? "  # " : "");
        end_with_comment(&out, reason ? reason : "");
    }
    for (uint32_t i = 0; i < job->node_count; i++)
        free(reasons[i]);
    free(reasons);
    free(has_line);
    return buffer_take(&out);
}

bool good_hosts_takes_stdout(const struct options *options)
{
    return options->good_hosts_file &&
           text_matches(options->good_hosts_file, "- /dev/stdout /dev/fd/1 /proc/self/fd/1");
}

struct replacement {
    const char *path;
    char *text;
    mode_t umask;
    bool is_plain;
    int error;
    bool is_done;
};

static void replace_if_plain(void *context)
{
    struct replacement *file = context;
    file->is_plain = output_file_is_plain(file->path);
    if (file->is_plain && file_replace(file->path, file->text, file->umask) < 0)
        file->error = errno;
}

static void on_replaced(void *context)
{
    ((struct replacement *)context)->is_done = true;
}

/* To a pipe, a device or a descriptor. Returns why it failed, allocated, or NULL. */
static char *write_in_place(struct console *console, const struct replacement *file)
{
    struct console_file *stream = console_file_create(console, file->path, "the good hosts");
    console_file_write(stream, file->text);
    console_file_close(stream);
    console_wait(console);
    const char *failure = console_file_failure(stream);
    free(stream);
    return failure ? text_copy(failure) : NULL;
}

void good_hosts_write(struct job *job, const struct node_check *checks)
{
    static struct replacement file; /* its thread may never come back */
    file = (struct replacement){job->options.good_hosts_file, write_text(job, checks),
                                .umask = umask(0)};
    umask(file.umask);
    if (good_hosts_takes_stdout(&job->options)) {
        console_print(job->parts.console, STREAM_STDOUT, file.text);
        return;
    }
    task_run(replace_if_plain, on_replaced, &file);
    while (!file.is_done && !job->stop_signal)
        loop_turn();
    char *failure = NULL;
    if (!file.is_done || file.error)
        failure = text_format("cannot write the good hosts to %s: %s", file.path,
                              file.is_done ? limit_strerror(file.error)
                                           : "its file system has not answered");
    else if (!file.is_plain)
        failure = write_in_place(job->parts.console, &file);
    if (failure)
        job_note(job, NULL,
                 finding_create(STAGE_REPORT, FINDING_OUTPUT_LOST, file.path, "%s", failure));
    free(failure);
}
