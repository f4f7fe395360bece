/* The answer to an inquiry. Its steps overlap in what they examine, so repeats are dropped here. */
#include "diagnose/verdict.h"

#include "common/memory.h"
#include "common/text.h"
#include "diagnose/elf.h"

#include <stdlib.h>
#include <string.h>

static bool has_like(const struct finding *chain, const struct finding *finding)
{
    for (; chain; chain = chain->next)
        if (text_equal(chain->kind, finding->kind) && text_equal(chain->subject, finding->subject))
            return true;
    return false;
}

void verdict_add(struct verdict *verdict, struct finding *findings)
{
    while (findings) {
        struct finding *finding = findings;
        findings = finding->next;
        finding->next = NULL;
        if (has_like(verdict->findings, finding))
            finding_destroy(finding);
        else
            finding_append(&verdict->findings, finding);
    }
}

void verdict_add_as(struct verdict *verdict, struct finding *findings, int status)
{
    for (struct finding *finding = findings; finding; finding = finding->next)
        if (finding->status)
            finding->status = status;
    verdict_add(verdict, findings);
}

bool verdict_has_failure(const struct verdict *verdict)
{
    for (const struct finding *finding = verdict->findings; finding; finding = finding->next)
        if (finding->status)
            return true;
    return false;
}

static void add_library(struct verdict *verdict, const char *name, const char *path,
                        const char *build_id)
{
    verdict->libraries =
        memory_grow(verdict->libraries, verdict->library_count, sizeof(struct library));
    verdict->libraries[verdict->library_count++] =
        (struct library){text_copy(name), text_copy(path), text_copy(build_id)};
}

void verdict_list(struct verdict *verdict, const char *name, const char *path)
{
    if (verdict_library(verdict, name) || verdict_library(verdict, path))
        return;
    struct elf elf = elf_open(path);
    char *build_id = elf_build_id(&elf);
    add_library(verdict, name, path, build_id);
    free(build_id);
    elf_close(&elf);
}

const struct library *verdict_library(const struct verdict *verdict, const char *name)
{
    for (size_t i = 0; i < verdict->library_count; i++)
        if (text_equal(verdict->libraries[i].name, name) ||
            text_equal(verdict->libraries[i].path, name))
            return &verdict->libraries[i];
    return NULL;
}

void verdict_pack(struct buffer *out, const struct verdict *verdict)
{
    finding_pack(out, verdict->findings);
    pack_u32(out, (uint32_t)verdict->library_count);
    for (size_t i = 0; i < verdict->library_count; i++) {
        pack_text(out, verdict->libraries[i].name);
        pack_text(out, verdict->libraries[i].path);
        pack_text(out, verdict->libraries[i].build_id);
    }
}

struct verdict verdict_unpack(struct unpack *in)
{
    struct verdict verdict = {.findings = finding_unpack(in)};
    for (uint32_t left = unpack_count(in); left > 0 && !in->failed; left--) {
        const char *name = unpack_text(in);
        const char *path = unpack_text(in);
        add_library(&verdict, name, path, unpack_text(in));
    }
    if (in->failed)
        verdict_clear(&verdict);
    return verdict;
}

void verdict_clear(struct verdict *verdict)
{
    finding_destroy(verdict->findings);
    for (size_t i = 0; i < verdict->library_count; i++) {
        free(verdict->libraries[i].name);
        free(verdict->libraries[i].path);
        free(verdict->libraries[i].build_id);
    }
    free(verdict->libraries);
    *verdict = (struct verdict){0};
}
