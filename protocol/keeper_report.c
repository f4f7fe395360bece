/* Writing and parsing a keeper's report. Findings are packed, encoded as text, and cut into short
 * lines that each start with a marker. */
#include "protocol/keeper_report.h"

#include "common/text.h"
#include "protocol/message.h"

#include <stdlib.h>
#include <string.h>

#define GREETING "#minirun-version "
#define PIECE "#minirun-piece "
#define TRACE "#minirun-trace "
#define END "#minirun-end"

/* srun keeps a line whole only up to about 1,000 bytes, and encoding can triple a piece. */
enum { PIECE_SIZE = 256, LONGEST_LINE = 4096, LARGEST_RECORD = 1024 * 1024 };

void keeper_report_greeting(struct buffer *out)
{
    buffer_format(out, "\n" GREETING "%s\n", PROTOCOL_VERSION);
}

void keeper_report_findings(struct buffer *out, const struct finding *findings)
{
    struct buffer packed = {0};
    finding_pack(&packed, findings);
    for (size_t at = 0; at < packed.length; at += PIECE_SIZE) {
        const size_t left = packed.length - at;
        buffer_format(out, "\n" PIECE);
        text_encode(out, packed.bytes + at, left < PIECE_SIZE ? left : PIECE_SIZE);
    }
    buffer_format(out, "\n" END "\n");
    buffer_clear(&packed);
}

void keeper_report_trace(struct buffer *out, const char *text, size_t length)
{
    enum { LONGEST_TEXT = 300 }; /* three times that is still a line that srun keeps whole */
    buffer_format(out, "\n" TRACE);
    text_encode(out, text, length < LONGEST_TEXT ? length : LONGEST_TEXT);
    buffer_format(out, "\n");
}

static void read_line(struct keeper_report_reader *reader, const char *line)
{
    if (text_starts(line, GREETING)) {
        text_replace(&reader->version, text_copy(line + strlen(GREETING)));
        buffer_clear(&reader->record); /* what came before is not this keeper's */
    } else if (text_starts(line, KEEPER_REPORT_SSH_CLIENT)) {
        text_replace(&reader->ssh_client, text_copy(line + strlen(KEEPER_REPORT_SSH_CLIENT)));
    } else if (text_starts(line, TRACE)) {
        struct buffer text = {0};
        text_decode(&text, line + strlen(TRACE));
        list_adopt(&reader->trace, buffer_take(&text));
    } else if (text_starts(line, PIECE)) {
        if (reader->record.length < LARGEST_RECORD)
            text_decode(&reader->record, line + strlen(PIECE));
    } else if (text_equal(line, END)) {
        struct unpack in = unpack_buffer(&reader->record);
        finding_append(&reader->findings, finding_unpack(&in));
        buffer_clear(&reader->record);
    } else if (*line) {
        buffer_add(&reader->other_text, line, strlen(line));
        buffer_add_tail(&reader->other_text, "\n", 1, LONGEST_LINE);
    }
}

void keeper_report_read(struct keeper_report_reader *reader, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (bytes[i] == '\n') {
            read_line(reader, reader->line.bytes ? text_trim(reader->line.bytes) : "");
            buffer_clear(&reader->line);
        } else if (reader->line.length < LONGEST_LINE) {
            buffer_add(&reader->line, &bytes[i], 1);
        }
    }
}

void keeper_report_clear(struct keeper_report_reader *reader)
{
    buffer_clear(&reader->line);
    buffer_clear(&reader->record);
    buffer_clear(&reader->other_text);
    list_clear(&reader->trace);
    free(reader->version);
    free(reader->ssh_client);
    finding_destroy(reader->findings);
    *reader = (struct keeper_report_reader){0};
}
