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
static void gather_traps(const struct elf *library, struct list *traps)
{
    const char *oldest = elf_version_name(library, ELF_OLDEST_VERSION);
    /* glibc's old versions keep working, and many a sound plug-in relies on that. */
    if (!oldest || text_starts(oldest, "GLIBC_"))
        return;
    struct elf_symbol symbol;
    for (size_t i = 0; elf_symbol(library, i, &symbol); i++) {
        const bool is_old =
            symbol.is_defined && symbol.is_superseded && symbol.version == ELF_OLDEST_VERSION;
        const char *newer = is_old ? successor(library, &symbol) : NULL;
        if (newer)
            environment_set(traps, symbol.name, "%s", newer);
    }
}

static void gather_victims(const char *path, const struct list *traps, struct list *victims)
{
    struct elf elf = elf_open(path);
    struct elf_symbol symbol;
    for (size_t i = 0; elf_symbol(&elf, i, &symbol); i++)
        if (!symbol.is_defined && !symbol.is_weak && symbol.version <= ELF_UNVERSIONED &&
            environment_get(traps, symbol.name))
            list_add(victims, symbol.name);
    elf_close(&elf);
}

static struct finding *describe(const struct inquiry *inquiry, const char *user,
                                const struct library *library, const struct list *victims,
                                const char *oldest, const char *newest)
{
    struct finding *finding =
        finding_create(inquiry->stage, INQUIRY_UNVERSIONED, user,
                       "%s calls %s with no symbol version", user, text_base_name(library->path));
    explain_some(finding, "unversioned", victims, MOST_SYMBOLS_SHOWN);
    finding_detail(finding, "binds to", "%s, the oldest in %s;\ncurrent headers describe %s",
                   oldest, library->path, newest);
    finding_detail(finding, "try", "link %s again, naming %s on the link line",
                   text_base_name(user), text_base_name(library->path));
    return finding;
}

static void examine_users(const struct inquiry *inquiry, struct verdict *verdict,
                          const struct library *library, int status)
{
    struct elf elf = elf_open(library->path);
    struct list traps = {0};
    gather_traps(&elf, &traps);
    for (size_t i = 0; i < verdict->library_count && traps.count; i++) {
        const char *user = verdict->libraries[i].path;
        struct list victims = {0};
        gather_victims(user, &traps, &victims);
        if (victims.count)
            verdict_add_as(verdict,
                           describe(inquiry, user, library, &victims,
                                    elf_version_name(&elf, ELF_OLDEST_VERSION),
                                    environment_get(&traps, victims.items[0])),
                           status);
        list_clear(&victims);
    }
    list_clear(&traps);
    elf_close(&elf);
}

void unversioned_examine(const struct inquiry *inquiry, struct verdict *verdict, int status)
{
    for (size_t i = 0; i < verdict->library_count; i++)
        examine_users(inquiry, verdict, &verdict->libraries[i], status);
}
