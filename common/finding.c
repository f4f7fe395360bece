/* One thing that went wrong. */
#include "common/finding.h"

#include "common/memory.h"
#include "common/text.h"

#include <stdlib.h>

enum { QUOTED_LINES = 12, QUOTED_LINE_LENGTH = 400 };

struct finding *finding_create(const char *stage, const char *kind, const char *subject,
                               const char *format, ...)
{
    struct buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&message, format, arguments);
    va_end(arguments);
    struct finding *finding = memory_new(1, sizeof *finding);
    *finding = (struct finding){.stage = text_copy(stage),
                                .kind = text_copy(kind),
                                .subject = text_copy(subject),
                                .message = buffer_take(&message),
                                .evidence = text_copy(""),
                                .status = STATUS_OWN_FAILURE};
    return finding;
}

struct finding *finding_as_warning(struct finding *finding)
{
    finding->status = 0;
    return finding;
}

void finding_detail(struct finding *finding, const char *label, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    list_add(&finding->details, label);
    list_adopt(&finding->details, buffer_take(&text));
}

void finding_quote(struct finding *finding, const char *text)
{
    struct list lines = {0};
    struct list kept = {0};
    list_split(&lines, text, "\n");
    for (size_t i = 0; i < lines.count; i++) {
        char *line = text_format("%.*s", QUOTED_LINE_LENGTH, text_trim(lines.items[i]));
        if (*line)
            list_add_unique(&kept, line);
        if (kept.count > QUOTED_LINES)
            list_remove(&kept, 0);
        free(line);
    }
    text_replace(&finding->evidence, list_join(&kept, "\n"));
    list_clear(&lines);
    list_clear(&kept);
}

bool finding_is_load_failure(const struct finding *finding)
{
    return text_starts(finding->kind, "library-") || text_starts(finding->kind, "symbol-") ||
           text_starts(finding->kind, "program-");
}

void finding_append(struct finding **chain, struct finding *more)
{
    while (*chain)
        chain = &(*chain)->next;
    *chain = more;
}

void finding_pack(struct buffer *out, const struct finding *chain)
{
    for (; chain; chain = chain->next) {
        pack_u32(out, true);
        pack_text(out, chain->stage);
        pack_text(out, chain->kind);
        pack_text(out, chain->subject);
        pack_text(out, chain->message);
        pack_list(out, &chain->details);
        pack_text(out, chain->evidence);
        pack_u32(out, (uint32_t)chain->status);
    }
    pack_u32(out, false);
}

struct finding *finding_unpack(struct unpack *in)
{
    struct finding *chain = NULL;
    for (struct finding **end = &chain; unpack_u32(in); end = &(*end)->next) {
        const char *stage = unpack_text(in);
        const char *kind = unpack_text(in);
        const char *subject = unpack_text(in);
        *end = finding_create(stage, kind, subject, "%s", unpack_text(in));
        unpack_list(in, &(*end)->details);
        text_replace(&(*end)->evidence, text_copy(unpack_text(in)));
        (*end)->status = (int)unpack_below(in, 256);
    }
    if (!in->failed)
        return chain;
    finding_destroy(chain);
    return NULL;
}

struct finding *finding_copy(const struct finding *chain)
{
    struct buffer packed = {0};
    finding_pack(&packed, chain);
    struct unpack in = unpack_buffer(&packed);
    struct finding *copy = finding_unpack(&in);
    buffer_clear(&packed);
    return copy;
}

void finding_destroy(struct finding *chain)
{
    while (chain) {
        struct finding *next = chain->next;
        free(chain->stage);
        free(chain->kind);
        free(chain->subject);
        free(chain->message);
        list_clear(&chain->details);
        free(chain->evidence);
        free(chain);
        chain = next;
    }
}
