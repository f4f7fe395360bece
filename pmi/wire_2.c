/* PMI-2. A request is its length in six characters, then fields; `;;` stands for a semicolon:
 *
 *   26    cmd=kvs-put;key=k;value=v;
 */
#include "common/environment.h"
#include "common/text.h"
#include "pmi/wire.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LENGTH_WIDTH = 6 };

static long parse(struct wire_client *client, const char *bytes, size_t length)
{
    if (length < LENGTH_WIDTH)
        return 0;
    char digits[LENGTH_WIDTH + 1] = "";
    memcpy(digits, bytes, LENGTH_WIDTH);
    uint32_t size = 0;
    if (!text_to_number(text_trim(digits), WIRE_LONGEST_REQUEST, &size))
        return -1;
    const size_t end = LENGTH_WIDTH + (size_t)size;
    if (length < end)
        return 0;
    list_clear(&client->request);
    struct buffer field = {0};
    for (size_t i = LENGTH_WIDTH; i < end; i++) {
        if (bytes[i] != ';')
            buffer_add(&field, &bytes[i], 1);
        else if (i + 1 < end && bytes[i + 1] == ';')
            buffer_add(&field, &bytes[i++], 1);
        else
            list_adopt(&client->request, buffer_take(&field));
    }
    buffer_clear(&field);
    return (long)end;
}

static void add_field(struct buffer *fields, const char *key, const char *value)
{
    buffer_format(fields, "%s=", key);
    for (; *value; value++)
        buffer_add(fields, *value == ';' ? ";;" : value, *value == ';' ? 2 : 1);
    buffer_format(fields, ";");
}

/* Takes over `fields`, which may be NULL. */
static void reply(struct wire_client *client, bool success, struct buffer *fields)
{
    struct buffer body = {0};
    buffer_format(&body, "cmd=%s-response;", wire_field(client, "cmd"));
    if (*wire_field(client, "thrid"))
        add_field(&body, "thrid", wire_field(client, "thrid"));
    if (fields) {
        buffer_add(&body, fields->bytes, fields->length);
        buffer_clear(fields);
    }
    add_field(&body, "rc", success ? "0" : "1");
    struct buffer message = {0};
    buffer_format(&message, "%-*zu%s", LENGTH_WIDTH, body.length, buffer_text(&body));
    buffer_clear(&body);
    wire_send(client, &message);
}

static void succeed(void *client)
{
    reply(client, true, NULL);
}

static void reply_with_value(struct wire_client *client, bool success, const char *value)
{
    struct buffer fields = {0};
    add_field(&fields, "found", value ? "TRUE" : "FALSE");
    if (value)
        add_field(&fields, "value", value);
    reply(client, success, &fields);
}

static void handle_fullinit(struct wire_client *client)
{
    struct buffer fields = {0};
    buffer_format(&fields, "pmi-version=2;pmi-subversion=0;rank=%u;size=%u;appnum=%u;",
                  client->rank, client->world->size, world_app_of(client->world, client->rank));
    if (*client->world->parent)
        add_field(&fields, "spawner-jobid", client->world->parent);
    buffer_format(&fields, "debugged=FALSE;pmiverbose=FALSE;");
    reply(client, true, &fields);
}

static void handle_job_getid(struct wire_client *client)
{
    struct buffer fields = {0};
    add_field(&fields, "jobid", client->world->name);
    reply(client, true, &fields);
}

static void handle_getjobattr(struct wire_client *client)
{
    const char *key = wire_field(client, "key");
    char universe[16];
    snprintf(universe, sizeof universe, "%u", client->world->universe_size);
    reply_with_value(client, true,
                     text_equal(key, "universeSize") ? universe : store_get(client->store, key));
}

static void handle_put(struct wire_client *client)
{
    reply(client,
          store_put(client->store, wire_field(client, "key"), wire_field(client, "value")) == 0,
          NULL);
}

static void handle_get(struct wire_client *client)
{
    reply_with_value(client, true, store_get(client->store, wire_field(client, "key")));
}

static void handle_fence(struct wire_client *client)
{
    client->callbacks->depends_on_all(client->handle);
    store_enter_barrier(client->store, succeed, client);
}

/* Node attributes live in the same store, under keys that no put can collide with. */
static char *node_key(const struct wire_client *client)
{
    return text_format("\nnode %s", wire_field(client, "key"));
}

