/* Threads for what would block the loop. */
#include "common/thread.h"

#include "common/error.h"
#include "common/limit.h"
#include "common/memory.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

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

struct errand {
    loop_callback *work;
    void *context;
    sem_t done;
};

static void *run_errand(void *context)
{
    struct errand *errand = context;
    pthread_detach(pthread_self());
    errand->work(errand->context);
    sem_post(&errand->done);
    return NULL;
}

/* Time is counted in ticks, so that a stop does not use it up. */
static bool await_errand(struct errand *errand, unsigned seconds)
{
    for (unsigned tick = 0; tick < seconds; tick++) {
        struct timespec deadline;
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec++;
        if (TEMP_FAILURE_RETRY(sem_timedwait(&errand->done, &deadline)) == 0)
            return true;
    }
    return false;
}

bool thread_run_within(unsigned seconds, loop_callback *work, void *context)
{
    struct errand *errand = memory_new(1, sizeof *errand);
    *errand = (struct errand){.work = work, .context = context};
    sem_init(&errand->done, 0, 0);
    if (thread_start(run_errand, errand) != 0)
        work(context);
    else if (!await_errand(errand, seconds))
        return false; // NOLINT(clang-analyzer-unix.Malloc): the thread has it
    sem_destroy(&errand->done);
    free(errand);
    return true;
}

struct item {
    loop_callback *callback;
    void *context;
};

static struct {
    pthread_mutex_t lock;
    struct item *items;
    size_t count;
    int event_fd;
    struct watch *watch;
} mailbox = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void deliver(void *unused)
{
    (void)unused;
    eventfd_t posts = 0;
    eventfd_read(mailbox.event_fd, &posts);
    pthread_mutex_lock(&mailbox.lock);
    struct item *items = mailbox.items;
    const size_t count = mailbox.count;
    mailbox.items = NULL;
    mailbox.count = 0;
    pthread_mutex_unlock(&mailbox.lock);
    for (size_t i = 0; i < count; i++)
        items[i].callback(items[i].context);
    free(items);
}

void mailbox_open(void)
{
    if (mailbox.watch)
        return;
    mailbox.event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (mailbox.event_fd < 0) { /* we would wait for the threads for ever */
        fprintf(stderr, "%s: cannot create an event loop: %s\n", program_invocation_short_name,
                limit_strerror(errno));
        _exit(STATUS_OWN_FAILURE);
    }
    mailbox.watch = loop_on_readable(mailbox.event_fd, deliver, NULL);
}

void mailbox_post(loop_callback *callback, void *context)
{
    pthread_mutex_lock(&mailbox.lock);
    mailbox.items = memory_grow(mailbox.items, mailbox.count, sizeof *mailbox.items);
    mailbox.items[mailbox.count++] = (struct item){callback, context};
    pthread_mutex_unlock(&mailbox.lock);
    eventfd_write(mailbox.event_fd, 1);
}

struct worker {
    loop_callback *work;
    loop_callback *done;
    void *context;
    sem_t wanted;
};

static void *serve(void *context)
{
    struct worker *worker = context;
    while (TEMP_FAILURE_RETRY(sem_wait(&worker->wanted)) == 0) {
        worker->work(worker->context);
        mailbox_post(worker->done, worker->context);
    }
    return NULL;
}

struct worker *worker_create(loop_callback *work, loop_callback *done, void *context)
{
    struct worker *worker = memory_new(1, sizeof *worker);
    *worker = (struct worker){.work = work, .done = done, .context = context};
    sem_init(&worker->wanted, 0, 0);
    mailbox_open();
    const int cause = thread_start(serve, worker);
    if (cause == 0)
        return worker;
    free(worker);
    errno = cause;
    return NULL;
}

void worker_run(struct worker *worker)
{
    sem_post(&worker->wanted);
}
