/* A few threads serve one queue. Their number doubles whenever the queue stands still. */
#include "common/task.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "common/memory.h"
#include "common/thread.h"

#define STANDSTILL 0.05

enum { USUAL_THREADS = 4, MOST_THREADS = 512 };

struct task {
    STAILQ_ENTRY(task) others;
    loop_callback *work;
    loop_callback *done;
    void *context;
};

static struct {
    pthread_mutex_t lock; /* guards the queue */
    pthread_cond_t has_work;
    STAILQ_HEAD(, task) queue;

    size_t threads;
    size_t unfinished;
    bool has_moved;
    struct watch *standstill;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER,
          .has_work = PTHREAD_COND_INITIALIZER,
          .queue = STAILQ_HEAD_INITIALIZER(pool.queue)};

static void finish(void *context)
{
    struct task *task = context;
    pool.unfinished--;
    pool.has_moved = true;
    task->done(task->context);
    free(task);
}

static void run_next(void)
{
    pthread_mutex_lock(&pool.lock);
    while (STAILQ_EMPTY(&pool.queue))
        pthread_cond_wait(&pool.has_work, &pool.lock);
    struct task *task = STAILQ_FIRST(&pool.queue);
    STAILQ_REMOVE_HEAD(&pool.queue, others);
    pthread_mutex_unlock(&pool.lock);
    task->work(task->context);
    mailbox_post(finish, task);
}

static void *serve(void *unused)
{
    for (;;)
        run_next();
    return unused;
}

static void grow_towards(size_t wanted)
{
    while (pool.threads < wanted && pool.threads < pool.unfinished && pool.threads < MOST_THREADS &&
           thread_start(serve, NULL) == 0)
        pool.threads++;
    if (pool.unfinished > pool.threads && !loop_is_started(pool.standstill)) {
        pool.has_moved = false;
        loop_start_after(pool.standstill, STANDSTILL);
    }
}

static void on_standstill_timer(void *unused)
{
    (void)unused;
    grow_towards(pool.has_moved ? 0 : 2 * pool.threads);
}

void task_run(loop_callback *work, loop_callback *done, void *context)
{
    if (!pool.standstill) {
        mailbox_open();
        pool.standstill = loop_timer(on_standstill_timer, NULL);
    }
    struct task *task = memory_new(1, sizeof *task);
    *task = (struct task){.work = work, .done = done, .context = context};
    pool.unfinished++;
    pthread_mutex_lock(&pool.lock);
    STAILQ_INSERT_TAIL(&pool.queue, task, others);
    pthread_cond_signal(&pool.has_work);
    pthread_mutex_unlock(&pool.lock);
    grow_towards(USUAL_THREADS);
    if (pool.threads == 0)
        run_next();
}
