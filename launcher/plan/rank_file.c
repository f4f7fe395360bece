/* A rank file has one line for each rank, in any order:
 *
 *     rank NUMBER=HOST [slot=[PACKAGE:]CORES,...]
 *
 * Only the syntax is checked here. Whether the hosts and cores exist is found out later. */
#include "launcher/plan/rank_file.h"

#include "common/memory.h"
#include "common/text.h"
#include "launcher/plan/host_list.h"
#include "launcher/text/host_range.h"
#include "launcher/text/text_file.h"
#include "protocol/world.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Reads "2", "2-3" or "*", after "PACKAGE:" or not. A package holds for later spans too. */
static bool read_span(char *text, struct core_span *span)
{
    if (strchr(text, ':') && !text_to_number(strsep(&text, ":"), EVERY_NUMBER - 1, &span->package))
        return false;
    span->first = 0;
    span->last = EVERY_NUMBER;
    return text_equal(text, "*") || host_range_read_span(text, &span->first, &span->last);
}

static int read_slots(struct pin *pin, const char *field, struct error *error)
{
    if (strncasecmp(field, "slot=", 5) != 0 && strncasecmp(field, "slots=", 6) != 0)
        return error_set(error, "expected slot=CORES, not '%.80s'", field);
    struct list items = {0};
    list_split(&items, strchr(field, '=') + 1, ",;");
    struct core_span span = {.package = EVERY_NUMBER};
    pin->spans = memory_new(items.count, sizeof *pin->spans);
    while (pin->span_count < items.count && read_span(items.items[pin->span_count], &span))
        pin->spans[pin->span_count++] = span;
    const bool valid = items.count > 0 && pin->span_count == items.count;
    list_clear(&items);
    return valid ? 0
                 : error_set(error, "'%.80s' is not like slot=1, slot=0,2 or slot=1:0-3", field);
}

static int read_fields(struct rank_file *file, const struct list *fields, struct error *error)
{
    if (fields->count < 2 || fields->count > 3 || strcasecmp(fields->items[0], "rank") != 0 ||
        !strchr(fields->items[1], '='))
        return error_set(error, "expected a line like 'rank 0=host slot=1'");
    char *host = fields->items[1];
    const char *number = strsep(&host, "=");
    uint32_t rank = 0;
    if (!text_to_number(number, MOST_RANKS - 1, &rank))
        return error_set(error, "'%.80s' is not a rank from 0 to %d", number, MOST_RANKS - 1);

    while (file->count <= rank)
        file->pins = memory_grow(file->pins, file->count++, sizeof *file->pins);
    struct pin *pin = &file->pins[rank];
    if (pin->host)
        return error_set(error, "rank %u has a line already", rank);
    pin->host = text_copy(host);
    pin->is_relative =
        strncasecmp(host, "+n", 2) == 0 && text_to_number(host + 2, MOST_HOSTS, &pin->position);
    if (!pin->is_relative && !host_list_is_name(host))
        return error_set(error, "'%.80s' is not a host name or +nNUMBER", host);
    return fields->count == 3 ? read_slots(pin, fields->items[2], error) : 0;
}

static int read_line(void *file, char *line, struct error *error)
{
    struct list fields = text_file_fields(line);
    const int result = fields.count ? read_fields(file, &fields, error) : 0;
    list_clear(&fields);
    return result;
}

int rank_file_read(struct rank_file *file, const char *path, struct error *error)
{
    if (text_file_read(path, read_line, file, error) < 0)
        return -1;
    for (uint32_t rank = 0; rank < file->count; rank++)
        if (!file->pins[rank].host)
            return error_set(error, "%s has no line for rank %u", path, rank);
    return file->count ? 0 : error_set(error, "%s names no rank", path);
}

void rank_file_clear(struct rank_file *file)
{
    for (uint32_t rank = 0; rank < file->count; rank++) {
        free(file->pins[rank].host);
        free(file->pins[rank].spans);
    }
    free(file->pins);
    *file = (struct rank_file){0};
}
