/* Does a blocking job on a thread of its own. */
#include "launcher/console/worker.h"

#include "common/mailbox.h"
#include "common/memory.h"
#include "common/thread.h"

#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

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
