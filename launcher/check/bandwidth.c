/* A node is compared only with those whose links use the same transport. One measurement can be
 * spoilt by a busy moment, so a link that seems slow is measured again, and its best result counts.
 */
#include "launcher/check/bandwidth.h"

#include "common/memory.h"

#include <stdlib.h>

#define SLOW_SHARE 0.1
#define CONFIRMATION_TIME 1.5

static bool is_measured(const struct node_check *check)
{
    return !check->node->failure && !check->node->starter->is_local &&
           check->probe.bytes_per_second[TO_NODE] > 0;
}

static int by_value(const void *one, const void *other)
{
    return (*(const double *)one > *(const double *)other) -
           (*(const double *)one < *(const double *)other);
}

struct usual {
    double bytes_per_second[TRANSPORT_COUNT][DIRECTION_COUNT];
};

/* The medians. Of two in the middle, each is the faster. */
static struct usual find_usual(const struct node_check *checks, uint32_t count)
{
    struct usual usual = {0};
    double *values = memory_new(count, sizeof *values);
    for (enum transport transport = 0; transport < TRANSPORT_COUNT; transport++) {
        for (enum direction direction = 0; direction < DIRECTION_COUNT; direction++) {
            size_t found = 0;
            for (uint32_t i = 0; i < count; i++)
                if (is_measured(&checks[i]) && checks[i].node->transport == transport)
                    values[found++] = checks[i].probe.bytes_per_second[direction];
            qsort(values, found, sizeof *values, by_value);
            usual.bytes_per_second[transport][direction] = found ? values[found / 2] : 0;
        }
    }
    free(values);
    return usual;
}

static bool is_slow_in(const struct node_check *check, const struct usual *usual,
                       enum direction direction)
{
    return is_measured(check) &&
           check->probe.bytes_per_second[direction] <
               usual->bytes_per_second[check->node->transport][direction] * SLOW_SHARE;
}

static bool is_slow(const struct node_check *check, const struct usual *usual)
{
    return is_slow_in(check, usual, FROM_NODE) || is_slow_in(check, usual, TO_NODE);
}

/* Time alone would not do: one stall, or Ctrl-Z, can use it all up in the first measurement. */
static bool is_confirmed(const struct link_probe *probe)
{
    return probe->is_repeated && probe->transfer_seconds >= CONFIRMATION_TIME;
}

bool bandwidth_confirm(struct node_check *checks, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (is_measured(&checks[i]) && checks[i].probe.state != LINK_PROBE_DONE)
            return false;
    const struct usual usual = find_usual(checks, count);
    for (uint32_t i = 0; i < count; i++) {
        if (is_slow(&checks[i], &usual) && !is_confirmed(&checks[i].probe)) {
            link_probe_repeat(&checks[i].probe);
            return false;
        }
    }
    return true;
}

void bandwidth_warn(struct node_check *checks, uint32_t count)
{
    const struct usual usual = find_usual(checks, count);
    for (struct node_check *check = checks; check < checks + count; check++) {
        if (!is_slow(check, &usual))
            continue;
        const enum direction direction = is_slow_in(check, &usual, FROM_NODE) ? FROM_NODE : TO_NODE;
        struct finding *warning = finding_create(STAGE_CHECK, FINDING_SLOW_NODE, "",
                                                 "has under a tenth of the other nodes' bandwidth");
        finding_detail(warning, DETAIL_THERE, "%.2f MB/s %s the launch host",
                       check->probe.bytes_per_second[direction] / 1e6,
                       direction == FROM_NODE ? "to" : "from");
        finding_detail(warning, DETAIL_ELSEWHERE, "%.0f MB/s",
                       usual.bytes_per_second[check->node->transport][direction] / 1e6);
        finding_detail(warning, DETAIL_TRY, "look at its cable, its port's speed and its load");
        node_check_note(check, finding_as_warning(warning));
    }
}
