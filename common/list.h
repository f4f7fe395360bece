/* A list of strings that owns them. A zeroed struct is an empty list. A NULL follows the last
 * item, so a list serves as argv or envp. */
#pragma once

#include "common/error.h"

#include <stdbool.h>
#include <stddef.h>

struct list {
    char **items;
    size_t count;
};

void list_add(struct list *list, const char *text);
/* Adds an allocated string without copying it. */
void list_adopt(struct list *list, char *text);
void list_format(struct list *list, const char *format, ...) PRINTF_LIKE(2);
void list_add_unique(struct list *list, const char *text);
/* Adds every item of a NULL-terminated array, which may itself be NULL. */
void list_extend(struct list *list, char *const *items);
/* Adds the non-empty pieces of `text` that lie between any of the `separators`. */
void list_split(struct list *list, const char *text, const char *separators);

bool list_contains(const struct list *list, const char *text);
char *list_join(const struct list *list, const char *separator) __attribute__((returns_nonnull));
/* A sorted copy without repeats, with n2 before n10. */
struct list list_sorted(char *const *items);
void list_remove(struct list *list, size_t index);
void list_clear(struct list *list);
