/* Telling which names mean the same machine. Case never matters. The launch host has several
 * names, and a host in an allocation may be named with or without its domain. */
#include "launcher/plan/hosts.h"

#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"

#include <pwd.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

/* The name under which the launch host is indexed, whatever the user calls it. */
#define LOCAL_KEY "localhost"

struct name {
    uint32_t host;
    char text[LONGEST_HOST_NAME + 1];
};

static int by_text(const void *one, const void *other)
{
    return strcasecmp(((const struct name *)one)->text, ((const struct name *)other)->text);
}

static struct name make_name(const char *text, size_t length, uint32_t host)
{
    struct name name = {.host = host};
    memcpy(name.text, text, length < LONGEST_HOST_NAME ? length : LONGEST_HOST_NAME);
    return name;
}

static uint32_t look_up(const struct plan *plan, const char *text, size_t length)
{
    const struct name key = make_name(text, length, NO_HOST);
    struct name *const *found = tfind(&key, &plan->names, by_text);
    return found ? (*found)->host : NO_HOST;
}

/* The first host to claim a name keeps it. */
static void add_name(struct plan *plan, const char *text, size_t length, uint32_t host)
{
    struct name *name = memory_new(1, sizeof *name);
    *name = make_name(text, length, host);
    struct name *const *stored = tsearch(name, &plan->names, by_text);
    if (!stored || *stored != name)
        free(name);
}

/* The length of a name without its domain. An address has none. */
static size_t short_length(const char *name)
{
    const bool is_address = strchr(name, ':') || !name[strspn(name, "0123456789.")];
    return is_address ? strlen(name) : strcspn(name, ".");
}

/* Are they equal, or is one the other without its domain? */
static bool names_agree(const char *one, const char *other)
{
    const size_t length = short_length(one);
    return strcasecmp(one, other) == 0 ||
           (length == short_length(other) && strncasecmp(one, other, length) == 0 &&
            (!one[length] || !other[length]));
}

static bool names_launch_host(const struct plan *plan, const char *name)
{
    static const char *const names[] = {LOCAL_KEY, "localhost.localdomain", "127.0.0.1", "::1",
                                        NULL};
    return text_index(names, name) >= 0 || names_agree(name, plan->launch_host);
}

/* Another user's account is reached by ssh, even on this machine. */
static bool is_own_login(const char *login)
{
    const struct passwd *user = login ? getpwuid(geteuid()) : NULL;
    return !login || (user && text_equal(user->pw_name, login));
}

/* Another port of localhost leads into a container or a tunnel. */
static bool leads_elsewhere(const struct plan *plan, const struct host_entry *entry)
{
    return entry->port && entry->port != SSH_PORT && !names_agree(entry->name, plan->launch_host);
}

uint32_t hosts_find(const struct plan *plan, const char *name)
{
    uint32_t host = look_up(plan, name, strlen(name));
    if (host == NO_HOST && names_launch_host(plan, name))
        host = look_up(plan, LOCAL_KEY, strlen(LOCAL_KEY));
    if (host == NO_HOST && plan->batch != BATCH_NONE) {
        host = look_up(plan, name, short_length(name));
        if (host != NO_HOST && !names_agree(name, plan->hosts[host].name))
            host = NO_HOST;
    }
    return host;
}

static int add_host(struct plan *plan, const char *name, uint32_t *number, struct error *error)
{
    if (plan->batch != BATCH_NONE)
        return error_set(error, "host %s is not in this %s job's allocation", name,
                         allocation_system_name(plan->batch));
    if (plan->host_count == MOST_HOSTS)
        return error_set(error, "more than %d hosts", MOST_HOSTS);
    plan->hosts = memory_grow(plan->hosts, plan->host_count, sizeof *plan->hosts);
    *number = plan->host_count++;
    struct host *host = &plan->hosts[*number];
    *host = (struct host){.name = text_copy(name), .is_local = names_launch_host(plan, name)};
    add_name(plan, name, strlen(name), *number);
    if (host->is_local)
        add_name(plan, LOCAL_KEY, strlen(LOCAL_KEY), *number);
    return 0;
}

int hosts_register(struct plan *plan, const struct host_entry *entry, uint32_t *number,
                   struct error *error)
{
    *number = hosts_find(plan, entry->name);
    if (*number == NO_HOST && add_host(plan, entry->name, number, error) < 0)
        return -1;
    struct host *host = &plan->hosts[*number];
    if (entry->login && host->login && !text_equal(entry->login, host->login))
        return error_set(error, "host %s has two logins, %s and %s", host->name, host->login,
                         entry->login);
    if (entry->login)
        text_replace(&host->login, text_copy(entry->login));
    if (entry->port && host->port && entry->port != host->port)
        return error_set(error,
                         "host %s has two ports, %u and %u; give each a name in ~/.ssh/config",
                         host->name, host->port, entry->port);
    if (entry->port)
        host->port = entry->port;
    host->is_local = host->is_local && is_own_login(entry->login) && !leads_elsewhere(plan, entry);
    if (host->limit < MOST_RANKS)
        host->limit += entry->limit;
    return 0;
}

/* A batch system may know the launch host by a name that is nothing like its own. */
static uint32_t find_own_node(const struct plan *plan, const struct pool *allocation,
                              const struct list *environment)
{
    const char *name = environment_get(environment, "SLURMD_NODENAME");
    if (plan->batch == BATCH_SLURM && name)
        return hosts_find(plan, name);
    if (plan->batch == BATCH_PBS && text_equal(environment_get(environment, "PBS_NODENUM"), "0"))
        return allocation->entries[0].host;
    return NO_HOST;
}

void hosts_seal(struct plan *plan, enum batch_system batch, const struct pool *allocation,
                const struct list *environment)
{
    plan->batch = batch;
    for (size_t i = 0; i < allocation->count; i++) {
        const uint32_t number = allocation->entries[i].host;
        struct host *host = &plan->hosts[number];
        if (!host->allocated_name) {
            host->allocated_name = text_copy(host->name);
            host->allocated_at = (uint32_t)i;
            add_name(plan, host->name, short_length(host->name), number);
        }
    }
    const uint32_t own = find_own_node(plan, allocation, environment);
    if (own != NO_HOST)
        add_name(plan, LOCAL_KEY, strlen(LOCAL_KEY), own);
}

void hosts_init(struct plan *plan)
{
    char *name = plan->launch_host;
    if (gethostname(name, LONGEST_HOST_NAME) < 0 || !host_list_is_name(name))
        memcpy(name, LOCAL_KEY, sizeof LOCAL_KEY);
}

void hosts_clear(struct plan *plan)
{
    for (uint32_t i = 0; i < plan->host_count; i++) {
        free(plan->hosts[i].name);
        free(plan->hosts[i].login);
        free(plan->hosts[i].allocated_name);
        free(plan->hosts[i].topology.cpus);
    }
    free(plan->hosts);
    tdestroy(plan->names, free);
}
