/* Reading ELF files. Every access goes through slice(), which holds the one bounds check. */
#include "diagnose/elf.h"

#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"

#include <byteswap.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OWN_BITS = sizeof(void *) * 8, OWN_BIG_ENDIAN = BYTE_ORDER == BIG_ENDIAN };
enum { VERSION_INDEX_MASK = 0x7fff, MOST_BYTES_SUMMED = 64 * 1024 };

static struct unpack slice(struct unpack whole, uint64_t offset, uint64_t length)
{
    if (offset > whole.left || length > whole.left - offset || length == 0)
        return (struct unpack){.at = ""};
    return (struct unpack){.at = whole.at + offset, .left = length};
}

/* Copies, because nothing in a damaged file need be aligned. */
static bool read_at(struct unpack whole, uint64_t offset, void *item, size_t size)
{
    const struct unpack part = slice(whole, offset, size);
    memset(item, 0, size);
    memcpy(item, part.at, part.left);
    return part.left > 0;
}

static const char *string_at(struct unpack table, uint64_t offset)
{
    const struct unpack rest = slice(table, offset, table.left - offset);
    return memchr(rest.at, '\0', rest.left) ? rest.at : "";
}

static uint64_t padded(uint64_t size)
{
    return (size + 3) / 4 * 4;
}

static void read_notes(struct elf *elf, struct unpack notes)
{
    Elf64_Nhdr note;
    for (uint64_t at = 0; read_at(notes, at, &note, sizeof note); at += padded(note.n_descsz)) {
        const char *owner = string_at(slice(notes, at + sizeof note, note.n_namesz), 0);
        at += sizeof note + padded(note.n_namesz);
        if (note.n_type == NT_GNU_BUILD_ID && text_equal(owner, "GNU"))
            elf->build_id = slice(notes, at, note.n_descsz);
    }
}

/* Both word sizes, since a 32-bit program on a 64-bit node often lacks its interpreter. */
static bool read_segment(const struct elf *elf, size_t index, Elf64_Phdr *segment)
{
    if (elf->bits == 64) {
        Elf64_Ehdr header;
        return read_at(elf->bytes, 0, &header, sizeof header) && index < header.e_phnum &&
               read_at(elf->bytes, header.e_phoff + index * sizeof *segment, segment,
                       sizeof *segment);
    }
    Elf32_Ehdr header;
    Elf32_Phdr narrow;
    if (!read_at(elf->bytes, 0, &header, sizeof header) || index >= header.e_phnum ||
        !read_at(elf->bytes, header.e_phoff + index * sizeof narrow, &narrow, sizeof narrow))
        return false;
    *segment = (Elf64_Phdr){
        .p_type = narrow.p_type, .p_offset = narrow.p_offset, .p_filesz = narrow.p_filesz};
    return true;
}

static void read_segments(struct elf *elf)
{
    Elf64_Phdr segment;
    bool has_contents = elf->type == ET_REL;
    for (size_t i = 0; read_segment(elf, i, &segment); i++) {
        const struct unpack contents = slice(elf->bytes, segment.p_offset, segment.p_filesz);
        has_contents |= segment.p_type == PT_LOAD;
        if (segment.p_type == PT_LOAD && contents.left < segment.p_filesz)
            elf->is_truncated = true;
        else if (segment.p_type == PT_INTERP)
            elf->interpreter = string_at(contents, 0);
        else if (segment.p_type == PT_NOTE)
            read_notes(elf, contents);
    }
    elf->is_truncated |= !has_contents;
}

/* Empty, and of type SHT_NULL, if there is no such section. */
static struct unpack read_section(const struct elf *elf, size_t index, ElfW(Shdr) * section)
{
    ElfW(Ehdr) header;
    read_at(elf->bytes, 0, &header, sizeof header);
    const struct unpack table = slice(elf->bytes, header.e_shoff, header.e_shnum * sizeof *section);
    read_at(table, index * sizeof *section, section, sizeof *section);
    return slice(elf->bytes, section->sh_offset, section->sh_size);
}

