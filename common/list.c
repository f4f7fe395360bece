/* A list of strings. */
#include "common/list.h"

#include "common/memory.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

void list_adopt(struct list *list, char *text)
{
    list->items = memory_grow(list->items, list->count + 1, sizeof(char *));
    list->items[list->count++] = text;
}

void list_add(struct list *list, const char *text)
{
    list_adopt(list, text_copy(text));
}

void list_format(struct list *list, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    list_adopt(list, buffer_take(&text));
}

void list_add_unique(struct list *list, const char *text)
{
    if (!list_contains(list, text))
        list_add(list, text);
}

void list_extend(struct list *list, char *const *items)
{
    for (; items && *items; items++)
        list_add(list, *items);
}

void list_split(struct list *list, const char *text, const char *separators)
{
    while (text && *(text += strspn(text, separators))) {
        const size_t length = strcspn(text, separators);
        list_adopt(list, text_copy_part(text, length));
        text += length;
    }
}

bool list_contains(const struct list *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (text_equal(list->items[i], text))
            return true;
    return false;
}

char *list_join(const struct list *list, const char *separator)
{
    struct buffer text = {0};
    for (size_t i = 0; i < list->count; i++)
        buffer_format(&text, "%s%s", i ? separator : "", list->items[i]);
    return buffer_take(&text);
}

static int by_version(const void *one, const void *other)
{
    return strverscmp(*(char *const *)one, *(char *const *)other);
}

struct list list_sorted(char *const *items)
{
    struct list all = {0};
    struct list distinct = {0};
    list_extend(&all, items);
    if (all.count)
        qsort(all.items, all.count, sizeof(char *), by_version);
    for (size_t i = 0; i < all.count; i++)
        if (i == 0 || !text_equal(all.items[i], all.items[i - 1]))
            list_add(&distinct, all.items[i]);
    list_clear(&all);
    return distinct;
}

void list_remove(struct list *list, size_t index)
{
    free(list->items[index]);
    memmove(&list->items[index], &list->items[index + 1], (list->count-- - index) * sizeof(char *));
}

void list_clear(struct list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct list){0};
}
