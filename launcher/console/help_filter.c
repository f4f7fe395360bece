/* Open MPI writes a text with one call, so it comes in one piece. One that does not is let through.
 */
#include "launcher/console/help_filter.h"

#include <stdlib.h>

#include "common/memory.h"
#include "common/text.h"
#include "diagnose/help_text.h"

enum { MOST_TEXTS = 256 };

/* Takes over the gist. */
static bool is_repeat(struct help_filter *filter, char *gist, struct rank_id id)
{
    size_t at = 0;
    while (at < filter->count && !text_equal(filter->shown[at].gist, gist))
        at++;
    if (at == filter->count && at < MOST_TEXTS) {
        filter->shown = memory_grow(filter->shown, filter->count, sizeof *filter->shown);
        filter->shown[filter->count++] = (struct shown_help){gist, id};
        return false;
    }
    free(gist);
    return at < filter->count &&
           (filter->shown[at].by.world != id.world || filter->shown[at].by.rank != id.rank);
}

bool help_filter_apply(struct help_filter *filter, const struct message_output *output,
                       const char *host, struct buffer *kept)
{
    const char *const end = output->bytes.at + output->bytes.left;
    const char *copied = output->bytes.at;
    for (const char *at = copied; at < end;) {
        const struct help_text help = help_text_find(at, (size_t)(end - at));
        if (!help.start)
            break;
        at = help.start + help.length;
        if (is_repeat(filter, help_text_gist(help, host), output->id)) {
            buffer_add(kept, copied, (size_t)(help.start - copied));
            copied = at;
            filter->left_out++;
        }
    }
    if (copied == output->bytes.at)
        return false;
    buffer_add(kept, copied, (size_t)(end - copied));
    return true;
}
