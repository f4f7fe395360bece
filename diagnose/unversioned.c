/* Finding references that bind to a superseded version of a symbol. Few symbols have one, so those
 * are gathered first, and only then is every object's table read for them. */
#include "diagnose/unversioned.h"

#include "common/environment.h"
#include "common/text.h"
#include "diagnose/elf.h"
#include "diagnose/explain.h"

enum { MOST_SYMBOLS_SHOWN = 3 };

/* The version that a properly linked reference would get, if that is different code; or NULL. */
static const char *successor(const struct elf *library, const struct elf_symbol *old)
{
    struct elf_symbol symbol;
    for (size_t i = 0; elf_symbol(library, i, &symbol); i++)
        if (symbol.is_defined && !symbol.is_superseded && text_equal(symbol.name, old->name))
            return symbol.address == old->address ? NULL
                                                  : elf_version_name(library, symbol.version);
    return NULL;
}

/* Adds NAME=VERSION for each symbol that an unversioned reference would get wrong. */
static void list_superseded(const struct elf *library, struct list *superseded)
{
    const char *oldest = elf_version_name(library, ELF_OLDEST_VERSION);
    /* glibc's old versions keep working, and many correct plug-ins rely on that. */
    if (!oldest || text_starts(oldest, "GLIBC_"))
        return;
    struct elf_symbol symbol;
    for (size_t i = 0; elf_symbol(library, i, &symbol); i++) {
        const bool is_old =
            symbol.is_defined && symbol.is_superseded && symbol.version == ELF_OLDEST_VERSION;
        const char *newer = is_old ? successor(library, &symbol) : NULL;
        if (newer)
            environment_set(superseded, symbol.name, "%s", newer);
    }
}

static void list_affected(const char *path, const struct list *superseded, struct list *affected)
{
    struct elf elf = elf_open(path);
    struct elf_symbol symbol;
    for (size_t i = 0; elf_symbol(&elf, i, &symbol); i++)
        if (!symbol.is_defined && !symbol.is_weak && symbol.version <= ELF_UNVERSIONED &&
            environment_get(superseded, symbol.name))
            list_add(affected, symbol.name);
    elf_close(&elf);
}

static struct finding *describe(const struct diagnose_request *request, const char *user,
                                const struct library *library, const struct list *affected,
                                const char *oldest, const char *newest)
{
    struct finding *finding =
        finding_create(request->stage, FINDING_SYMBOL_UNVERSIONED, user,
                       "%s calls %s with no symbol version", user, text_base_name(library->path));
    explain_some(finding, DETAIL_UNVERSIONED, affected, MOST_SYMBOLS_SHOWN);
    finding_detail(finding, DETAIL_BINDS_TO, "%s, the oldest in %s;\ncurrent headers describe %s",
                   oldest, library->path, newest);
    finding_detail(finding, DETAIL_TRY, "link %s again, naming %s on the link line",
                   text_base_name(user), text_base_name(library->path));
    return finding;
}

static void examine_users(const struct diagnose_request *request, struct diagnosis *diagnosis,
                          const struct library *library, int status)
{
    struct elf elf = elf_open(library->path);
    struct list superseded = {0};
    list_superseded(&elf, &superseded);
    for (size_t i = 0; i < diagnosis->library_count && superseded.count; i++) {
        const char *user = diagnosis->libraries[i].path;
        struct list affected = {0};
        list_affected(user, &superseded, &affected);
        if (affected.count)
            diagnosis_add_as(diagnosis,
                             describe(request, user, library, &affected,
                                      elf_version_name(&elf, ELF_OLDEST_VERSION),
                                      environment_get(&superseded, affected.items[0])),
                             status);
        list_clear(&affected);
    }
    list_clear(&superseded);
    elf_close(&elf);
}

void unversioned_examine(const struct diagnose_request *request, struct diagnosis *diagnosis,
                         int status)
{
    for (size_t i = 0; i < diagnosis->library_count; i++)
        examine_users(request, diagnosis, &diagnosis->libraries[i], status);
}