static void read_sections(struct elf *elf)
{
    ElfW(Ehdr) header;
    read_at(elf->bytes, 0, &header, sizeof header);
    for (size_t i = 0; i < header.e_shnum && i * sizeof(ElfW(Shdr)) < elf->bytes.left; i++) {
        ElfW(Shdr) section;
        const struct unpack contents = read_section(elf, i, &section);
        if (section.sh_type == SHT_DYNSYM) {
            elf->symbols = contents;
        } else if (section.sh_type == SHT_GNU_versym) {
            elf->symbol_versions = contents;
        } else if (section.sh_type == SHT_GNU_verdef) {
            elf->version_definitions = contents;
        } else if (section.sh_type == SHT_DYNAMIC) {
            elf->dynamic = contents;
            elf->strings = read_section(elf, section.sh_link, &section);
        }
    }
}

/* The next string with this tag in the dynamic section, from *offset on; NULL after the last. */
static const char *next_dynamic_string(const struct elf *elf, int tag, size_t *offset)
{
    ElfW(Dyn) entry;
    while (read_at(elf->dynamic, *offset, &entry, sizeof entry) && entry.d_tag != DT_NULL) {
        *offset += sizeof entry;
        if (entry.d_tag == tag)
            return string_at(elf->strings, entry.d_un.d_val);
    }
    return NULL;
}

static const char *dynamic_string(const struct elf *elf, int tag)
{
    const char *text = next_dynamic_string(elf, tag, &(size_t){0});
    return text ? text : "";
}

struct elf elf_parse(const void *bytes, size_t length)
{
    struct elf elf = {.bytes = {.at = bytes, .left = length}, .interpreter = ""};
    Elf32_Ehdr header; /* its first fields are the same in both word sizes */
    elf.is_elf = read_at(elf.bytes, 0, &header, sizeof header) &&
                 memcmp(header.e_ident, ELFMAG, SELFMAG) == 0;
    elf.bits = header.e_ident[EI_CLASS] == ELFCLASS32 ? 32 : 64;
    elf.is_big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
    const bool is_swapped = elf.is_big_endian != OWN_BIG_ENDIAN;
    elf.type = is_swapped ? bswap_16(header.e_type) : header.e_type;
    elf.machine = is_swapped ? bswap_16(header.e_machine) : header.e_machine;
    if (elf.is_elf && !is_swapped)
        read_segments(&elf);
    if (elf.is_elf && !is_swapped && elf.bits == OWN_BITS)
        read_sections(&elf);
    elf.soname = dynamic_string(&elf, DT_SONAME);
    elf.rpath = dynamic_string(&elf, DT_RPATH);
    elf.runpath = dynamic_string(&elf, DT_RUNPATH);
    return elf;
}

struct elf elf_open(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode)) /* opening a device may do things */
        return elf_parse("", 0);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    const void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    file_close(&fd);
    if (bytes == MAP_FAILED)
        return elf_parse("", 0);
    struct elf elf = elf_parse(bytes, (size_t)status.st_size);
    elf.is_mapped = true;
    return elf;
}

void elf_close(struct elf *elf)
{
    if (elf->is_mapped)
        munmap((void *)elf->bytes.at, elf->bytes.left);
    *elf = elf_parse("", 0);
}

bool elf_is_program(const struct elf *elf)
{
    return *elf->interpreter && !*elf->soname;
}

void elf_needed(const struct elf *elf, struct list *sonames)
{
    size_t offset = 0;
    for (const char *name; (name = next_dynamic_string(elf, DT_NEEDED, &offset));)
        list_add(sonames, name);
}

const char *elf_version_name(const struct elf *elf, unsigned version)
{
    ElfW(Verdef) definition;
    ElfW(Verdaux) name;
    for (uint64_t at = 0; read_at(elf->version_definitions, at, &definition, sizeof definition);
         at += definition.vd_next) {
        if (definition.vd_ndx == version &&
            read_at(elf->version_definitions, at + definition.vd_aux, &name, sizeof name))
            return string_at(elf->strings, name.vda_name);
        if (definition.vd_next == 0)
            break;
    }
    return NULL;
}

void elf_versions(const struct elf *elf, struct list *names)
{
    const char *name = NULL;
    for (unsigned version = ELF_OLDEST_VERSION; (name = elf_version_name(elf, version)); version++)
        list_add(names, name);
}

