/* Takes the place of a verbs provider, and crashes or hangs (-DHANGS) whoever loads it. */
#include <signal.h>
#include <unistd.h>

__attribute__((constructor)) static void misbehave(void)
{
#ifdef HANGS
    for (;;)
        pause();
#else
    raise(SIGSEGV);
#endif
}
