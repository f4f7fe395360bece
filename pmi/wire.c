/* What the two PMI wire protocols share: reading a request, and finding its handler. */
#include "pmi/wire.h"

#include "common/environment.h"
#include "common/text.h"

const char *wire_field(const struct wire_client *client, const char *key)
{
    const char *value = environment_get(&client->request, key);
    return value ? value : "";
}

void wire_send(struct wire_client *client, struct buffer *reply)
{
    client->awaits_reply = false;
    client->host->reply(client->handle, reply->bytes, reply->length);
    buffer_clear(reply);
}

void wire_ask_names(struct wire_client *client, enum wireup_kind kind, const char *service,
                    const char *port, wireup_answered *answered)
{
    struct wireup request = {.kind = kind};
    list_add(&request.words, service);
    if (kind == WIREUP_PUBLISH)
        list_add(&request.words, port);
    client->host->ask(client->host->context, &request, answered, client);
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
    client->host->requested(client->host->context, client->handle, version->name, name);
    command->handle(client);
    return 0;
}

int wire_receive(struct wire_client *client, const char *bytes, size_t length, struct error *error)
{
    buffer_add(&client->input, bytes, length);
    while (client->input.length > 0 && !client->has_aborted) {
        const struct wire_version *version =
            client->speaks_version_2 ? &wire_version_2 : &wire_version_1;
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
