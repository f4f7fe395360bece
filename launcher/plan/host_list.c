/* One parser for every way to list hosts. A line is
 *
 *     [LOGIN@]NAMES[:COUNT[:INTERFACE]] [COUNT [QUEUE@HOST PROCESSORS]] [KEY=VALUE]...
 *
 * which covers Open MPI, Hydra, Intel MPI, mpd, PBS and Grid Engine. */
#include "launcher/plan/host_list.h"

#include "common/memory.h"
#include "common/text.h"
#include "launcher/text/host_range.h"
#include "launcher/text/text_file.h"
#include "protocol/world.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

static bool is_ipv6_address(const char *text)
{
    char *address = text_copy_part(text, strcspn(text, "%"));
    const bool valid = inet_pton(AF_INET6, address, &(struct in6_addr){0}) == 1;
    free(address);
    return valid;
}

/* ssh would take a leading dash for an option, and may pass the rest to a shell. */
static bool is_plain(const char *text, const char *punctuation)
{
    for (const char *at = text; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr(punctuation, *at))
            return false;
    return *text && *text != '-' && strlen(text) <= LONGEST_HOST_NAME;
}

/* A bare number is refused: it is more likely a misplaced count. */
bool host_list_is_name(const char *text)
{
    return is_plain(text, is_ipv6_address(text) ? "._-:%" : "._-") && text[strspn(text, DIGITS)];
}

static int refuse_word(const char *word, const char *what, struct error *error)
{
    struct buffer shown = {0};
    text_encode(&shown, word, strnlen(word, 80));
    error_set(error, "'%s' is not %s", buffer_text(&shown), what);
    buffer_clear(&shown);
    return -1;
}

int host_list_add(struct host_list *list, const struct host_entry *entry, struct error *error)
{
    if (!host_list_is_name(entry->name))
        return refuse_word(entry->name, "a host name", error);
    if (entry->login && !is_plain(entry->login, "._-+@"))
        return refuse_word(entry->login, "a login name", error);
    if (list->count == MOST_RANKS)
        return error_set(error, "more than %d entries in a list of hosts", MOST_RANKS);
    list->entries = memory_grow(list->entries, list->count, sizeof *list->entries);
    struct host_entry *copy = &list->entries[list->count++];
    *copy = *entry;
    copy->name = text_copy(entry->name);
    copy->login = entry->login ? text_copy(entry->login) : NULL;
    return 0;
}

static void warn_unused(struct host_list *list, const char *text)
{
    if (!list->warning)
        list->warning =
            finding_as_warning(finding_create(STAGE_PLAN, FINDING_UNUSED_HOST_SETTING, text,
                                              "'%s' in the list of hosts is not used", text));
}

static int read_count(const char *text, uint32_t *count, struct error *error)
{
    if (!text_to_number(text, MOST_RANKS, count))
        return refuse_word(text, "a number of slots from 0 to 1048576", error);
    return 0;
}

static int set_slots(struct host_entry *entry, const char *text, struct error *error)
{
    uint32_t slots = 0;
    if (read_count(text, &slots, error) < 0)
        return -1;
    if (entry->counted && slots != entry->slots)
        return error_set(error, "two counts for one host: %u and %u", entry->slots, slots);
    entry->counted = true;
    entry->slots = slots;
    return 0;
}

static int set_port(struct host_entry *entry, const char *text, struct error *error)
{
    uint32_t port = 0;
    if (!text_to_number(text, UINT16_MAX, &port) || port == 0)
        return refuse_word(text, "a port from 1 to 65535", error);
    if (entry->port && port != entry->port)
        return error_set(error, "two ports for one host: %u and %u", entry->port, port);
    entry->port = port;
    return 0;
}

static int read_setting(struct host_list *list, struct host_entry *entry, char *field,
                        struct error *error)
{
    static const char *const counts[] = {"slots", "slot", "cpu", "cpus", "count", "np", NULL};
    static const char *const limits[] = {"max_slots", "max-slots", "slots_max", "slots-max", NULL};
    static const char *const logins[] = {"user",      "username",     "user_name",
                                         "user-name", "ansible_user", NULL};
    static const char *const ports[] = {"port", "ansible_port", NULL};
    static const char *const unused[] = {"ifhn", "binding", NULL};
    char *value = field;
    const char *key = strsep(&value, "=");
    if (!value)
        return refuse_word(field, "a count or a KEY=VALUE; write one host on each line", error);
    if (text_index(counts, key) >= 0)
        return set_slots(entry, value, error);
    if (text_index(ports, key) >= 0)
        return set_port(entry, value, error);
    if (text_index(limits, key) >= 0) {
        if (read_count(value, &entry->limit, error) < 0)
            return -1;
        return entry->limit == 0 ? set_slots(entry, value, error) : 0;
    }
    if (text_index(logins, key) >= 0) {
        if (entry->login && !text_equal(entry->login, value))
            return error_set(error, "two logins for one host");
        entry->login = value;
    } else if (text_index(unused, key) >= 0) {
        warn_unused(list, key);
    } else {
        return refuse_word(key, "a known keyword: slots, max_slots, user or port", error);
    }
    return 0;
}

