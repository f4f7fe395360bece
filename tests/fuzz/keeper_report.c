/* A keeper's stderr. No text that comes first may hide the keeper's report that follows it. */
#include "protocol/keeper_report.h"

#include "common/text.h"
#include "protocol/message.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const char *bytes, size_t length)
{
    struct keeper_report_reader reader = {0};
    keeper_report_read(&reader, bytes, length);

    struct finding *sent = finding_create(STAGE_DAEMON, FINDING_DAEMON_FAILED, "", "it failed");
    text_replace(&sent->evidence, text_copy_part(bytes, length));
    struct buffer lines = {0};
    keeper_report_greeting(&lines);
    keeper_report_findings(&lines, sent);
    keeper_report_read(&reader, lines.bytes, lines.length);

    const struct finding *last = reader.findings;
    while (last && last->next)
        last = last->next;
    assert(text_equal(reader.version, PROTOCOL_VERSION));
    assert(last && text_equal(last->evidence, sent->evidence));
    finding_destroy(sent);
    buffer_clear(&lines);
    keeper_report_clear(&reader);
    return 0;
}
