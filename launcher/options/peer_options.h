/* The options of other launchers that minirun does not act on. */
#pragma once

enum peer_treatment {
    PEER_NO_EFFECT, /* minirun behaves that way already */
    PEER_IGNORED,   /* the job is the same without it, so it runs, with a warning */
    PEER_REFUSED,
};

struct peer_option {
    const char *names; /* separated by spaces */
    enum peer_treatment treatment;
    const char *reason; /* and what to use; NULL for PEER_NO_EFFECT */
    const char *value;  /* what to call the value that is to be skipped; NULL for none */
};

/* `name` is without its dashes. NULL if there is none. */
const struct peer_option *peer_options_find(const char *name);
