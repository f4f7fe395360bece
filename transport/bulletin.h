/* What a keeper tells the launcher. It speaks in short marked lines on stderr, because that
 * stream survives the daemon and passes through ssh and srun alike, mixed with their own words
 * and those of login scripts. Needs only libc. */
#ifndef TRANSPORT_BULLETIN_H
#define TRANSPORT_BULLETIN_H

#include "common/finding.h"
#include "transport/handshake.h"

/* On stdout, once: what follows is ours, and whatever came before is a login script's. */
#define BULLETIN_STDOUT_MARK "\n#minirun-link\n"

/* Under Slurm, followed by the node's name: whose lines these are. */
#define BULLETIN_SLURM_NODE "#minirun-node "

/* A keeper without stderr connects to the launcher's TCP port and sends a `struct hello` with
 * this magic and its report token as the key, then the same lines. */
#define BULLETIN_MAGIC "minirep"

/* The keeper's exit status when its orders are of another version. */
enum { BULLETIN_WRONG_VERSION = 123 };

/* The greeting's form is the same in every version. */
void bulletin_greeting(struct buffer *out);
void bulletin_findings(struct buffer *out, const struct finding *findings);

struct bulletin_reader {
    struct buffer line;
    struct buffer record;
    char *version;            /* from the greeting; NULL until it comes */
    struct finding *findings; /* for the caller to take */
    struct buffer other_text; /* the last of everything else */
};

void bulletin_read(struct bulletin_reader *reader, const char *bytes, size_t length);
void bulletin_clear(struct bulletin_reader *reader);

#endif
