/* The plan's hosts: one record for each machine, by whatever name it is mentioned. */
#pragma once

#include "launcher/plan/plan.h"

enum { NO_HOST = MOST_HOSTS, SSH_PORT = 22 };

void hosts_init(struct plan *plan);
/* The host's number, or NO_HOST. */
uint32_t hosts_find(const struct plan *plan, const char *name);
/* Finds or adds the entry's host, and notes its login, port and limit. */
int hosts_register(struct plan *plan, const struct host_entry *entry, uint32_t *number,
                   struct error *error);
/* Declares the hosts so far to be an allocation, to which no other can be added. */
void hosts_seal(struct plan *plan, enum batch_system batch, const struct pool *allocation,
                const struct list *environment);
void hosts_clear(struct plan *plan);
