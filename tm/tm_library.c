/* Finding and opening the site's TM library. */
#include "tm/tm_library.h"

#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define OPENPBS_LIBRARY "libpbs.so.0"
#define TORQUE_LIBRARY "libtorque.so.2"

/* Torque's library is in the loader's cache. That of OpenPBS is not, and only pbs.conf knows it. */
static void list_candidates(struct list *paths, struct buffer *reasons)
{
    const char *version = getenv("PBS_VERSION");
    if (version && text_starts(version, "TORQUE")) {
        list_add(paths, TORQUE_LIBRARY);
        return;
    }
    const char *settings = getenv("PBS_CONF_FILE");
    if (!settings)
        settings = "/etc/pbs.conf";
    char *prefix = file_field(settings, "PBS_EXEC=");
    if (*prefix) {
        list_format(paths, "%s/lib/" OPENPBS_LIBRARY, prefix);
    } else {
        buffer_format(reasons, "found no PBS_EXEC in %s", settings);
        list_add(paths, OPENPBS_LIBRARY);
        list_add(paths, TORQUE_LIBRARY);
    }
    free(prefix);
}

/* ISO C cannot convert dlsym's result to a function pointer, but it can copy the bytes. */
static bool find_call(void *handle, const char *name, void *pointer)
{
    void *address = dlsym(handle, name);
    memcpy(pointer, &address, sizeof address);
    return address != NULL;
}

/* On failure dlerror() has the reason. */
static bool load(struct tm_library *library, const char *path)
{
    /* Local, because OpenPBS exports over a thousand names as plain as log_err. */
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    return handle && find_call(handle, "tm_init", &library->init) &&
           find_call(handle, "tm_nodeinfo", &library->nodeinfo) &&
           find_call(handle, "tm_spawn", &library->spawn) &&
           find_call(handle, "tm_obit", &library->obit) &&
           find_call(handle, "tm_poll", &library->poll) &&
           find_call(handle, "tm_finalize", &library->finalize);
}

int tm_library_open(struct tm_library *library, const char *chosen, struct error *error)
{
    struct list paths = {0};
    struct buffer reasons = {0};
    if (chosen)
        list_add(&paths, chosen);
    else
        list_candidates(&paths, &reasons);

    *library = (struct tm_library){0};
    for (size_t i = 0; i < paths.count && !library->path; i++) {
        const char *path = paths.items[i];
        if (load(library, path)) {
            library->path = text_copy(path);
            continue;
        }
        /* The loader names the file at fault, which may be one that the library needs. */
        const char *reason = dlerror();
        buffer_separate(&reasons, "; ");
        if (!text_starts(reason, path))
            buffer_format(&reasons, "%s: ", path);
        buffer_format(&reasons, "%s", reason);
    }
    const int result = library->path ? 0 : error_set(error, "%s", buffer_text(&reasons));
    buffer_clear(&reasons);
    list_clear(&paths);
    return result;
}

int tm_library_explain(struct error *error, const char *call, int code)
{
    static const struct {
        int code;
        const char *meaning;
    } meanings[] = {
        {15010, "a system error in the node's PBS daemon, whose log has the cause"},
        {17000, "this node's PBS daemon cannot be reached"},
        {17001, "an answer to a question that was not asked"},
        {17002, "no connection to this node's PBS daemon"},
        {17005, "the job's PBS_ variables are missing or wrong"},
        {17006, "no such job, node or task"},
    };
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (meanings[i].code == code)
            return error_set(error, "%s gave error %d (%s)", call, code, meanings[i].meaning);
    return error_set(error, "%s gave error %d", call, code);
}
