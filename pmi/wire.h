/* The PMI wire protocols, which MPICH and its relatives speak on the socket named by PMI_FD.
 * This engine takes bytes and calls back, so it needs no socket.
 *
 * A client opens with a PMI-1 `init` line that names the version it will speak from then on. It
 * then sends one request at a time, and waits for each reply. */
#pragma once

#include "pmi/store.h"

enum { WIRE_LONGEST_REQUEST = 128 * 1024 };

struct wire_client {
    const struct pmi_callbacks *callbacks;
    void *handle; /* the daemon's, for this rank */
    const struct world *world;
    struct store *store;
    uint32_t rank;
    const struct wire_version *version; /* start with &wire_version_1 */

    bool awaits_reply;
    bool has_aborted; /* whatever it says after that is ignored */
    struct buffer input;
    struct list request; /* the latest, as key=value items */
    struct world spawn;  /* PMI-1 sends a spawn as one request for each app */
};

/* Fails if the client breaks the protocol. */
int wire_receive(struct wire_client *client, const char *bytes, size_t length, struct error *error);
void wire_clear(struct wire_client *client);

/* The rest is for the two versions' files. */
struct wire_command {
    const char *name;
    void (*handle)(struct wire_client *client);
};

struct wire_version {
    const char *name;
    /* Fills in client->request. Returns the bytes used, 0 if more are needed, or -1. */
    long (*parse)(struct wire_client *client, const char *bytes, size_t length);
    const struct wire_command *commands; /* ends with a NULL name */
};

extern const struct wire_version wire_version_1;
extern const struct wire_version wire_version_2;

/* A field of the current request; empty if it is absent. */
const char *wire_field(const struct wire_client *client, const char *key);
void wire_send(struct wire_client *client, struct buffer *reply);
/* Asks the name service. `port` is only for WIREUP_PUBLISH. */
void wire_ask_names(struct wire_client *client, enum wireup_kind kind, const char *service,
                    const char *port, wireup_answered *answered);
/* Asks for the world in client->spawn, and clears that. */
void wire_ask_spawn(struct wire_client *client, wireup_answered *answered);
