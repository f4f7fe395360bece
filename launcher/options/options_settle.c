/* What can be decided only once every option has been read, because they may come in any order. */
#include "launcher/options/options_settle.h"

#include "common/environment.h"
#include "common/text.h"
#include "launcher/options/text_file.h"
#include "pmi/world.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* By the name in $PWD if that is true: the path behind a link may differ on other nodes. */
static char *current_directory(const struct list *environment)
{
    const char *named = environment_get(environment, "PWD");
    struct stat there;
    struct stat here;
    if (named && *named == '/' && stat(named, &there) == 0 && stat(".", &here) == 0 &&
        there.st_dev == here.st_dev && there.st_ino == here.st_ino)
        return text_copy(named);
    return getcwd(NULL, 0);
}

static int settle_directories(struct reading *reading)
{
    char *current = current_directory(reading->environment);
    const int cause = errno;
    int result = 0;
    for (size_t i = 0; i < reading->options.section_count && result == 0; i++) {
        char **directory = &reading->options.sections[i].directory;
        const char *given = *directory ? *directory : reading->common_directory;
        if (current || (given && *given == '/'))
            text_replace(directory, text_join_path(current ? current : "", given ? given : "."));
        else
            result =
                error_set(reading->error, "cannot name the current directory: %s", strerror(cause));
    }
    free(current);
    return result;
}

static int settle_ssh_command(struct reading *reading)
{
    struct list *command = &reading->options.ssh_command;
    const char *program = reading->ssh_program ? reading->ssh_program : "ssh";
    if (access(program, X_OK) == 0) /* a path may hold blanks */
        list_add(command, program);
    else if (text_file_words(program, command, reading->error) < 0)
        return error_prefix(reading->error, "the command for ssh");
    /* Open MPI takes alternatives, as in "ssh : rsh". */
    while (list_contains(command, ":"))
        list_remove(command, command->count - 1);
    if (command->count == 0)
        return error_set(reading->error, "the command for ssh is empty");
    if (reading->ssh_arguments &&
        text_file_words(reading->ssh_arguments, command, reading->error) < 0)
        return error_prefix(reading->error, "the arguments for ssh");
    return 0;
}

static int settle_forwarding(struct reading *reading)
{
    const bool *chosen = reading->chosen_by_a_section;
    const bool job_names = reading->job_forwarding == FORWARD_NAMED;
    const bool named = chosen[FORWARD_NAMED] || (chosen[FORWARD_UNSAID] && job_names);
    const bool all = chosen[FORWARD_ALL] || (chosen[FORWARD_UNSAID] && !job_names);
    if (named && all)
        return error_set(reading->error, "-envall, -envnone and -envlist must agree for every "
                                         "program on whether the rest is forwarded");
    reading->options.forward_only_named = named;
    return 0;
}

/* A variable gives way to any option that answers the same question. */
static void drop_fallbacks(struct reading *reading)
{
    struct policy *policy = &reading->options.policy;
    const bool count_is_typed = policy->per_node && !reading->per_node_is_fallback;
    if (reading->mapping_is_fallback &&
        (policy->rank_file || (count_is_typed && policy->per_object))) {
        policy->mapping = MAP_BY_SLOT;
        policy->per_object = 0;
        policy->width = policy->rank_file ? 0 : policy->width;
    }
    if (!count_is_typed && (policy->per_object || policy->rank_file))
        policy->per_node = 0;
}

int options_settle(struct reading *reading)
{
    struct options *options = &reading->options;
    uint64_t ranks = 0;
    for (size_t i = 0; i < options->section_count; i++)
        ranks += options->sections[i].count;
    if (ranks > MOST_RANKS)
        return error_set(reading->error, "a job has at most %d ranks", MOST_RANKS);
    drop_fallbacks(reading);
    if (reading->needs_check && options->mode != MODE_CHECK)
        return error_set(reading->error, "--check-object needs --check");
    if (reading->time_stamps)
        text_replace(&options->label,
                     text_format("%%t%s", options->label ? options->label : "<%s>:"));
    if (settle_forwarding(reading) < 0 || settle_directories(reading) < 0 ||
        settle_ssh_command(reading) < 0)
        return -1;
    return policy_settle(&options->policy, reading->error);
}
