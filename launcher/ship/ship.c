/* --ship. A node gets the files that all nodes get, and is then asked what its loader cannot find.
 * A library that arrives may need others, so the question is repeated until nothing new comes up.
 */
#include "launcher/ship/ship.h"

#include "common/memory.h"
#include "common/text.h"
#include "launcher/check/question.h"
#include "launcher/ship/manifest.h"
#include "launcher/trace.h"

#include <string.h>
#include <sys/param.h>

enum {
    PIECES_UNDER_WAY = 3,
    PIECE_BUDGET = 4 * 1024 * 1024, /* for one piece to every node */
    SMALLEST_PIECE = 16 * 1024,
    LARGEST_PIECE = 512 * 1024,
};

struct delivery {
    struct node *node; /* NULL until it starts */
    struct parcel **parcels;
    size_t count;
    size_t current;
    off_t offset;
    unsigned unanswered;
    size_t section; /* the one whose program is in question */
};

static struct {
    struct manifest manifest;
    struct delivery *deliveries;
    size_t piece_size;
} ship;

int ship_prepare(const struct job *job, struct error *error)
{
    const size_t share = PIECE_BUDGET / job->node_count;
    ship.piece_size = MAX(SMALLEST_PIECE, MIN(share, LARGEST_PIECE));
    ship.deliveries = memory_new(job->node_count, sizeof *ship.deliveries);
    return manifest_create(&ship.manifest, job, error);
}

/* Returns whether the parcel is new to this node. */
static bool enqueue(struct delivery *delivery, struct parcel *parcel)
{
    for (size_t i = 0; i < delivery->count; i++)
        if (delivery->parcels[i] == parcel)
            return false;
    delivery->parcels = memory_grow(delivery->parcels, delivery->count, sizeof(struct parcel *));
    delivery->parcels[delivery->count++] = parcel;
    trace(delivery->node, "gets %s", parcel->path);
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
        for (size_t i = 0; i < finding->details.count; i++)
            blur_directory(finding->details.items[i]);
    }
    if (node->preparing)
        node->failure = job_note(node->job, node, findings);
    else
        finding_destroy(findings);
    node->failure_is_explained = true;
    node_set_preparing(node, false);
}

static void advance(struct delivery *delivery);

static void on_piece_stored(void *context, struct unpack *answer)
{
    struct delivery *delivery = context;
    struct finding *failure = finding_unpack(answer);
    delivery->unanswered--;
    if (failure)
        give_up(delivery, failure);
    advance(delivery);
}

static void send_piece(struct delivery *delivery)
{
    struct parcel *parcel = delivery->parcels[delivery->current];
    struct buffer piece = {0};
    struct error error;
    if (parcel_read(parcel, delivery->offset, ship.piece_size, &piece, &error) < 0) {
        buffer_clear(&piece);
        give_up(delivery, finding_create("ship", "ship-failed", parcel->name, "%s", error.text));
        return;
    }
    delivery->offset += (off_t)piece.length;
    const bool is_last = delivery->offset == parcel->size;
    struct buffer body = {0};
    pack_text(&body, parcel->name);
    pack_u32(&body, parcel->executable);
    pack_bytes(&body, parcel->digest, is_last ? sizeof parcel->digest : 0);
    pack_bytes(&body, piece.bytes, piece.length);
    buffer_clear(&piece);
    link_ask(delivery->node->link, MESSAGE_FILE, &body, on_piece_stored, delivery);
    delivery->unanswered++;
    if (is_last) {
        delivery->current++;
        delivery->offset = 0;
    }
}

/* Nothing says which library should have had a missing symbol, so all are suspect that are not
 * the launch host's build. Returns whether there is a new one. */
static bool enqueue_other_builds(struct delivery *delivery, const struct verdict *verdict)
{
    bool found = false;
    for (size_t i = 0; i < verdict->library_count; i++) {
        const struct library *theirs = &verdict->libraries[i];
        struct parcel *ours = manifest_find(&ship.manifest, theirs->name);
        if (ours && !text_equal(ours->build_id, theirs->build_id))
            found |= enqueue(delivery, ours);
    }
    return found;
}

/* Returns whether there is anything new to send. */
static bool enqueue_cures(struct delivery *delivery, const struct verdict *verdict)
{
    bool found = false;
    for (const struct finding *finding = verdict->findings; finding; finding = finding->next) {
        struct parcel *parcel = manifest_find(&ship.manifest, finding->subject);
        if (parcel && finding_is_load_failure(finding))
            found |= enqueue(delivery, parcel);
        if (finding->status != 0 && text_equal(finding->kind, "symbol-not-found"))
            found |= enqueue_other_builds(delivery, verdict);
    }
    return found;
}

static void on_verdict(void *context, struct unpack *answer)
{
    struct delivery *delivery = context;
    struct verdict verdict = question_read_answer(answer);
    if (!enqueue_cures(delivery, &verdict)) {
        if (verdict_has_failure(&verdict))
            give_up(delivery, finding_copy(verdict.findings));
        delivery->section++;
    }
    delivery->unanswered--;
    verdict_clear(&verdict);
    advance(delivery);
}

static void advance(struct delivery *delivery)
{
    struct node *node = delivery->node;
    const struct options *options = &node->job->options;
    while (node->preparing && delivery->current < delivery->count &&
           delivery->unanswered < PIECES_UNDER_WAY)
        send_piece(delivery);
    if (!node->preparing || delivery->unanswered > 0)
        return;
    /* A node that joins later does so for a spawned program, which may be any of them. */
    while (delivery->section < options->section_count && node->job->phase == JOB_PREPARING &&
           !plan_may_run(&node->job->plan, delivery->section, node->id))
        delivery->section++;
    if (delivery->section == options->section_count || node->host->is_local) {
        node_set_preparing(node, false);
        return;
    }
    delivery->unanswered++;
    question_ask(node, INQUIRY_LOAD, &options->sections[delivery->section],
                 &ship.manifest.opened[delivery->section], on_verdict, delivery);
}

void ship_start(struct job *job)
{
    for (struct node *node = job->nodes; node < job->nodes + job->node_count; node++) {
        struct delivery *delivery = &ship.deliveries[node->id];
        if (node->state != NODE_READY || delivery->node)
            continue;
        delivery->node = node;
        node_set_preparing(node, true);
        for (size_t i = 0; i < ship.manifest.count; i++) {
            struct parcel *parcel = &ship.manifest.parcels[i];
            if (parcel->kind == PARCEL_FILE ||
                (parcel->kind == PARCEL_PROGRAM && !node->host->is_local))
                enqueue(delivery, parcel);
        }
        advance(delivery);
    }
}
