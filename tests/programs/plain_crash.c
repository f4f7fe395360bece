/* plain_crash HOW: crashes without MPI. The comments mark lines that the tests expect in a stack.
 */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noinline)) static

enum { HANDLER_STATUS = 17, DEPTH = 1 << 20 };

static int *volatile nowhere;
static void (*volatile no_function)(void);
static sigjmp_buf recovery;

APART void *store_cell(void *unused)
{
    *nowhere = 1; /* store */
    return unused;
}

// NOLINTNEXTLINE(misc-no-recursion): it is meant to overflow the stack
APART int descend(int depth)
{
    volatile char frame[4096] = {(char)depth};
    return depth < DEPTH ? descend(depth + 1) + frame[0] : 0;
}

APART void call_back(void)
{
    no_function(); /* call */
}

static void *overflow(void *unused)
{
    return descend(0) ? unused : NULL;
}

static void give_up(int number)
{
    (void)number;
    _exit(HANDLER_STATUS);
}

static void recover(int number)
{
    siglongjmp(recovery, number);
}

static void run_on_thread(void *(*function)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, function, NULL);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    const char *how = argc > 1 ? argv[1] : "";
    if (strcmp(how, "thread") == 0)
        run_on_thread(store_cell);
    if (strcmp(how, "thread-overflow") == 0)
        run_on_thread(overflow);
    if (strcmp(how, "no-function") == 0)
        call_back();
    if (strcmp(how, "trap") == 0)
        __builtin_trap();
    if (strcmp(how, "bus") == 0)
        raise(SIGBUS);
    if (strcmp(how, "handler") == 0)
        signal(SIGSEGV, give_up);
    if (strcmp(how, "recover") == 0)
        signal(SIGSEGV, recover);
    if (sigsetjmp(recovery, 1) == 0)
        store_cell(NULL);
    return argc > 2;
}
