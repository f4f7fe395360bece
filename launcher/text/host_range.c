/* Expanding and folding ranges of host names and numbers. */
#include "launcher/text/host_range.h"

#include "common/memory.h"
#include "common/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DIGITS = 9, LARGEST_NUMBER = 999999999 };

size_t host_range_item_length(const char *text)
{
    size_t length = 0;
    for (bool inside = false; text[length] && (inside || text[length] != ','); length++)
        inside = text[length] == '[' || (inside && text[length] != ']');
    return length;
}

bool host_range_read_span(const char *text, uint32_t *first, uint32_t *last)
{
    const char *dash = strchr(text, '-');
    char *start = text_copy_part(text, strcspn(text, "-"));
    const bool valid = text_to_number(start, LARGEST_NUMBER, first) &&
                       text_to_number(dash ? dash + 1 : start, LARGEST_NUMBER, last);
    free(start);
    return valid && *first <= *last;
}

struct span {
    uint32_t first;
    uint32_t last;
    uint32_t step;
    bool is_letters;
};

static bool read_letters(const char *first, const char *last, struct span *span)
{
    span->first = (unsigned char)*first;
    span->last = (unsigned char)*last;
    span->is_letters = strlen(first) == 1 && strlen(last) == 1 &&
                       ((islower(span->first) && islower(span->last)) ||
                        (isupper(span->first) && isupper(span->last)));
    return span->is_letters;
}

/* Ansible writes "01:04", "1:9:2" for every second number, and "a:c". */
static bool read_ansible_span(const char *text, struct span *span)
{
    char *copy = text_copy(text);
    char *step = copy;
    const char *first = strsep(&step, ":");
    const char *last = strsep(&step, ":");
    const bool valid =
        (read_letters(first, last, span) || (text_to_number(first, LARGEST_NUMBER, &span->first) &&
                                             text_to_number(last, LARGEST_NUMBER, &span->last))) &&
        (!step || text_to_number(step, LARGEST_NUMBER, &span->step));
    free(copy);
    return valid && span->step > 0 && span->first <= span->last;
}

/* Adds the numbers that "01-04,7" stands for. A span is as wide as its first number. */
static int expand_spans(char *spans, struct list *numbers, struct error *error)
{
    for (const char *text; (text = strsep(&spans, ","));) {
        struct span span = {.step = 1};
        const size_t width = strcspn(text, "-:");
        const bool valid = strchr(text, ':') ? read_ansible_span(text, &span)
                                             : host_range_read_span(text, &span.first, &span.last);
        if (width > MOST_DIGITS || !valid)
            return error_set(error, "'%.40s' is not a number or a rising range", text);
        if (numbers->count + (span.last - span.first) / span.step >= MOST_HOSTS)
            return error_set(error, "more than %d hosts", MOST_HOSTS);
        for (uint32_t number = span.first; number <= span.last; number += span.step) {
            if (span.is_letters)
                list_format(numbers, "%c", (int)number);
            else
                list_format(numbers, "%0*u", (int)width, number);
        }
    }
    return 0;
}

/* Replaces each stem by one for each ending. */
static int multiply(struct list *stems, const struct list *endings, size_t room,
                    struct error *error)
{
    if ((uint64_t)stems->count * endings->count > room)
        return error_set(error, "more than %d hosts", MOST_HOSTS);
    struct list longer = {0};
    for (size_t i = 0; i < stems->count; i++)
        for (size_t j = 0; j < endings->count; j++)
            list_format(&longer, "%s%s", stems->items[i], endings->items[j]);
    list_clear(stems);
    *stems = longer;
    if (longer.count && strlen(longer.items[longer.count - 1]) > LONGEST_HOST_NAME)
        return error_set(error, "a host name has at most %d characters", LONGEST_HOST_NAME);
    return 0;
}

/* Reads plain text or one pair of brackets at *at, and moves past it. */
static int read_part(const char **at, struct list *choices, struct error *error)
{
    const bool bracketed = **at == '[';
    const size_t bracket_length = bracketed ? 1 : 0;
    const char *start = *at + bracket_length;
    const size_t length = strcspn(start, "[]");
    if (bracketed != (start[length] == ']'))
        return error_set(error, "the brackets do not match");
    *at = start + length + bracket_length;
    char *part = text_copy_part(start, length);
    int result = 0;
    if (bracketed)
        result = expand_spans(part, choices, error);
    else
        list_add(choices, part);
    free(part);
    return result;
}