static void handle_putnodeattr(struct wire_client *client)
{
    char *key = node_key(client);
    store_put_here(client->store, key, wire_field(client, "value"));
    free(key);
    succeed(client);
}

static void answer_nodeattr(void *context)
{
    struct wire_client *client = context;
    char *key = node_key(client);
    const char *value = store_get(client->store, key);
    free(key);
    if (!value && text_equal(wire_field(client, "wait"), "TRUE"))
        store_await_put(client->store, answer_nodeattr, client);
    else
        reply_with_value(client, true, value);
}

static void handle_getnodeattr(struct wire_client *client)
{
    answer_nodeattr(client);
}

static void on_names_changed(void *client, const struct wireup *answer)
{
    reply(client, answer->kind == WIREUP_GRANTED, NULL);
}

static void handle_publish(struct wire_client *client)
{
    wire_ask_names(client, WIREUP_PUBLISH, wire_field(client, "name"), wire_field(client, "port"),
                   on_names_changed);
}

static void handle_unpublish(struct wire_client *client)
{
    wire_ask_names(client, WIREUP_UNPUBLISH, wire_field(client, "name"), NULL, on_names_changed);
}

static void on_looked_up(void *client, const struct wireup *answer)
{
    const bool found = answer->words.count == 2;
    reply_with_value(client, found, found ? answer->words.items[1] : NULL);
}

static void handle_lookup(struct wire_client *client)
{
    wire_ask_names(client, WIREUP_LOOKUP, wire_field(client, "name"), NULL, on_looked_up);
}

static void handle_finalize(struct wire_client *client)
{
    client->callbacks->finalized(client->handle);
    succeed(client);
}

static void handle_abort(struct wire_client *client)
{
    client->callbacks->aborted(client->handle, 1, wire_field(client, "msg"));
}

static void on_spawned(void *client, const struct wireup *answer)
{
    struct buffer fields = {0};
    if (answer->words.count == 1)
        add_field(&fields, "jobid", answer->words.items[0]);
    reply(client, answer->kind == WIREUP_GRANTED, &fields);
}

/* Each app's fields follow its `subcmd`, under the same names, so their order matters. */
static void handle_spawn(struct wire_client *client)
{
    struct app *app = NULL;
    const char *info_key = "";
    for (size_t i = 0; i < client->request.count; i++) {
        const char *field = client->request.items[i];
        const char *value = text_after(field, "=");
        if (text_starts(field, "subcmd=")) {
            app = world_add_app(&client->spawn);
            list_add(&app->argv, value);
        } else if (value && environment_matches(field, "ppkey* ppval*")) {
            list_add(&client->spawn.preset, value);
        } else if (!app || !value || text_starts(field, "infokeycount=")) {
            continue;
        } else if (text_starts(field, "maxprocs=")) {
            text_to_number(value, UINT32_MAX, &app->count);
        } else if (text_starts(field, "argv")) {
            list_add(&app->argv, value);
        } else if (text_starts(field, "infokey")) {
            info_key = value;
        } else if (text_starts(field, "infoval")) {
            list_format(&app->hints, "%s=%s", info_key, value);
        }
    }
    wire_ask_spawn(client, on_spawned);
}

static void refuse(struct wire_client *client)
{
    struct buffer fields = {0};
    add_field(&fields, "errmsg", "minirun does not join key-value spaces");
    reply(client, false, &fields);
}

static const struct wire_command commands[] = {
    {"fullinit", handle_fullinit},
    {"job-getid", handle_job_getid},
    {"info-getjobattr", handle_getjobattr},
    {"kvs-put", handle_put},
    {"kvs-get", handle_get},
    {"kvs-fence", handle_fence},
    {"info-putnodeattr", handle_putnodeattr},
    {"info-getnodeattr", handle_getnodeattr},
    {"name-publish", handle_publish},
    {"name-unpublish", handle_unpublish},
    {"name-lookup", handle_lookup},
    {"finalize", handle_finalize},
    {"abort", handle_abort},
    {"spawn", handle_spawn},
    {"job-connect", refuse},
    {"job-disconnect", refuse},
    {NULL, NULL},
};

const struct wire_version wire_version_2 = {"PMI-2", parse, commands};
