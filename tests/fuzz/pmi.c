/* PMI-1 and PMI-2 requests from the one rank of a world. Every reply must be one whole message. */
#include "common/text.h"
#include "pmi/wire.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

enum { PIECE = 5, LENGTH_WIDTH = 6 };

static struct {
    struct wireup request;
    wireup_answered *answered;
    void *requester;
} pending;

static void ask(void *context, struct wireup *request, wireup_answered *answered, void *requester)
{
    (void)context;
    assert(!pending.answered);
    pending.request = *request;
    pending.answered = answered;
    pending.requester = requester;
}

/* With one node, a fence's answer is its request. */
static void answer(void)
{
    wireup_answered *answered = pending.answered;
    pending.answered = NULL;
    if (pending.request.kind == WIREUP_LOOKUP && answered)
        list_add(&pending.request.words, "port");
    pending.request.kind = WIREUP_GRANTED;
    if (answered)
        answered(pending.requester, &pending.request);
    wireup_clear(&pending.request);
}

static void check_reply(void *rank, const char *bytes, size_t length)
{
    (void)rank;
    if (text_starts(bytes, "cmd="))
        assert(memchr(bytes, '\n', length) == bytes + length - 1);
    else
        assert(strtoul(bytes, NULL, 10) + LENGTH_WIDTH == length);
}

static void ignore(void *rank)
{
    (void)rank;
}

static void aborted(void *rank, int code, const char *message)
{
    (void)rank, (void)code;
    assert(message);
}

static void requested(void *context, void *rank, const char *protocol, const char *request)
{
    (void)context, (void)rank;
    assert(*protocol && *request);
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t length)
{
    static const struct pmi_callbacks host = {.ask = ask,
                                              .joined = ignore,
                                              .depends_on_all = ignore,
                                              .finalized = ignore,
                                              .aborted = aborted,
                                              .requested = requested,
                                              .reply = check_reply};
    const struct world world = {.name = "w",
                                .apps = &(struct app){.count = 1},
                                .app_count = 1,
                                .size = 1,
                                .node_of = (uint32_t[]){0},
                                .node_names = {(char *[]){"n1", NULL}, 1},
                                .parent = ""};
    struct wire_client client = {.callbacks = &host,
                                 .version = &wire_version_1,
                                 .world = &world,
                                 .store = store_create(&world, 1, &host)};
    struct error error;
    int result = 0;
    for (size_t at = 0; at < length && result == 0; at += PIECE) {
        result =
            wire_receive(&client, bytes + at, length - at < PIECE ? length - at : PIECE, &error);
        answer();
    }
    assert(result == 0 || *error.text);
    wire_clear(&client);
    store_destroy(client.store);
    return 0;
}