static int expand_item(const char *item, size_t room, struct list *names, struct error *error)
{
    struct list stems = {0};
    list_add(&stems, "");
    int result = 0;
    for (const char *at = item; *at && result == 0;) {
        struct list choices = {0};
        result = read_part(&at, &choices, error) < 0 ? -1 : multiply(&stems, &choices, room, error);
        list_clear(&choices);
    }
    if (result == 0)
        list_extend(names, stems.items);
    list_clear(&stems);
    return result < 0 ? error_prefix(error, "%.80s", item) : 0;
}

int host_range_expand(const char *text, struct list *names, struct error *error)
{
    const size_t most = names->count + MOST_HOSTS;
    int result = 0;
    while (result == 0 && *(text += strspn(text, ","))) {
        char *item = text_copy_part(text, host_range_item_length(text));
        result = expand_item(item, most - names->count, names, error);
        text += strlen(item);
        free(item);
    }
    return result;
}

/* A name, seen as the last number in it and what surrounds that. */
struct numbered {
    const char *name;
    int start;
    int width; /* 0 if it has no number that can be folded */
    uint32_t number;
};

static struct numbered find_number(const char *name)
{
    size_t end = strlen(name);
    while (end > 0 && !isdigit((unsigned char)name[end - 1]))
        end--;
    size_t start = end;
    while (start > 0 && isdigit((unsigned char)name[start - 1]))
        start--;
    if (start == end || end - start > MOST_DIGITS || strchr(name, ':'))
        return (struct numbered){.name = name, .start = (int)strlen(name)};
    return (struct numbered){name, (int)start, (int)(end - start),
                             (uint32_t)strtoul(name + start, NULL, 10)};
}

static const char *suffix(const struct numbered *item)
{
    return item->name + item->start + item->width;
}

/* 0 if the two can share a pair of brackets. */
static int compare_families(const struct numbered *one, const struct numbered *other)
{
    const int shorter = one->start < other->start ? one->start : other->start;
    int order = strncmp(one->name, other->name, (size_t)shorter);
    if (order == 0)
        order = one->start - other->start;
    if (order == 0)
        order = (one->width > 0) - (other->width > 0);
    return order ? order : strcmp(suffix(one), suffix(other));
}

static int compare_numbered(const void *first, const void *second)
{
    const struct numbered *one = first;
    const struct numbered *other = second;
    int order = compare_families(one, other);
    if (order == 0)
        order = one->width - other->width;
    return order ? order : (one->number > other->number) - (one->number < other->number);
}

/* Would a span that starts at `first` produce `next` right after `last`? */
static bool continues(const struct numbered *first, const struct numbered *last,
                      const struct numbered *next)
{
    return next->number == last->number + 1 &&
           (next->width == first->width || next->name[next->start] != '0');
}

static void add_spans(struct buffer *out, const struct numbered *items, size_t count)
{
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && continues(&items[first], &items[last], &items[last + 1]))
            last++;
        buffer_format(out, "%s%0*u", first ? "," : "", items[first].width, items[first].number);
        if (last > first)
            buffer_format(out, "-%0*u", items[last].width, items[last].number);
    }
}

/* Returns how many are left. */
static size_t sort_without_repeats(struct numbered *items, size_t count)
{
    qsort(items, count, sizeof *items, compare_numbered);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (kept == 0 || compare_numbered(&items[kept - 1], &items[i]) != 0)
            items[kept++] = items[i];
    return kept;
}

char *host_range_fold(const struct list *names)
{
    struct numbered *items = memory_new(names->count, sizeof *items);
    for (size_t i = 0; i < names->count; i++)
        items[i] = find_number(names->items[i]);
    const size_t count = sort_without_repeats(items, names->count);
    struct buffer out = {0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_families(&items[first], &items[end]) == 0)
            end++;
        buffer_separate(&out, ",");
        if (end - first == 1) {
            buffer_format(&out, "%s", items[first].name);
            continue;
        }
        buffer_format(&out, "%.*s[", items[first].start, items[first].name);
        add_spans(&out, &items[first], end - first);
        buffer_format(&out, "]%s", suffix(&items[first]));
    }
    free(items);
    return buffer_take(&out);
}

char *host_range_fold_numbers(const uint32_t *numbers, size_t count)
{
    struct numbered *items = memory_new(count, sizeof *items);
    for (size_t i = 0; i < count; i++) /* all of one family, and without padding */
        items[i] = (struct numbered){.name = "0", .width = 1, .number = numbers[i]};
    struct buffer out = {0};
    add_spans(&out, items, sort_without_repeats(items, count));
    free(items);
    return buffer_take(&out);
}
