/* Building, copying and packing findings. */
#include "common/finding.h"

#include "common/memory.h"
#include "common/spawn.h"
#include "common/text.h"

#include <stdlib.h>

enum { QUOTED_LINES = 12, QUOTED_LINE_LENGTH = 400 };

struct finding *finding_create(enum stage stage, enum finding_kind kind, const char *subject,
                               const char *format, ...)
{
    struct buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&message, format, arguments);
    va_end(arguments);
    struct finding *finding = memory_new(1, sizeof *finding);
    *finding = (struct finding){.stage = stage,
                                .kind = kind,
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

void finding_detail(struct finding *finding, enum detail_key key, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    finding->details = memory_grow(finding->details, finding->detail_count, sizeof(struct detail));
    finding->details[finding->detail_count++] = (struct detail){key, buffer_take(&text)};
}

struct detail *finding_find_detail(const struct finding *finding, enum detail_key key)
{
    for (size_t i = 0; i < finding->detail_count; i++)
        if (finding->details[i].key == key)
            return &finding->details[i];
    return NULL;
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

struct finding *finding_copy_one(const struct finding *finding)
{
    struct finding alone = *finding;
    alone.next = NULL;
    return finding_copy(&alone);
}

const struct finding *finding_first_failure(const struct finding *chain)
{
    while (chain && chain->status == 0)
        chain = chain->next;
    return chain;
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
        pack_u32(out, chain->stage);
        pack_u32(out, chain->kind);
        pack_text(out, chain->subject);
        pack_text(out, chain->message);
        pack_u32(out, (uint32_t)chain->detail_count);
        for (size_t i = 0; i < chain->detail_count; i++) {
            pack_u32(out, chain->details[i].key);
            pack_text(out, chain->details[i].text);
        }
        pack_text(out, chain->evidence);
        pack_u32(out, (uint32_t)chain->status);
    }
    pack_u32(out, false);
}

struct finding *finding_unpack(struct unpack *in)
{
    struct finding *chain = NULL;
    for (struct finding **end = &chain; unpack_u32(in); end = &(*end)->next) {
        const enum stage stage = unpack_below(in, STAGE_COUNT);
        const enum finding_kind kind = unpack_below(in, FINDING_KIND_COUNT);
        const char *subject = unpack_text(in);
        *end = finding_create(stage, kind, subject, "%s", unpack_text(in));
        for (uint32_t left = unpack_count(in); left > 0 && !in->failed; left--) {
            const enum detail_key key = unpack_below(in, DETAIL_KEY_COUNT);
            finding_detail(*end, key, "%s", unpack_text(in));
        }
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

        free(chain->subject);
        free(chain->message);
        for (size_t i = 0; i < chain->detail_count; i++)
            free(chain->details[i].text);
        free(chain->details);
        free(chain->evidence);
        free(chain);
        chain = next;
    }
}

struct finding *finding_of_interrupt(int signal_number)
{
    const char *name = spawn_signal_name(signal_number);
    struct finding *finding =
        finding_create(STAGE_RUN, FINDING_INTERRUPTED, name, "interrupted by %s", name);
    finding->status = STATUS_SIGNAL_BASE + signal_number;
    return finding;
}
