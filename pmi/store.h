/* One node's copy of a world's PMI key-value space. A put is visible on its own node at once,
 * and everywhere after the next barrier, which carries the new pairs. Gets never leave the node. */
#pragma once

#include "pmi/callbacks.h"

struct store;

struct store *store_create(const struct world *world, uint32_t local_ranks,
                           const struct pmi_callbacks *callbacks);
void store_destroy(struct store *store);

/* Fails when the node's ranks have put more than the limit since the last barrier. */
int store_put(struct store *store, const char *key, const char *value);
/* For this node only. */
void store_put_here(struct store *store, const char *key, const char *value);
const char *store_get(const struct store *store, const char *key);

typedef void store_callback(void *client);
/* Calls back when every rank of the world has entered. */
void store_enter_barrier(struct store *store, store_callback *released, void *client);
/* Lists the rank under PMI_dead_processes. `client` is NULL unless it ran here; no barrier then
 * waits for it. */
void store_note_death(struct store *store, uint32_t rank, const void *client);
/* Calls back once, at the next store_put_here. */
void store_await_put(struct store *store, store_callback *changed, void *client);
