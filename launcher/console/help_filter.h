/* Lets each of Open MPI's help texts through for one rank only, as its own launcher does. */
#pragma once

#include "protocol/message.h"

/* Starts zeroed. */
struct help_filter {
    struct shown_help {
        char *gist;
        struct rank_id by;
    } * shown;
    size_t count;
    size_t left_out;
};

/* Returns whether the piece has a text that another rank has shown. If so, `kept` gets the rest. */
bool help_filter_apply(struct help_filter *filter, const struct message_output *output,
                       const char *host, struct buffer *kept);
