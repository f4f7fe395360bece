/* What the two PMI wire protocols share: reading a request, and finding its handler. */
#include "pmi/wire.h"

#include "common/environment.h"
#include "common/text.h"

const char *wire_field(const struct wire_client *client, const char *key)
{
    const char *value = environment_get(&client->request, key);
    return value ? value : "";
}

/* The value of a spawn's key `env` is the user's environment. It comes next after its key. */
static void show_request(const struct wire_client *client)
{
    struct buffer text = {0};
    for (size_t i = 0; i < client->request.count; i++) {
        const char *field = client->request.items[i];
        const char *before = i > 0 ? client->request.items[i - 1] : "";
        buffer_separate(&text, " ");
        if (text_starts(before, "info") && text_ends(before, "=env"))
            buffer_format(&text, "%.*s=(not shown)", (int)environment_name_length(field), field);
        else
            buffer_format(&text, "%s", field);
    }
    client->callbacks->conversed(client->callbacks->context, client->handle, false,
                                 buffer_text(&text));
    buffer_clear(&text);
}

void wire_send(struct wire_client *client, struct buffer *reply)
{
    client->awaits_reply = false;
    if (client->callbacks->conversed)
        client->callbacks->conversed(client->callbacks->context, client->handle, true,
                                     buffer_text(reply));
    client->callbacks->reply(client->handle, reply->bytes, reply->length);
    buffer_clear(reply);
}

void wire_ask_names(struct wire_client *client, enum wireup_kind kind, const char *service,
                    const char *port, wireup_answered *answered)
{
    struct wireup request = {.kind = kind};
    list_add(&request.words, service);
    if (kind == WIREUP_PUBLISH)
        list_add(&request.words, port);
    client->callbacks->ask(client->callbacks->context, &request, answered, client);
}

void wire_ask_spawn(struct wire_client *client, wireup_answered *answered)
{
    client->spawn.parent = text_copy(client->world->name);
    client->spawn.parent_rank = client->rank;
    struct wireup request = {.kind = WIREUP_SPAWN};
    world_pack(&request.data, &client->spawn);
    world_clear(&client->spawn);
    client->callbacks->ask(client->callbacks->context, &request, answered, client);
}

static int dispatch(struct wire_client *client, const struct wire_version *version,
                    struct error *error)
{
    const char *name = wire_field(client, "cmd");
    const struct wire_command *command = version->commands;
    while (command->name && !text_equal(command->name, name))
        command++;
    if (!command->name)
        return error_set(error, "%s has no request \"%.40s\"", version->name, name);
    /* A signal handler or another thread may abort at any moment. */
    client->has_aborted = text_equal(name, "abort");
    if (client->awaits_reply && !client->has_aborted)
        return error_set(error, "it sent \"%s\" before its last request was answered", name);
    client->awaits_reply = true;
    client->callbacks->requested(client->callbacks->context, client->handle, version->name, name);
    if (client->callbacks->conversed)
        show_request(client);
    command->handle(client);
    return 0;
}

int wire_receive(struct wire_client *client, const char *bytes, size_t length, struct error *error)
{
    buffer_add(&client->input, bytes, length);
    while (client->input.length > 0 && !client->has_aborted) {
        const struct wire_version *version = client->version;
        const long used = version->parse(client, client->input.bytes, client->input.length);
        if (used < 0)
            return error_set(error, "a %s request was malformed", version->name);
        if (used == 0)
            break;
        buffer_drop(&client->input, (size_t)used);
        if (dispatch(client, version, error) < 0)
            return -1;
    }
    if (client->input.length > WIRE_LONGEST_REQUEST)
        return error_set(error, "a request is longer than %d bytes", WIRE_LONGEST_REQUEST);
    return 0;
}

void wire_clear(struct wire_client *client)
{
    buffer_clear(&client->input);
    list_clear(&client->request);
    world_clear(&client->spawn);
}
