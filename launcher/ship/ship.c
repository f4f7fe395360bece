/* --ship. A node gets the files that all nodes get, and is then asked what its loader cannot find.
 * A library that arrives may need others, so the question is repeated until nothing new comes up.
 *
 * Before a large file, a node waits until all others have come to one too, or are done. Those that
 * need the same then get it together, in a convoy.
 *
 * Files are read on threads. Each node has at most one read under way. */
#include "launcher/ship/ship.h"

#include "common/environment.h"
#include "common/memory.h"
#include "common/task.h"
#include "common/text.h"
#include "launcher/relay/relay.h"
#include "launcher/ship/convoy.h"
#include "launcher/ship/load_query.h"
#include "launcher/ship/manifest.h"
#include "launcher/state/node_send.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

enum {
    PIECES_UNDER_WAY = 3,
    PIECE_BUDGET = 4 * 1024 * 1024, /* for one piece to every node */
    SMALLEST_PIECE = 16 * 1024,
    LARGEST_PIECE = 512 * 1024,
    DESCRIPTOR_SHARE = 16, /* at most one descriptor in so many keeps a file open */
};

struct delivery {
    struct ship *ship;
    struct node *node; /* NULL until it starts */
    struct ship_file **files;
    size_t count;
    size_t current;
    off_t offset;
    unsigned unanswered;
    size_t app; /* the one whose program is in question */
    bool was_asked_for_component;
    bool is_waiting;                    /* for a convoy, or in one */
    bool is_in_convoy;                  /* one that a spawn adds meanwhile is not */
    const struct ship_file *gets_alone; /* too few others need it */

    bool is_reading; /* then the rest is the thread's */
    const struct ship_file *file;
    struct buffer piece;
    struct error *error; /* NULL unless the read has failed */
};

struct scan {
    struct ship *ship;
    struct ship_file *file;
    int result;
    struct error error;
};

struct ship {
    struct job *job;
    struct manifest manifest;
    struct delivery *deliveries;
    size_t piece_size;
    size_t spare_descriptors;
    struct convoy *convoy; /* NULL unless one is under way */
    struct ship_file *convoy_file;
    bool is_listing; /* then the manifest and these two are the thread's */
    int result;
    struct error error;
};

static void list_files(void *context)
{
    struct ship *ship = context;
    ship->result = manifest_create(&ship->manifest, ship->job, &ship->error);
}

static void on_listed(void *context)
{
    struct ship *ship = context;
    ship->is_listing = false;
}

struct ship *ship_create(struct job *job)
{
    static struct ship ship;
    const size_t share = PIECE_BUDGET / job->node_count;
    struct rlimit descriptors = {0};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    ship = (struct ship){.job = job,
                         .deliveries = memory_new(job->node_count, sizeof(struct delivery)),
                         .piece_size = MAX(SMALLEST_PIECE, MIN(share, LARGEST_PIECE)),
                         .spare_descriptors = descriptors.rlim_cur / DESCRIPTOR_SHARE,
                         .is_listing = true};
    task_run(list_files, on_listed, &ship);
    return &ship;
}

bool ship_is_listing(const struct ship *ship)
{
    return ship->is_listing;
}

int ship_check(const struct ship *ship, struct error *error)
{
    return ship->result < 0 ? error_set(error, "%s", ship->error.text) : 0;
}

/* Returns whether the file is new to this node. */
static bool enqueue(struct delivery *delivery, struct ship_file *file)
{
    for (size_t i = 0; i < delivery->count; i++)
        if (delivery->files[i] == file)
            return false;
    delivery->files = memory_grow(delivery->files, delivery->count, sizeof(struct ship_file *));
    delivery->files[delivery->count++] = file;
    trace_event(delivery->node->job->parts.trace, delivery->node->id, "gets %s", file->path);
    return true;
}

/* Findings are grouped by their text, in which the private directory differs from node to node. */
static void blur_directory(char *text)
{
    static const char stem[] = "/" PRIVATE_DIRECTORY_STEM;
    enum { RANDOM_LENGTH = 6 };
    while ((text = strstr(text, stem))) {
        text += strlen(stem);
        if (strcspn(text, "/") == RANDOM_LENGTH && text[RANDOM_LENGTH])
            memset(text, 'X', RANDOM_LENGTH);
    }
}

