/* Calls from other threads into the loop. */
#include "common/mailbox.h"

#include "common/memory.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>

struct letter {
    loop_callback *callback;
    void *context;
};

static struct {
    pthread_mutex_t lock;
    struct letter *letters;
    size_t count;
    int bell;
    struct watch *watch;
} mailbox = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void deliver(void *unused)
{
    (void)unused;
    eventfd_t rings = 0;
    eventfd_read(mailbox.bell, &rings);
    pthread_mutex_lock(&mailbox.lock);
    struct letter *letters = mailbox.letters;
    const size_t count = mailbox.count;
    mailbox.letters = NULL;
    mailbox.count = 0;
    pthread_mutex_unlock(&mailbox.lock);
    for (size_t i = 0; i < count; i++)
        letters[i].callback(letters[i].context);
    free(letters);
}

void mailbox_open(void)
{
    if (mailbox.watch)
        return;
    mailbox.bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    mailbox.watch = loop_on_readable(mailbox.bell, deliver, NULL);
}

void mailbox_post(loop_callback *callback, void *context)
{
    pthread_mutex_lock(&mailbox.lock);
    mailbox.letters = memory_grow(mailbox.letters, mailbox.count, sizeof *mailbox.letters);
    mailbox.letters[mailbox.count++] = (struct letter){callback, context};
    pthread_mutex_unlock(&mailbox.lock);
    eventfd_write(mailbox.bell, 1);
}
