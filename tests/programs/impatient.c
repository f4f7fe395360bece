/* A PMIx client whose daemon, its parent, stands still while it finalizes. libpmix soon gives up
 * waiting for the answer. Prints its own process id and the daemon's. */
#include <pmix.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
    pmix_proc_t self;
    if (PMIx_Init(&self, NULL, 0) != PMIX_SUCCESS)
        return 1;
    fprintf(stdout, "%d %d\n", getpid(), getppid());
    fflush(stdout);
    kill(getppid(), SIGSTOP);
    PMIx_Finalize(NULL, 0);
    return 0;
}
