/* Makes the node ready for the daemon. */
#include "daemon/keeper/setup.h"

#include "common/environment.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "daemon/cargo_file.h"
#include "daemon/keeper.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_SHIPPED_FILE = 256 * 1024 * 1024 };

struct list setup_environment(struct orders *orders)
{
    struct list own = {0};
    list_extend(&own, environ);
    environment_remove_matching(&own, orders->unwanted);
    struct list merged = {0};
    list_extend(&merged, own.items);
    environment_overlay(&merged, &orders->environment);
    list_clear(&orders->environment);
    orders->environment = merged;
    return own;
}

struct list setup_daemon_environment(const struct orders *orders, const struct list *loader_source)
{
    struct list environment = {0};
    list_extend(&environment, orders->environment.items);
    environment_remove_matching(&environment, LOADER_VARIABLES);
    for (size_t i = 0; i < loader_source->count; i++)
        if (environment_matches(loader_source->items[i], LOADER_VARIABLES))
            list_add(&environment, loader_source->items[i]);
    environment_remove_matching(&environment, "LD_PRELOAD LD_AUDIT LD_TRACE_LOADED_OBJECTS");
    environment_overlay(&environment, &orders->daemon_environment);
    if (orders->flags & ORDER_FILES_FOLLOW) {
        char *shipped = file_beside_self(".");
        environment_prepend(&environment, "LD_LIBRARY_PATH", shipped);
        free(shipped);
    }
    return environment;
}

bool setup_changes_loader(const struct orders *orders, const struct list *node_environment)
{
    const char *forwarded = environment_get(&orders->environment, "LD_LIBRARY_PATH");
    return forwarded && !environment_get(&orders->daemon_environment, "LD_LIBRARY_PATH") &&
           !text_equal(forwarded, environment_get(node_environment, "LD_LIBRARY_PATH"));
}

static char *make_directory_in(const char *parent)
{
    char *path = text_join_path(parent, PRIVATE_DIRECTORY_STEM "XXXXXX");
    char *absolute = mkdtemp(path) ? realpath(path, NULL) : NULL;
    free(path);
    return absolute;
}

void setup_private_directories(struct orders *orders)
{
    static bool is_done;
    if (is_done)
        return;
    is_done = true;
    const char *wanted = environment_get(&orders->environment, "TMPDIR");
    const char *const parents[] = {wanted && *wanted ? wanted : "/tmp", "/tmp", "/var/tmp",
                                   "/dev/shm"};
    char *made = make_directory_in(parents[0]);
    const int cause = errno;
    for (size_t i = 1; i < COUNT_OF(parents) && !made; i++) {
        made = make_directory_in(parents[i]);
        if (!made && i + 1 < COUNT_OF(parents))
            continue;
        struct finding *warning =
            finding_create("daemon", "tmpdir-unusable", parents[0], "cannot use %s as TMPDIR: %s",
                           parents[0], strerror(cause));
        if (made)
            finding_detail(warning, "instead", "minirun keeps the job's files in %s", parents[i]);
        finding_append(&orders->warnings, finding_as_warning(warning));
    }
    if (made)
        text_replace(&orders->private_directory, made);
    if ((made = make_directory_in("/dev/shm")))
        text_replace(&orders->shared_memory_directory, made);
}

/* Each file is a block with its name and a block with its contents. An empty name ends them.
 * If they never come the alarm ends us, and the shell that brought us removes the directory. */
static struct finding *receive_daemon(const struct orders *orders)
{
    alarm(orders->start_timeout_ms / 1000 + 1);
    char *directory = file_beside_self(".");
    struct finding *failure = NULL;
    struct buffer name = {0};
    while (!failure && file_read_block(STDIN_FILENO, NAME_MAX, &name) == 0 && name.length > 0) {
        struct buffer contents = {0};
        int fd = cargo_file_create(directory, buffer_text(&name), true);
        if (fd < 0 || file_read_block(STDIN_FILENO, LARGEST_SHIPPED_FILE, &contents) < 0 ||
            file_write_all(fd, contents.bytes, contents.length) < 0)
            failure = cargo_file_failure(directory, buffer_text(&name), errno);
        file_close(&fd);
        buffer_clear(&contents);
        buffer_clear(&name);
    }
    buffer_clear(&name);
    free(directory);
    alarm(0);
    return failure;
}

static struct finding *do_without_directory(struct orders *orders, int cause)
{
    setup_private_directories(orders);
    struct finding *finding = finding_create("daemon", "working-directory", orders->directory,
                                             "cannot enter the working directory %s: %s",
                                             orders->directory, strerror(cause));
    char *cargo = text_join_path(orders->private_directory, CARGO_DIRECTORY);
    const bool replaced = (orders->flags & ORDER_ANY_DIRECTORY) && *orders->private_directory &&
                          mkdir(cargo, 0700) == 0 && chdir(cargo) == 0;
    free(cargo);
    if (!replaced) {
        finding_detail(finding, "try", "create or mount it there, or name another with -wdir");
        return finding;
    }
    finding_detail(finding, "instead", "ranks run in the directory of shipped files");
    finding_append(&orders->warnings, finding_as_warning(finding));
    return NULL;
}

struct finding *setup_node(struct orders *orders)
{
    struct finding *failure = orders->flags & ORDER_FILES_FOLLOW ? receive_daemon(orders) : NULL;
    if (failure || chdir(orders->directory) == 0)
        return failure;
    return do_without_directory(orders, errno);
}
