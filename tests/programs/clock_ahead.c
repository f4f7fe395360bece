/* Preloaded, it puts the calendar an hour ahead. No namespace can do that. */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
int clock_gettime(clockid_t which, struct timespec *now)
{
    const long result = syscall(SYS_clock_gettime, which, now);
    if (which == CLOCK_REALTIME)
        now->tv_sec += 3600;
    return (int)result;
}
