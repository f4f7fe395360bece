/* What a keeper tells the launcher. It writes short marked lines on stderr, because that stream
 * outlives the daemon and passes through both ssh and srun. Their own messages, and those of login
 * scripts, may be mixed in. Needs only libc. */
#pragma once

#include "common/finding.h"
#include "common/list.h"
#include "protocol/handshake.h"

/* On stdout, once: what follows is ours, and whatever came before is a login script's. */
#define KEEPER_REPORT_STDOUT_MARK "\n#minirun-link\n"

/* Under Slurm, followed by the node's name: whose lines these are. */
#define KEEPER_REPORT_SLURM_NODE "#minirun-node "

/* Followed by the address that ssh came from. */
#define KEEPER_REPORT_SSH_CLIENT "#minirun-client "

/* A keeper without stderr connects to the launcher's TCP port and sends a `struct hello` with
 * this magic and its report token as the key, then the same lines. */
#define KEEPER_REPORT_MAGIC "minirep"

/* The keeper's exit status when the bootstrap is from another version. */
enum { KEEPER_REPORT_WRONG_VERSION = 123 };

/* The greeting's form is the same in every version. */
void keeper_report_greeting(struct buffer *out);
void keeper_report_findings(struct buffer *out, const struct finding *findings);
/* One line for --trace. */
void keeper_report_trace(struct buffer *out, const char *text, size_t length);

struct keeper_report_reader {
    struct buffer line;
    struct buffer record;
    char *version;            /* from the greeting; NULL until it comes */
    char *ssh_client;         /* NULL unless the keeper has named one */
    struct finding *findings; /* for the caller to take */
    struct list trace;        /* the same */
    struct buffer other_text; /* the last of everything else */
};

void keeper_report_read(struct keeper_report_reader *reader, const char *bytes, size_t length);
void keeper_report_clear(struct keeper_report_reader *reader);