bool elf_symbol(const struct elf *elf, size_t index, struct elf_symbol *symbol)
{
    ElfW(Sym) entry;
    ElfW(Versym) version;
    if (!read_at(elf->symbols, index * sizeof entry, &entry, sizeof entry))
        return false;
    read_at(elf->symbol_versions, index * sizeof version, &version, sizeof version);
    *symbol = (struct elf_symbol){.name = string_at(elf->strings, entry.st_name),
                                  .address = entry.st_value,
                                  .is_defined = entry.st_shndx != SHN_UNDEF,
                                  .is_weak = ELF64_ST_BIND(entry.st_info) == STB_WEAK,
                                  .is_superseded = version > VERSION_INDEX_MASK,
                                  .version = version & VERSION_INDEX_MASK};
    return true;
}

bool elf_defines(const struct elf *elf, const char *name)
{
    struct elf_symbol symbol;
    for (size_t i = 0; elf_symbol(elf, i, &symbol); i++)
        if (symbol.is_defined && text_equal(symbol.name, name))
            return true;
    return false;
}

/* FNV-1a */
static uint64_t add_to_sum(uint64_t sum, struct unpack bytes)
{
    for (size_t i = 0; i < bytes.left && i < MOST_BYTES_SUMMED; i++)
        sum = (sum ^ (unsigned char)bytes.at[i]) * 0x100000001b3;
    return sum;
}

char *elf_build_id(const struct elf *elf)
{
    struct buffer hex = {0};
    for (size_t i = 0; i < elf->build_id.left; i++)
        buffer_format(&hex, "%02x", (unsigned char)elf->build_id.at[i]);
    /* No build id: hash the length, the first bytes and the symbol table. Almost any change to a
     * library alters one of them. */
    if (hex.length == 0 && elf->bytes.left)
        buffer_format(&hex, "%016" PRIx64,
                      add_to_sum(add_to_sum(elf->bytes.left, elf->bytes), elf->symbols));
    return buffer_take(&hex);
}

static const char *machine_name(unsigned machine)
{
    static const char *const names[] = {
        [EM_386] = "i386",        [EM_X86_64] = "x86-64", [EM_ARM] = "arm",
        [EM_AARCH64] = "aarch64", [EM_PPC] = "ppc",       [EM_PPC64] = "ppc64",
        [EM_S390] = "s390",       [EM_RISCV] = "riscv",   [EM_IA_64] = "ia64",
    };
    return machine < COUNT_OF(names) && names[machine] ? names[machine] : "an unknown machine";
}

static char *describe_flaw(const struct elf *elf, const struct elf *own)
{
    if (elf->bytes.left == 0)
        return text_copy("is empty");
    if (!elf->is_elf)
        return text_copy("is not an ELF file");
    if (elf->bits != OWN_BITS)
        return text_format("is %u-bit, not %d-bit (wrong ELF class)", elf->bits, OWN_BITS);
    if (own->is_elf && (elf->machine != own->machine || elf->is_big_endian != own->is_big_endian))
        return text_format("is built for another architecture: %s%s, not %s",
                           elf->is_big_endian ? "big-endian " : "", machine_name(elf->machine),
                           machine_name(own->machine));
    if (elf->type != ET_EXEC && elf->type != ET_DYN)
        return text_copy("is an ELF file, but not a linked one");
    return elf->is_truncated ? text_format("is truncated, at %zu bytes", elf->bytes.left) : NULL;
}

char *elf_flaw(const char *path)
{
    if (access(path, R_OK) < 0)
        return text_format("cannot be read: %s", strerror(errno));
    if (file_is_directory(path))
        return text_copy("is a directory");
    struct elf elf = elf_open(path);
    struct elf own = elf_open("/proc/self/exe");
    char *flaw = describe_flaw(&elf, &own);
    elf_close(&elf);
    elf_close(&own);
    return flaw;
}

void elf_file_needs(const char *path, struct list *sonames)
{
    struct elf elf = elf_open(path);
    elf_needed(&elf, sonames);
    elf_close(&elf);
}
