/* The receiving end of --ship. Files arrive one after another, in pieces, and the last piece of
 * each brings its digest. A thread writes them, in order. Only a few wait for it, because the
 * launcher sends more as they are answered. */
#include "daemon/ship_receive.h"

#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "daemon/blocking.h"
#include "keeper/daemon_fds.h"
#include "keeper/shipped_file.h"

#include <errno.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

struct piece {
    STAILQ_ENTRY(piece) others;
    struct daemon *daemon;
    uint32_t question;
    bool is_answered;
    struct buffer body;
    struct message_file file; /* points into the body */
    struct blocking_call call;
    int error;
    bool differs; /* the file does, from its digest */
};

static struct {
    char *directory;
    struct list missing; /* working directories of which the user has been told */
    STAILQ_HEAD(, piece) pieces;

    /* The thread's */
    int fd; /* of the file that is arriving */
    crypto_generichash_state hash;
} shipped = {.pieces = STAILQ_HEAD_INITIALIZER(shipped.pieces), .fd = -1};

static const char *directory_of(const struct daemon *daemon)
{
    /* With no private directory, every write fails, because this one cannot be made. */
    const char *parent = daemon->bootstrap.private_directory;
    if (!shipped.directory)
        shipped.directory = text_join_path(*parent ? parent : "/dev/null", SHIPPED_DIRECTORY);
    return shipped.directory;
}

static int finish_file(struct piece *piece)
{
    const struct unpack *expected = &piece->file.digest;
    uint8_t digest[crypto_generichash_BYTES];
    crypto_generichash_final(&shipped.hash, digest, sizeof digest);
    const int result = close(shipped.fd);
    shipped.fd = -1;
    if (expected->left == sizeof digest && sodium_memcmp(digest, expected->at, sizeof digest) == 0)
        return result;
    piece->differs = true;
    errno = EBADMSG;
    return -1;
}

static void write_piece(void *context)
{
    struct piece *piece = context;
    const struct message_file *file = &piece->file;
    if (shipped.fd < 0) {
        crypto_generichash_init(&shipped.hash, NULL, 0, crypto_generichash_BYTES);
        mkdir(shipped.directory, 0700);
        shipped.fd = shipped_file_create(shipped.directory, file->name, file->executable);
    }
    crypto_generichash_update(&shipped.hash, (const uint8_t *)file->piece.at, file->piece.left);
    if (shipped.fd < 0 || file_write_all(shipped.fd, file->piece.at, file->piece.left) < 0 ||
        (file->digest.left > 0 && finish_file(piece) < 0))
        piece->error = errno;
}

static void write_first_piece(void)
{
    struct piece *piece = STAILQ_FIRST(&shipped.pieces);
    if (piece)
        blocking_start(piece->daemon, &piece->call, directory_of(piece->daemon));
}

/* Takes over the failure, which may be NULL. */
static void answer_once(void *context, struct finding *failure)
{
    struct piece *piece = context;
    if (!piece->is_answered)
        link_answer(piece->daemon->link, piece->question, message_findings_pack(failure));
    piece->is_answered = true;
    finding_destroy(failure);
}

static void on_written(void *context)
{
    struct piece *piece = context;
    struct finding *failure =
        piece->error ? shipped_file_failure(shipped.directory, piece->file.name, piece->error)
                     : NULL;
    if (piece->differs)
        finding_detail(failure, DETAIL_DIFFERS, "from its digest");
    answer_once(piece, failure);
    STAILQ_REMOVE_HEAD(&shipped.pieces, others);
    write_first_piece();
    buffer_clear(&piece->body);
    free(piece);
}

void ship_receive_piece(struct daemon *daemon, struct message *message)
{
    const struct unpack body = message->body;
    message_file_unpack(&message->body);
    if (message->body.failed)
        return;
    struct piece *piece = memory_new(1, sizeof *piece);
    *piece = (struct piece){
        .daemon = daemon,
        .question = message->question,
        .call = {
            .work = write_piece, .done = on_written, .overdue = answer_once, .context = piece}};
    buffer_add(&piece->body, body.at, body.left);
    struct unpack copy = unpack_buffer(&piece->body);
    piece->file = message_file_unpack(&copy);
    STAILQ_INSERT_TAIL(&shipped.pieces, piece, others);
    if (piece == STAILQ_FIRST(&shipped.pieces))
        write_first_piece();
}

/* The keeper has already warned about the job's own directory, but not about those of other apps.
 */
void ship_receive_warn_of_missing(struct daemon *daemon, const char *directory)
{
    if (text_equal(directory, daemon->bootstrap.directory) ||
        list_contains(&shipped.missing, directory))
        return;
    list_add(&shipped.missing, directory);
    struct finding *notice = finding_create(STAGE_DAEMON, FINDING_WORKING_DIRECTORY, directory,
                                            "there is no working directory %s", directory);
    finding_detail(notice, DETAIL_INSTEAD, "ranks run in the directory of shipped files");
    daemon_report(daemon, finding_as_warning(notice));
}

const char *ship_receive_directory(const struct local_world *local)
{
    return local->start.flags & START_SHIPPED ? directory_of(local->daemon) : NULL;
}