static void give_up(struct delivery *delivery, struct finding *findings)
{
    struct node *node = delivery->node;
    for (struct finding *finding = findings; finding; finding = finding->next) {
        blur_directory(finding->subject);
        blur_directory(finding->message);
        for (size_t i = 0; i < finding->detail_count; i++)
            blur_directory(finding->details[i].text);
    }
    if (node->preparing)
        node_blame(node, findings, ACCOUNT_CERTAIN);
    else
        finding_destroy(findings);

    node_set_preparing(node, false);
}

static void advance(struct delivery *delivery);

/* The fault is on the launch host, so no node is blamed. */
static void refuse(const struct ship *ship, struct ship_file *file, const struct error *error)
{
    if (file->state != SHIP_REFUSED)
        job_note(ship->job, NULL,
                 finding_create(STAGE_SHIP, FINDING_SHIP_FAILED, file->name, "%s", error->text));
    file->state = SHIP_REFUSED;
}

/* Links alter nothing. So if a node has got other bytes than were scanned, the file has changed. */
static void note_not_stored(struct delivery *delivery, struct finding *failure)
{
    struct ship_file *file = manifest_find(&delivery->ship->manifest, failure->subject);
    if (!file || !finding_find_detail(failure, DETAIL_DIFFERS)) {
        give_up(delivery, failure);
        return;
    }
    struct error error;
    ship_file_tell_of_change(file, &error);
    refuse(delivery->ship, file, &error);
    node_set_preparing(delivery->node, false);
    finding_destroy(failure);
}

static void on_piece_stored(void *context, struct unpack *answer)
{
    struct delivery *delivery = context;
    struct finding *failure = message_findings_unpack(answer);
    delivery->unanswered--;
    if (failure)
        note_not_stored(delivery, failure);
    advance(delivery);
}

static void scan_file(void *context)
{
    struct scan *scan = context;
    scan->result = ship_file_scan(scan->file, &scan->error);
}

static void on_scanned(void *context)
{
    struct scan *scan = context;
    const struct ship *ship = scan->ship;
    scan->file->state = SHIP_SCANNED;
    if (scan->result < 0)
        refuse(ship, scan->file, &scan->error);
    free(scan);
    for (uint32_t i = 0; i < ship->job->node_count; i++)
        if (ship->deliveries[i].node)
            advance(&ship->deliveries[i]);
}

static void start_scan(struct ship *ship, struct ship_file *file)
{
    file->state = SHIP_SCANNING;
    file->stays_open = ship->spare_descriptors > 0;
    ship->spare_descriptors -= file->stays_open;
    struct scan *scan = memory_new(1, sizeof *scan);
    *scan = (struct scan){.ship = ship, .file = file};
    task_run(scan_file, on_scanned, scan);
}

static void read_piece(void *context)
{
    struct delivery *delivery = context;
    struct error error;
    if (ship_file_read(delivery->file, delivery->offset, delivery->ship->piece_size,
                       &delivery->piece, &error) == 0)
        return;
    delivery->error = memory_new(1, sizeof error);
    *delivery->error = error;
}

static void send_piece(struct delivery *delivery)
{
    const struct ship_file *file = delivery->file;
    node_ask(delivery->node, MESSAGE_FILE,
             ship_file_pack_piece(file, delivery->offset, &delivery->piece), on_piece_stored,
             delivery);
    delivery->unanswered++;
    delivery->offset += (off_t)delivery->piece.length;
    if (delivery->offset == file->version.st_size) {
        delivery->current++;
        delivery->offset = 0;
    }
}

static void on_piece_read(void *context)
{
    struct delivery *delivery = context;
    delivery->is_reading = false;
    if (delivery->error)
        refuse(delivery->ship, delivery->files[delivery->current], delivery->error);
    else if (delivery->node->preparing)
        send_piece(delivery);
    free(delivery->error);
    delivery->error = NULL;
    buffer_clear(&delivery->piece);
    advance(delivery);
}

static bool is_worth_a_convoy(const struct job *job, const struct ship_file *file,
                              size_t node_count)
{
    return relay_is_worthwhile(job, (uint64_t)file->version.st_size, node_count);
}

static void advance_file(struct delivery *delivery, struct ship_file *file)
{
    struct job *job = delivery->ship->job;
    switch (file->state) {
    case SHIP_UNREAD:
        start_scan(delivery->ship, file);
        break;
    case SHIP_SCANNING:
        break;
    case SHIP_SCANNED:
        if (delivery->offset == 0 && delivery->gets_alone != file &&
            is_worth_a_convoy(job, file, job->nodes_in[NODE_READY])) {
            delivery->is_waiting = delivery->unanswered == 0;
            job_advance(job);
            break;
        }
        delivery->is_reading = true;
        delivery->file = file;
        task_run(read_piece, on_piece_read, delivery);
        break;
    case SHIP_REFUSED:
        node_set_preparing(delivery->node, false);
        break;
    }
}

