/* Building and packing a diagnosis. The steps of a request overlap, so repeated findings are
 * dropped here. */
#include "protocol/diagnosis.h"

#include "common/memory.h"
#include "common/text.h"

#include <stdlib.h>

static bool has_like(const struct finding *chain, const struct finding *finding)
{
    for (; chain; chain = chain->next)
        if (chain->kind == finding->kind && text_equal(chain->subject, finding->subject))
            return true;
    return false;
}

void diagnosis_add(struct diagnosis *diagnosis, struct finding *findings)
{
    while (findings) {
        struct finding *finding = findings;
        findings = finding->next;
        finding->next = NULL;
        if (has_like(diagnosis->findings, finding))
            finding_destroy(finding);
        else
            finding_append(&diagnosis->findings, finding);
    }
}

void diagnosis_add_as(struct diagnosis *diagnosis, struct finding *findings, int status)
{
    for (struct finding *finding = findings; finding; finding = finding->next)
        if (finding->status)
            finding->status = status;
    diagnosis_add(diagnosis, findings);
}

void diagnosis_add_library(struct diagnosis *diagnosis, const char *name, const char *path,
                           const char *build_id)
{
    diagnosis->libraries =
        memory_grow(diagnosis->libraries, diagnosis->library_count, sizeof(struct library));
    diagnosis->libraries[diagnosis->library_count++] =
        (struct library){text_copy(name), text_copy(path), text_copy(build_id)};
}

const struct library *diagnosis_library(const struct diagnosis *diagnosis, const char *name)
{
    for (size_t i = 0; i < diagnosis->library_count; i++)
        if (text_equal(diagnosis->libraries[i].name, name) ||
            text_equal(diagnosis->libraries[i].path, name))
            return &diagnosis->libraries[i];
    return NULL;
}

void diagnosis_pack(struct buffer *out, const struct diagnosis *diagnosis)
{
    finding_pack(out, diagnosis->findings);
    pack_u32(out, (uint32_t)diagnosis->library_count);
    for (size_t i = 0; i < diagnosis->library_count; i++) {
        pack_text(out, diagnosis->libraries[i].name);
        pack_text(out, diagnosis->libraries[i].path);
        pack_text(out, diagnosis->libraries[i].build_id);
    }
}

struct diagnosis diagnosis_unpack(struct unpack *in)
{
    struct diagnosis diagnosis = {.findings = finding_unpack(in)};
    for (uint32_t left = unpack_count(in); left > 0 && !in->failed; left--) {
        const char *name = unpack_text(in);
        const char *path = unpack_text(in);
        diagnosis_add_library(&diagnosis, name, path, unpack_text(in));
    }
    if (in->failed)
        diagnosis_clear(&diagnosis);
    return diagnosis;
}

void diagnosis_clear(struct diagnosis *diagnosis)
{
    finding_destroy(diagnosis->findings);
    for (size_t i = 0; i < diagnosis->library_count; i++) {
        free(diagnosis->libraries[i].name);
        free(diagnosis->libraries[i].path);
        free(diagnosis->libraries[i].build_id);
    }
    free(diagnosis->libraries);
    *diagnosis = (struct diagnosis){0};
}
