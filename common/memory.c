/* Allocation that cannot fail. */
#include "common/memory.h"

#include "common/error.h"

#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *checked(void *memory)
{
    if (!memory) {
        fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
        quick_exit(STATUS_OWN_FAILURE);
    }
    return memory;
}

void *memory_new(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *memory_resize(void *memory, size_t count, size_t size)
{
    return checked(reallocarray(memory, count ? count : 1, size));
}

void memory_keep_large_buffers(void)
{
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 4 * 1024 * 1024);
    mallopt(M_TRIM_THRESHOLD, 8 * 1024 * 1024);
}

void *memory_grow(void *array, size_t count, size_t size)
{
    /* The capacity is implied: it doubles whenever the count reaches a power of two. */
    if (!array || (count & (count - 1)) == 0)
        array = memory_resize(array, 2 * count, size);
    memset((char *)array + count * size, 0, size);
    return array;
}

void memory_remove(void *array, size_t count, size_t at, size_t size)
{
    char *item = (char *)array + at * size;
    memmove(item, item + size, (count - at - 1) * size);
}
