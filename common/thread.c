/* Threads for what would block the loop. */
#include "common/thread.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

static struct {
    size_t helpers;
    sem_t wanted;
    sem_t finished;
    void (*work)(void *context);
    void *context;
} crew;

int thread_start(void *(*function)(void *context), void *context)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    const int cause = pthread_create(&thread, NULL, function, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return cause;
}

static void *help(void *unused)
{
    while (TEMP_FAILURE_RETRY(sem_wait(&crew.wanted)) == 0) {
        crew.work(crew.context);
        sem_post(&crew.finished);
    }
    return unused;
}

void thread_run_together(void (*work)(void *context), void *context, size_t count)
{
    if (crew.helpers == 0) {
        sem_init(&crew.wanted, 0, 0);
        sem_init(&crew.finished, 0, 0);
    }
    while (crew.helpers + 1 < count && thread_start(help, NULL) == 0)
        crew.helpers++;
    crew.work = work;
    crew.context = context;
    for (size_t i = 0; i < crew.helpers; i++)
        sem_post(&crew.wanted);
    work(context);
    for (size_t i = 0; i < crew.helpers; i++)
        TEMP_FAILURE_RETRY(sem_wait(&crew.finished));
}
