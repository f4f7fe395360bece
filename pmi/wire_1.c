/* PMI-1. A request is a line of key=value words:
 *
 *   cmd=put kvsname=w key=k value=v
 *
 * Only a spawn is different: it has one field on each line, from `mcmd=spawn` to `endcmd`. */
#include "common/text.h"
#include "pmi/wire.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SPAWN_BEGIN "mcmd=spawn\n"
#define SPAWN_END "\nendcmd\n"

enum { MOST_SPAWNED_APPS = 1024 };

static void parse_line(struct list *fields, const char *line)
{
    while (*(line += strspn(line, " "))) {
        /* These two come last, and may hold spaces. */
        const bool is_rest = text_starts(line, "value=") || text_starts(line, "message=");
        const size_t length = is_rest ? strlen(line) : strcspn(line, " ");
        list_adopt(fields, text_copy_part(line, length));
        line += length;
    }
}

static long parse(struct wire_client *client, const char *bytes, size_t length)
{
    const bool is_spawn = text_starts(bytes, SPAWN_BEGIN);
    const char *terminator = is_spawn ? SPAWN_END : "\n";
    const char *end = memmem(bytes, length, terminator, strlen(terminator));
    if (!end)
        return 0;
    char *text = text_copy_part(bytes, (size_t)(end - bytes));
    list_clear(&client->request);
    if (is_spawn)
        list_split(&client->request, text + strlen("m"), "\n");
    else
        parse_line(&client->request, text);
    free(text);
    return end - bytes + (long)strlen(terminator);
}

static void reply(struct wire_client *client, const char *format, ...) PRINTF_LIKE(2);
static void reply(struct wire_client *client, const char *format, ...)
{
    struct buffer line = {0};
    buffer_format(&line, "cmd=");
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&line, format, arguments);
    va_end(arguments);
    buffer_format(&line, "\n");
    wire_send(client, &line);
}

static const char *outcome(bool success)
{
    return success ? "rc=0 msg=success" : "rc=-1 msg=failure";
}

static void handle_init(struct wire_client *client)
{
    client->callbacks->joined(client->handle);
    const bool wants_2 = text_equal(wire_field(client, "pmi_version"), "2");
    if (wants_2)
        client->version = &wire_version_2;
    /* Not 1.2: that would invite barriers of groups. */
    reply(client, "response_to_init %s rc=0",
          wants_2 ? "pmi_version=2 pmi_subversion=0" : "pmi_version=1 pmi_subversion=1");
}

static void handle_get_maxes(struct wire_client *client)
{
    reply(client, "maxes kvsname_max=256 keylen_max=64 vallen_max=1024");
}

static void handle_get_appnum(struct wire_client *client)
{
    reply(client, "appnum appnum=%u", world_app_of(client->world, client->rank));
}

static void handle_get_my_kvsname(struct wire_client *client)
{
    reply(client, "my_kvsname kvsname=%s", client->world->name);
}

static void handle_get_universe_size(struct wire_client *client)
{
    reply(client, "universe_size size=%u", client->world->universe_size);
}

static void handle_put(struct wire_client *client)
{
    const int result =
        store_put(client->store, wire_field(client, "key"), wire_field(client, "value"));
    reply(client, "put_result %s", outcome(result == 0));
}

static void handle_get(struct wire_client *client)
{
    const char *value = store_get(client->store, wire_field(client, "key"));
    reply(client, "get_result %s value=%s", outcome(value != NULL), value ? value : "unknown");
}

static void leave_barrier(void *client)
{
    reply(client, "barrier_out");
}

static void handle_barrier_in(struct wire_client *client)
{
    client->callbacks->depends_on_all(client->handle);
    store_enter_barrier(client->store, leave_barrier, client);
}

static void handle_finalize(struct wire_client *client)
{
    client->callbacks->finalized(client->handle);
    reply(client, "finalize_ack");
}

