/* Errors that come from one of this process's limits. */
#include "common/limit.h"

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "common/memory.h"

static const struct {
    int code;
    int resource;
    const char *option;
    const char *unit;
} limits[] = {
    {EMFILE, RLIMIT_NOFILE, "-n", "descriptors"},
    {EFBIG, RLIMIT_FSIZE, "-f", "bytes"},
    {EAGAIN, RLIMIT_NPROC, "-u", "processes"},
};

const char *limit_strerror(int code)
{
    static _Thread_local char text[256];
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        struct rlimit limit;
        if (limits[i].code != code || getrlimit(limits[i].resource, &limit) < 0 ||
            limit.rlim_cur == RLIM_INFINITY)
            continue;
        snprintf(text, sizeof text, "%s (ulimit %s allows %ju %s)", strerror(code),
                 limits[i].option, (uintmax_t)limit.rlim_cur, limits[i].unit);
        return text;
    }
    return strerror(code);
}
