/* A rank under another login cannot use the launching user's home. Only its node knows the login,
 * since ssh's configuration may choose it, so the keeper is told who launched the job and which
 * variables to leave as the login set them. */
#include "launcher/plan/login_variables.h"

#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"

#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

static bool is_exported(const struct list *exports, const char *name)
{
    bool found = false;
    for (size_t i = 0; i < exports->count && !found; i++) {
        const char *wanted = exports->items[i];
        char *pattern = text_copy_part(wanted, environment_name_length(wanted));
        found = text_matches(name, pattern);
        free(pattern);
    }
    return found;
}

char *login_variables_personal(const struct options *options)
{
    static const char *const names[] = {"HOME", "USER", "LOGNAME"};
    struct buffer personal = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!is_exported(&options->exports, names[i]))
            buffer_format(&personal, "%s ", names[i]);
    return buffer_take(&personal);
}

const char *login_variables_user(const struct list *environment)
{
    static char *name;
    if (!name) {
        const struct passwd *user = getpwuid(geteuid());
        const char *found = user ? user->pw_name : environment_get(environment, "USER");
        name = text_copy(found ? found : "");
    }
    return name;
}
