/* Numeric network addresses. No name is ever resolved: nodes often cannot resolve the launch
 * host's name, or resolve it to a loopback address. Needs only libc. */
#pragma once

#include "common/list.h"

#include <netinet/in.h>
#include <stdint.h>
#include <sys/socket.h>

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

int address_parse(const char *text, uint32_t port, union address *address);
socklen_t address_size(const union address *address);
/* `subnet` is such as 10.1.0.0/16, or a single address. */
bool address_is_in_subnet(const union address *address, const char *subnet);

/* Lists the addresses at which other machines may reach this one, the most promising first.
 * `wanted` is NULL, or a comma-separated list of interfaces and subnets such as 10.1.0.0/16.
 * Returns how many are good. The rest are last resorts, such as those about to expire. */
size_t address_list_own(const char *wanted, struct list *addresses);
/* Orders another host's list by how likely each is to work from here. `hint` may be NULL. */
void address_sort(struct list *addresses, size_t good, const char *hint);
/* Does an interface that is up have it? */
bool address_is_own(const char *text);
/* Our end of a TCP connection. Allocated, or NULL. */
char *address_of_socket(int fd);
/* The one that a connection to there would have. Sends nothing. */
char *address_towards(const char *text);

/* Starts to connect and returns a non-blocking socket, or -1 with errno set. */
int address_connect(const char *text, uint32_t port);
/* Listens on every address, at the first free port of a range (0: any), which it stores. */
int address_listen(uint32_t first_port, uint32_t last_port, uint32_t *port, struct error *error);
