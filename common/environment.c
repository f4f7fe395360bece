/* An environment as a list of NAME=VALUE strings. */
#include "common/environment.h"

#include "common/text.h"

#include <stdlib.h>
#include <string.h>

size_t environment_name_length(const char *entry)
{
    return strcspn(entry, "=");
}

/* The entry's position, or the count if it is absent. */
static size_t find(const struct list *environment, const char *name)
{
    const size_t length = environment_name_length(name);
    for (size_t i = 0; i < environment->count; i++) {
        const char *entry = environment->items[i];
        const bool may_be = length == 0 || *entry == *name; /* spares most of the calls */
        if (may_be && strncmp(entry, name, length) == 0 && entry[length] == '=')
            return i;
    }
    return environment->count;
}

const char *environment_get(const struct list *environment, const char *name)
{
    const size_t at = find(environment, name);
    return at < environment->count ? strchr(environment->items[at], '=') + 1 : NULL;
}

void environment_put(struct list *environment, const char *entry)
{
    const size_t at = find(environment, entry);
    if (at < environment->count)
        text_replace(&environment->items[at], text_copy(entry));
    else
        list_add(environment, entry);
}

void environment_set(struct list *environment, const char *name, const char *format, ...)
{
    struct buffer entry = {0};
    buffer_format(&entry, "%s=", name);
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&entry, format, arguments);
    va_end(arguments);
    environment_put(environment, buffer_text(&entry));
    buffer_clear(&entry);
}

void environment_unset(struct list *environment, const char *name)
{
    const size_t at = find(environment, name);
    if (at < environment->count)
        list_remove(environment, at);
}

void environment_overlay(struct list *environment, const struct list *changes)
{
    for (size_t i = 0; i < changes->count; i++)
        environment_put(environment, changes->items[i]);
}

void environment_prepend(struct list *environment, const char *name, const char *directory)
{
    const char *rest = environment_get(environment, name);
    if (rest && *rest)
        environment_set(environment, name, "%s:%s", directory, rest);
    else
        environment_set(environment, name, "%s", directory);
}

bool environment_matches(const char *entry, const char *patterns)
{
    return text_part_matches(entry, environment_name_length(entry), patterns);
}

void environment_remove_matching(struct list *environment, const char *patterns)
{
    for (size_t i = environment->count; i-- > 0;)
        if (environment_matches(environment->items[i], patterns))
            list_remove(environment, i);
}

static int by_falling_length(const void *one, const void *other)
{
    const size_t first = strlen(*(char *const *)one);
    const size_t second = strlen(*(char *const *)other);
    return (first < second) - (first > second);
}

char *environment_describe_size(const struct list *environment)
{
    struct list sorted = {0};
    list_extend(&sorted, environment->items);
    if (sorted.count)
        qsort(sorted.items, sorted.count, sizeof(char *), by_falling_length);
    size_t total = 0;
    for (size_t i = 0; i < sorted.count; i++)
        total += strlen(sorted.items[i]) + 1;
    struct buffer text = {0};
    buffer_format(&text, "%zu kB; the largest are", total / 1000);
    for (size_t i = 0; i < sorted.count && i < 3; i++)
        buffer_format(&text, "%s %.*s (%zu kB)", i ? "," : "",
                      (int)environment_name_length(sorted.items[i]), sorted.items[i],
                      strlen(sorted.items[i]) / 1000);
    list_clear(&sorted);
    return buffer_take(&text);
}