/* Nothing says which library should have had a missing symbol, so all are suspect that are not
 * the launch host's build. Returns whether there is a new one. */
static bool enqueue_other_builds(struct delivery *delivery, const struct diagnosis *diagnosis)
{
    bool found = false;
    for (size_t i = 0; i < diagnosis->library_count; i++) {
        const struct library *theirs = &diagnosis->libraries[i];
        struct ship_file *ours = manifest_find(&delivery->ship->manifest, theirs->name);
        if (ours && !text_equal(ours->build_id, theirs->build_id))
            found |= enqueue(delivery, ours);
    }
    return found;
}

/* Returns whether there is anything new to send. */
static bool enqueue_cures(struct delivery *delivery, const struct diagnosis *diagnosis)
{
    bool found = false;
    for (const struct finding *finding = diagnosis->findings; finding; finding = finding->next) {
        struct ship_file *file = manifest_find(&delivery->ship->manifest, finding->subject);
        if (file && finding_kind_has(finding->kind, KIND_LOAD_FAILURE))
            found |= enqueue(delivery, file);
        if (finding->status != 0 && finding->kind == FINDING_SYMBOL_NOT_FOUND)
            found |= enqueue_other_builds(delivery, diagnosis);
    }
    return found;
}

static void on_diagnosis(void *context, struct unpack *answer)
{
    struct delivery *delivery = context;
    struct diagnosis diagnosis = load_query_read_answer(answer);
    if (!enqueue_cures(delivery, &diagnosis)) {
        if (finding_first_failure(diagnosis.findings))
            give_up(delivery, finding_copy(diagnosis.findings));
        delivery->app++;
    }
    delivery->unanswered--;
    diagnosis_clear(&diagnosis);
    advance(delivery);
}

static void on_component_listed(void *context, struct unpack *answer)
{
    struct delivery *delivery = context;
    struct job *job = delivery->node->job;
    const char *component = delivery->ship->manifest.open_mpi_component;
    struct diagnosis diagnosis = load_query_read_answer(answer);
    delivery->unanswered--;
    if (diagnosis.library_count > 0 && !diagnosis_library(&diagnosis, component)) {
        char *directory = text_directory_name(component);
        struct finding *finding =
            finding_create(STAGE_SHIP, FINDING_SHIP_FAILED, directory,
                           "Open MPI's components are not in %s, and are never shipped", directory);
        finding_detail(finding, DETAIL_SO, "MPI_Init fails there");
        finding_detail(finding, DETAIL_TRY, "install or mount Open MPI there");
        free(directory);
        if (job->options.mode == MODE_CHECK)
            give_up(delivery, finding);
        else
            job_note(job, delivery->node->host->name, finding_as_warning(finding));
    }
    diagnosis_clear(&diagnosis);
    advance(delivery);
}

/* A shipped Open MPI looks for its components where the launch host has them. Returns whether it
 * has asked if they are there. */
static bool ask_for_component(struct delivery *delivery)
{
    const struct job *job = delivery->node->job;
    char *component = delivery->ship->manifest.open_mpi_component;
    bool has_sent_core = false;
    for (size_t i = 0; i < delivery->count; i++)
        has_sent_core |= text_starts(delivery->files[i]->name, MANIFEST_OPEN_MPI_CORE);
    if (!component || !has_sent_core || delivery->was_asked_for_component ||
        environment_get(&job->forwarding.variables, "OPAL_PREFIX"))
        return false;
    delivery->was_asked_for_component = true;
    delivery->unanswered++;
    load_query_ask(delivery->node, DIAGNOSE_LIBRARIES, job->options.apps,
                   &(struct list){(char *[]){component, NULL}, 1}, on_component_listed, delivery);
    return true;
}

