/* The receiving end of --ship. Files arrive one after another, in pieces, and the last piece of
 * each brings its digest. A shipped program then takes the place of the one that was named. */
#include "daemon/cargo.h"

#include "common/environment.h"
#include "common/file.h"
#include "common/text.h"
#include "daemon/cargo_file.h"
#include "daemon/keeper.h"

#include <errno.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static struct {
    char *directory;
    struct list missing; /* working directories of which the user has been told */
    int fd;              /* of the file that is arriving */
    crypto_generichash_state hash;
} cargo = {.fd = -1};

static const char *directory_of(const struct daemon *daemon)
{
    if (!cargo.directory) {
        /* With no private directory, every write fails for want of this one. */
        const char *parent = daemon->orders.private_directory;
        cargo.directory = text_join_path(*parent ? parent : "/dev/null", CARGO_DIRECTORY);
        mkdir(cargo.directory, 0700);
    }
    return cargo.directory;
}

static int finish_file(const struct unpack *expected)
{
    uint8_t digest[crypto_generichash_BYTES];
    crypto_generichash_final(&cargo.hash, digest, sizeof digest);
    const int result = close(cargo.fd);
    cargo.fd = -1;
    if (expected->left == sizeof digest && sodium_memcmp(digest, expected->at, sizeof digest) == 0)
        return result;
    errno = EBADMSG;
    return -1;
}

void cargo_receive(struct daemon *daemon, struct message *message)
{
    const char *name = unpack_text(&message->body);
    const bool executable = unpack_u32(&message->body);
    const struct unpack digest = unpack_bytes(&message->body); /* only with the last piece */
    const struct unpack piece = unpack_bytes(&message->body);
    if (message->body.failed)
        return;
    if (cargo.fd < 0) {
        cargo.fd = cargo_file_create(directory_of(daemon), name, executable);
        crypto_generichash_init(&cargo.hash, NULL, 0, crypto_generichash_BYTES);
    }
    crypto_generichash_update(&cargo.hash, (const uint8_t *)piece.at, piece.left);
    struct finding *failure = NULL;
    if (cargo.fd < 0 || file_write_all(cargo.fd, piece.at, piece.left) < 0 ||
        (digest.left > 0 && finish_file(&digest) < 0))
        failure = cargo_file_failure(cargo.directory, name, errno);
    struct buffer answer = {0};
    finding_pack(&answer, failure);
    finding_destroy(failure);
    link_answer(daemon->link, message->question, &answer);
}

static bool is_shipped(const struct local_world *local)
{
    return local->start.flags & START_SHIPPED;
}

struct list cargo_argv(const struct local_world *local, const struct app *app)
{
    struct list argv = {0};
    list_extend(&argv, app->argv.items);
    if (is_shipped(local)) {
        char *copy = text_join_path(directory_of(local->daemon), text_base_name(argv.items[0]));
        if (file_exists(copy))
            text_replace(&argv.items[0], text_copy(copy));
        free(copy);
    }
    return argv;
}

char *cargo_find_program(const struct local_world *local, const struct app *app,
                         const struct list *environment)
{
    struct list argv = cargo_argv(local, app);
    char *path =
        spawn_find_program(argv.items[0], environment, cargo_working_directory(local, app));
    list_clear(&argv);
    return path;
}

/* The keeper has spoken for the job's own directory, but not for those of further programs. */
static void note_missing(struct daemon *daemon, const char *directory)
{
    if (text_equal(directory, daemon->orders.directory) || list_contains(&cargo.missing, directory))
        return;
    list_add(&cargo.missing, directory);
    struct finding *notice = finding_create("daemon", "working-directory", directory,
                                            "there is no working directory %s", directory);
    finding_detail(notice, "instead", "ranks run in the directory of shipped files");
    daemon_report(daemon, finding_as_warning(notice));
}

const char *cargo_working_directory(const struct local_world *local, const struct app *app)
{
    if (!is_shipped(local) || file_is_directory(app->directory))
        return app->directory;
    note_missing(local->daemon, app->directory);
    return directory_of(local->daemon);
}

void cargo_add_variables(const struct local_world *local, struct list *environment)
{
    if (!is_shipped(local))
        return;
    environment_set(environment, "MINIRUN_SHIPPED", "%s", directory_of(local->daemon));
    environment_prepend(environment, "LD_LIBRARY_PATH", directory_of(local->daemon));
}