static void handle_abort(struct wire_client *client)
{
    const char *code = wire_field(client, "exitcode");
    client->callbacks->aborted(client->handle, *code ? (int)strtol(code, NULL, 10) : 1,
                               wire_field(client, "message"));
}

static void on_names_changed(void *client, const struct wireup *answer)
{
    const bool publishing = text_equal(wire_field(client, "cmd"), "publish_name");
    reply(client, "%s info=ok %s", publishing ? "publish_result" : "unpublish_result",
          outcome(answer->kind == WIREUP_GRANTED));
}

static void handle_publish_name(struct wire_client *client)
{
    wire_ask_names(client, WIREUP_PUBLISH, wire_field(client, "service"),
                   wire_field(client, "port"), on_names_changed);
}

static void handle_unpublish_name(struct wire_client *client)
{
    wire_ask_names(client, WIREUP_UNPUBLISH, wire_field(client, "service"), NULL, on_names_changed);
}

static void on_looked_up(void *client, const struct wireup *answer)
{
    if (answer->words.count == 2)
        reply(client, "lookup_result port=%s info=ok %s", answer->words.items[1], outcome(true));
    else
        reply(client, "lookup_result %s", outcome(false));
}

static void handle_lookup_name(struct wire_client *client)
{
    wire_ask_names(client, WIREUP_LOOKUP, wire_field(client, "service"), NULL, on_looked_up);
}

static const char *numbered_field(const struct wire_client *client, const char *prefix, size_t i)
{
    char key[32];
    snprintf(key, sizeof key, "%s%zu", prefix, i);
    return wire_field(client, key);
}

/* No count of fields can be larger than the request that holds them. */
static uint32_t count_field(const struct wire_client *client, const char *key)
{
    uint32_t count = 0;
    text_to_number(wire_field(client, key), (uint32_t)client->request.count, &count);
    return count;
}

static void read_spawned_app(struct wire_client *client)
{
    struct app *app = world_add_app(&client->spawn);
    text_to_number(wire_field(client, "nprocs"), UINT32_MAX, &app->count);
    list_add(&app->argv, wire_field(client, "execname"));
    for (uint32_t i = 1, count = count_field(client, "argcnt"); i <= count; i++)
        list_add(&app->argv, numbered_field(client, "arg", i));
    for (uint32_t i = 0, count = count_field(client, "preput_num"); i < count; i++) {
        list_add(&client->spawn.preset, numbered_field(client, "preput_key_", i));
        list_add(&client->spawn.preset, numbered_field(client, "preput_val_", i));
    }
    for (uint32_t i = 0, count = count_field(client, "info_num"); i < count; i++)
        list_format(&app->hints, "%s=%s", numbered_field(client, "info_key_", i),
                    numbered_field(client, "info_val_", i));
}

static void on_spawned(void *client, const struct wireup *answer)
{
    reply(client, "spawn_result rc=%d", answer->kind == WIREUP_GRANTED ? 0 : -1);
}

static void handle_spawn(struct wire_client *client)
{
    read_spawned_app(client);
    uint32_t total = 0;
    text_to_number(wire_field(client, "totspawns"), MOST_SPAWNED_APPS, &total);
    if (client->spawn.app_count < total) {
        client->awaits_reply = false; /* only the last app gets one */
        return;
    }
    wire_ask_spawn(client, on_spawned);
}

static const struct wire_command commands[] = {
    {"init", handle_init},
    {"get_maxes", handle_get_maxes},
    {"get_appnum", handle_get_appnum},
    {"get_my_kvsname", handle_get_my_kvsname},
    {"get_universe_size", handle_get_universe_size},
    {"put", handle_put},
    {"get", handle_get},
    {"barrier_in", handle_barrier_in},
    {"finalize", handle_finalize},
    {"abort", handle_abort},
    {"publish_name", handle_publish_name},
    {"unpublish_name", handle_unpublish_name},
    {"lookup_name", handle_lookup_name},
    {"spawn", handle_spawn},
    {NULL, NULL},
};

const struct wire_version wire_version_1 = {"PMI-1", parse, commands};