static void advance(struct delivery *delivery)
{
    struct node *node = delivery->node;
    const struct options *options = &node->job->options;
    if (!node->preparing || delivery->is_waiting || delivery->is_reading ||
        delivery->unanswered >= PIECES_UNDER_WAY)
        return;
    if (delivery->current < delivery->count) {
        advance_file(delivery, delivery->files[delivery->current]);
        return;
    }
    if (delivery->unanswered > 0)
        return;
    /* A node that joins later does so for a spawned program, which may be any of them. */
    while (delivery->app < options->app_count && node->job->phase == JOB_PREPARING &&
           !plan_may_run(&node->job->plan, delivery->app, node->id))
        delivery->app++;
    if (delivery->app == options->app_count || node->host->is_local) {
        if (!ask_for_component(delivery))
            node_set_preparing(node, false);
        return;
    }
    delivery->unanswered++;
    load_query_ask(node, DIAGNOSE_LOAD, &options->apps[delivery->app],
                   &delivery->ship->manifest.opened[delivery->app], on_diagnosis, delivery);
}

static bool waits_for(const struct delivery *delivery, const struct ship_file *file)
{
    return delivery->node && delivery->node->preparing && delivery->is_waiting &&
           delivery->files[delivery->current] == file;
}

/* `has_arrived`: the convoy is over, and its nodes have the file. Otherwise there is none, and each
 * node gets the file alone. */
static void stop_waiting(struct ship *ship, const struct ship_file *file, bool has_arrived)
{
    for (struct delivery *one = ship->deliveries; one < ship->deliveries + ship->job->node_count;
         one++) {
        if (!waits_for(one, file) || (has_arrived && !one->is_in_convoy))
            continue;
        one->is_waiting = false;
        one->is_in_convoy = false;
        one->gets_alone = file;
        one->current += has_arrived;
        advance(one);
    }
}

static void on_not_stored(void *context, struct node *node, struct finding *failure)
{
    const struct ship *ship = context;
    note_not_stored(&ship->deliveries[node->id], failure);
}

static void on_not_read(void *context, const struct error *error)
{
    const struct ship *ship = context;
    refuse(ship, ship->convoy_file, error);
}

/* The file that most nodes wait for, once all do; otherwise NULL. Fills in those nodes. */
static struct ship_file *choose_file(const struct ship *ship, struct node **nodes, size_t *count)
{
    const struct delivery *const end = ship->deliveries + ship->job->node_count;
    for (const struct delivery *one = ship->deliveries; one < end; one++)
        if (one->node && one->node->preparing && !one->is_waiting)
            return NULL;
    struct ship_file *chosen = NULL;
    size_t most = 0;
    for (struct ship_file *file = ship->manifest.files;
         file < ship->manifest.files + ship->manifest.count; file++) {
        size_t waiting = 0;
        for (const struct delivery *one = ship->deliveries; one < end; one++)
            waiting += waits_for(one, file);
        chosen = waiting > most ? file : chosen;
        most = MAX(most, waiting);
    }
    for (const struct delivery *one = ship->deliveries; chosen && one < end; one++)
        if (waits_for(one, chosen))
            nodes[(*count)++] = one->node;
    return chosen;
}

void ship_advance(struct ship *ship)
{
    static const struct convoy_handlers handlers = {on_not_stored, on_not_read};
    if (ship->convoy && convoy_advance(ship->convoy)) {
        ship->convoy = NULL;
        stop_waiting(ship, ship->convoy_file, ship->convoy_file->state != SHIP_REFUSED);
    }
    if (ship->convoy || ship->job->nodes_preparing == 0)
        return;
    struct node **nodes = memory_new(ship->job->node_count, sizeof(struct node *));
    size_t count = 0;
    ship->convoy_file = choose_file(ship, nodes, &count);
    if (ship->convoy_file && is_worth_a_convoy(ship->job, ship->convoy_file, count)) {
        for (size_t i = 0; i < count; i++)
            ship->deliveries[nodes[i]->id].is_in_convoy = true;
        ship->convoy = convoy_create(ship->convoy_file, nodes, count, &handlers, ship);
        convoy_advance(ship->convoy);
    } else if (ship->convoy_file) {
        stop_waiting(ship, ship->convoy_file, false);
    }
    free(nodes);
}

void ship_start(struct ship *ship)
{
    const struct job *job = ship->job;
    for (struct node *node = job->nodes; node < job->nodes + job->node_count; node++) {
        struct delivery *delivery = &ship->deliveries[node->id];
        if (node->state != NODE_READY || delivery->node)
            continue;
        *delivery = (struct delivery){.ship = ship, .node = node};
        node_set_preparing(node, true);
        for (size_t i = 0; i < ship->manifest.count; i++) {
            struct ship_file *file = &ship->manifest.files[i];
            if (file->kind == SHIP_ALWAYS || (file->kind == SHIP_PROGRAM && !node->host->is_local))
                enqueue(delivery, file);
        }
        advance(delivery);
    }
}
