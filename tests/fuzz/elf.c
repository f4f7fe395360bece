/* ELF files. Every string that comes back is read to its end, which must lie inside the file. */
#include "diagnose/elf.h"

#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const char *bytes, size_t length)
{
    const struct elf elf = elf_parse(bytes, length);
    struct list strings = {0};
    list_add(&strings, elf.interpreter);
    list_add(&strings, elf.soname);
    list_add(&strings, elf.rpath);
    list_add(&strings, elf.runpath);
    list_adopt(&strings, elf_build_id(&elf));
    elf_needed(&elf, &strings);
    elf_versions(&elf, &strings);
    struct elf_symbol symbol;
    for (size_t i = 0; elf_symbol(&elf, i, &symbol); i++) {
        const char *version = elf_version_name(&elf, symbol.version);
        assert(i < length && strlen(symbol.name) <= length);
        assert(!version || strlen(version) <= length);
    }
    assert(elf.is_elf || !(elf_is_program(&elf) || elf_defines(&elf, "solve")));
    list_clear(&strings);
    return 0;
}
