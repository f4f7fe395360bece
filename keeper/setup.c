/* Makes the node ready for the daemon. */
#include "keeper/setup.h"

#include "common/environment.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "keeper/daemon_fds.h"
#include "keeper/private_directory.h"
#include "keeper/shipped_file.h"
#include "keeper/uplink.h"
#include "keeper/watchdog.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_SHIPPED_FILE = 256 * 1024 * 1024 };

/* sshd names the login in LOGNAME. A static keeper could not ask the passwd database. */
static bool is_another_login(const struct bootstrap *bootstrap)
{
    const char *login = getenv("LOGNAME");
    return (bootstrap->flags & BOOTSTRAP_LOGGED_IN) && login && !text_equal(login, bootstrap->user);
}

struct list setup_environment(struct bootstrap *bootstrap)
{
    struct list own = {0};
    list_extend(&own, environ);
    environment_remove_matching(&own, bootstrap->unwanted);
    if (bootstrap->node == bootstrap->launch_node)
        environment_overlay(&own, &bootstrap->launch_node_environment);
    struct list merged = {0};
    list_extend(&merged, own.items);
    for (size_t i = 0; i < bootstrap->defaults.count; i++)
        if (!environment_get(&own, bootstrap->defaults.items[i]))
            list_add(&merged, bootstrap->defaults.items[i]);
    if (is_another_login(bootstrap))
        environment_remove_matching(&bootstrap->environment, bootstrap->personal);
    environment_overlay(&merged, &bootstrap->environment);
    list_clear(&bootstrap->environment);
    bootstrap->environment = merged;
    return own;
}

struct list setup_daemon_environment(const struct bootstrap *bootstrap,
                                     const struct list *loader_source)
{
    struct list environment = {0};
    list_extend(&environment, bootstrap->environment.items);
    environment_remove_matching(&environment, LOADER_VARIABLES);
    for (size_t i = 0; i < loader_source->count; i++)
        if (environment_matches(loader_source->items[i], LOADER_VARIABLES))
            list_add(&environment, loader_source->items[i]);
    environment_remove_matching(&environment, "LD_PRELOAD LD_AUDIT LD_TRACE_LOADED_OBJECTS");
    environment_overlay(&environment, &bootstrap->daemon_environment);
    if (bootstrap->flags & BOOTSTRAP_FILES_FOLLOW) {
        char *shipped = file_beside_self(".");
        environment_prepend(&environment, "LD_LIBRARY_PATH", shipped);
        free(shipped);
    }
    return environment;
}

bool setup_changes_loader(const struct bootstrap *bootstrap, const struct list *node_environment)
{
    const char *forwarded = environment_get(&bootstrap->environment, "LD_LIBRARY_PATH");
    return forwarded && !environment_get(&bootstrap->daemon_environment, "LD_LIBRARY_PATH") &&
           !text_equal(forwarded, environment_get(node_environment, "LD_LIBRARY_PATH"));
}

static char *make_directory_in(const struct bootstrap *bootstrap, const char *parent)
{
    watchdog_watch(bootstrap, parent);
    char *path = private_directory_create(parent);
    const int cause = errno;
    watchdog_watch(bootstrap, NULL);
    errno = cause;
    return path;
}

void setup_private_directories(struct bootstrap *bootstrap)
{
    static bool is_done;
    if (is_done)
        return;
    is_done = true;
    const char *wanted = environment_get(&bootstrap->environment, "TMPDIR");
    const char *const parents[] = {wanted && *wanted ? wanted : "/tmp", "/tmp", "/var/tmp",
                                   "/dev/shm"};
    char *made = make_directory_in(bootstrap, parents[0]);
    const int cause = errno;
    for (size_t i = 1; i < COUNT_OF(parents) && !made; i++) {
        made = make_directory_in(bootstrap, parents[i]);
        if (!made && i + 1 < COUNT_OF(parents))
            continue;
        struct finding *warning =
            finding_create(STAGE_DAEMON, FINDING_TMPDIR_UNUSABLE, parents[0],
                           "cannot use %s as TMPDIR: %s", parents[0], strerror(cause));
        if (made)
            finding_detail(warning, DETAIL_INSTEAD, "minirun keeps the job's files in %s",
                           parents[i]);
        finding_append(&bootstrap->warnings, finding_as_warning(warning));
    }
    if (made)
        text_replace(&bootstrap->private_directory, made);
    if ((made = make_directory_in(bootstrap, "/dev/shm")))
        text_replace(&bootstrap->shared_memory_directory, made);
}

/* Each file is a block with its name and a block with its contents. An empty name ends them. */
static struct finding *receive_daemon(void)
{
    char *directory = file_beside_self(".");
    private_directory_mark(directory);
    struct finding *failure = NULL;
    struct buffer name = {0};
    while (!failure && uplink_read_block(NAME_MAX, &name) == 0 && name.length > 0) {
        struct buffer contents = {0};
        int fd = shipped_file_create(directory, buffer_text(&name), true);
        if (fd < 0 || uplink_read_block(LARGEST_SHIPPED_FILE, &contents) < 0 ||
            file_write_all(fd, contents.bytes, contents.length) < 0)
            failure = shipped_file_failure(directory, buffer_text(&name), errno);
        file_close(&fd);
        buffer_clear(&contents);
        buffer_clear(&name);
    }
    buffer_clear(&name);
    free(directory);

    return failure;
}

struct finding *setup_directory_failure(const char *directory, int cause, bool is_replaced)
{
    struct finding *finding =
        finding_create(STAGE_DAEMON, FINDING_WORKING_DIRECTORY, directory,
                       "cannot enter the working directory %s: %s", directory, strerror(cause));
    if (is_replaced)
        finding_detail(finding_as_warning(finding), DETAIL_INSTEAD,
                       "ranks run in the directory of shipped files");
    else
        finding_detail(
            finding, DETAIL_TRY,
            "create or mount it there, or name another with -wdir (for all programs, -gwdir)");
    return finding;
}

static struct finding *do_without_directory(struct bootstrap *bootstrap, int cause)
{
    setup_private_directories(bootstrap);
    char *shipped = text_join_path(bootstrap->private_directory, SHIPPED_DIRECTORY);
    const bool replaced = (bootstrap->flags & BOOTSTRAP_ANY_DIRECTORY) &&
                          *bootstrap->private_directory && mkdir(shipped, 0700) == 0 &&
                          chdir(shipped) == 0;
    free(shipped);
    struct finding *finding = setup_directory_failure(bootstrap->directory, cause, replaced);
    if (!replaced)
        return finding;
    finding_append(&bootstrap->warnings, finding);
    return NULL;
}

struct finding *setup_node(struct bootstrap *bootstrap)
{
    struct finding *failure = bootstrap->flags & BOOTSTRAP_FILES_FOLLOW ? receive_daemon() : NULL;
    if (failure)
        return failure;
    watchdog_watch(bootstrap, bootstrap->directory);
    const int cause = chdir(bootstrap->directory) < 0 ? errno : 0;
    watchdog_watch(bootstrap, NULL);
    return cause ? do_without_directory(bootstrap, cause) : NULL;
}