/* Reads what follows the name on a line. The entry borrows from the fields. */
static int read_settings(struct host_list *list, struct host_entry *entry,
                         const struct list *fields, struct error *error)
{
    size_t at = 1;
    if (at < fields->count && !fields->items[at][strspn(fields->items[at], DIGITS)]) {
        if (set_slots(entry, fields->items[at++], error) < 0)
            return -1;
        if (at < fields->count && strchr(fields->items[at], '@') && !strchr(fields->items[at], '='))
            return 0; /* Grid Engine's queue and processors */
    }
    for (; at < fields->count; at++)
        if (read_setting(list, entry, fields->items[at], error) < 0)
            return -1;
    if (entry->limit && !entry->counted) {
        entry->counted = true;
        entry->slots = entry->limit;
    }
    if (entry->limit && entry->slots > entry->limit)
        return error_set(error, "%u slots exceed max_slots=%u", entry->slots, entry->limit);
    return 0;
}

/* The colons in brackets belong to a range. */
static char *end_of_name(char *item)
{
    for (bool inside = false; *item && (inside || *item != ':'); item++)
        inside = *item == '[' || (inside && *item != ']');
    return item;
}

static bool starts_with_bracketed_address(const char *item)
{
    if (*item != '[' || !strchr(item, ']'))
        return false;
    char *inside = text_copy_part(item + 1, strcspn(item + 1, "]"));
    const bool is_address = is_ipv6_address(inside);
    free(inside);
    return is_address;
}

/* Cuts the item into the entry's parts, in place. Its name may still be a range. */
static int split_item(struct host_list *list, char *item, struct host_entry *entry,
                      struct error *error)
{
    char *at_sign = strrchr(item, '@');
    if (at_sign) {
        *at_sign = '\0';
        entry->login = item;
        item = at_sign + 1;
    }
    entry->name = item;
    if (is_ipv6_address(item))
        return 0;
    char *rest = end_of_name(item);
    if (starts_with_bracketed_address(item)) {
        char *bracket = strchr(item, ']');
        *bracket = '\0';
        entry->name = item + 1;
        rest = bracket + 1;
        if (*rest && *rest != ':')
            return refuse_word(rest, "a colon and a count", error);
    }
    strsep(&rest, ":");
    const char *count = strsep(&rest, ":");
    if (rest && (!*rest || strchr(rest, ':')))
        return error_set(error, "too many colons; an IPv6 address with a count needs brackets");
    if (rest)
        warn_unused(list, rest);
    return count ? set_slots(entry, count, error) : 0;
}

static int add_item(struct host_list *list, char *item, const struct list *line,
                    struct error *error)
{
    struct host_entry entry = {.slots = 1};
    struct list fields = {0};
    struct list names = {0};
    list_extend(&fields, line->items);
    int result = -1;
    if (split_item(list, item, &entry, error) < 0 ||
        read_settings(list, &entry, &fields, error) < 0 ||
        host_range_expand(entry.name, &names, error) < 0)
        goto out;
    result = names.count ? 0 : error_set(error, "a host name is missing");
    for (size_t i = 0; i < names.count && result == 0; i++) {
        entry.name = names.items[i];
        result = host_list_add(list, &entry, error);
    }
out:
    list_clear(&fields);
    list_clear(&names);
    return result;
}

/* Adds each item of a comma-separated list, with the settings on the rest of its line. */
static int add_items(struct host_list *list, const char *text, const struct list *line,
                     struct error *error)
{
    int result = 0;
    while (result == 0 && *(text += strspn(text, "," WHITE_SPACE))) {
        const size_t length = host_range_item_length(text);
        char *item = text_copy_part(text, length);
        result = add_item(list, text_trim(item), line, error);
        free(item);
        text += length;
    }
    return result;
}

int host_list_parse(struct host_list *list, const char *text, struct error *error)
{
    const size_t before = list->count;
    if (add_items(list, text, &(struct list){0}, error) < 0)
        return -1;
    return list->count > before ? 0 : error_set(error, "the list of hosts is empty");
}

static int read_line(void *list, char *line, struct error *error)
{
    struct list fields = text_file_fields(line);
    const int result = fields.count ? add_items(list, fields.items[0], &fields, error) : 0;
    list_clear(&fields);
    return result;
}

int host_list_read_file(struct host_list *list, const char *path, struct error *error)
{
    const size_t before = list->count;
    if (text_file_read(path, read_line, list, error) < 0)
        return -1;
    return list->count > before ? 0 : error_set(error, "%s names no host", path);
}

void host_list_clear(struct host_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->entries[i].name);
        free(list->entries[i].login);
    }
    free(list->entries);
    finding_destroy(list->warning);
    *list = (struct host_list){0};
}
