/* Allocation that cannot fail: running out of memory ends the program. */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Returns `count` zeroed items. Never NULL, even for none. */
void *memory_new(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));

/* Keeps freed memory for the next use, by any thread. By default the large buffers of bulk output
 * go back to the kernel each time, and faulting them in again costs more than copying into them. */
void memory_keep_large_buffers(void);

/* Makes room for one more, zeroed, item in an array of `count` that only this function grew. */
void *memory_grow(void *array, size_t count, size_t size) __attribute__((returns_nonnull));
/* Takes item `at` out of an array of `count`, and keeps the order of the others. */
void memory_remove(void *array, size_t count, size_t at, size_t size);
