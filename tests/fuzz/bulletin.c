/* A keeper's stderr. No words that come first may hide the bulletin that follows them. */
#include "transport/bulletin.h"

#include "common/text.h"
#include "tests/fuzz/fuzz.h"
#include "transport/message.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const char *bytes, size_t length)
{
    struct bulletin_reader reader = {0};
    bulletin_read(&reader, bytes, length);

    struct finding *sent = finding_create("daemon", "daemon-failed", "", "it failed");
    text_replace(&sent->evidence, text_copy_part(bytes, length));
    struct buffer lines = {0};
    bulletin_greeting(&lines);
    bulletin_findings(&lines, sent);
    bulletin_read(&reader, lines.bytes, lines.length);

    const struct finding *last = reader.findings;
    while (last && last->next)
        last = last->next;
    assert(text_equal(reader.version, PROTOCOL_VERSION));
    assert(last && text_equal(last->evidence, sent->evidence));
    finding_destroy(sent);
    buffer_clear(&lines);
    bulletin_clear(&reader);
    return 0;
}
