/* What the dynamic loader would read from an ELF file. Any bytes are safe to parse: whatever lies
 * out of bounds reads as absent. */
#pragma once

#include "common/list.h"
#include "common/pack.h"

/* Strings point into the file's bytes and are empty when absent. */
struct elf {
    struct unpack bytes;
    bool is_mapped;
    bool is_elf;
    bool is_truncated; /* a segment ends past the end of the file */
    bool is_big_endian;
    unsigned bits;
    unsigned type;    /* ET_... */
    unsigned machine; /* EM_... */
    const char *interpreter;
    struct unpack build_id;
    /* The rest is read only from files of our own word size and byte order. */
    const char *soname;
    const char *rpath;
    const char *runpath;
    struct unpack dynamic, strings, symbols, symbol_versions, version_definitions;
};

enum { ELF_UNVERSIONED = 1, ELF_OLDEST_VERSION = 2 };

struct elf_symbol {
    const char *name;
    uint64_t address;
    bool is_defined;
    bool is_weak;
    bool is_superseded; /* name@VERSION rather than name@@VERSION */
    unsigned version;   /* an index; at most ELF_UNVERSIONED if it has none */
};

/* Borrows the bytes. */
struct elf elf_parse(const void *bytes, size_t length);
/* A file that cannot be read parses as an empty one. */
struct elf elf_open(const char *path);
void elf_close(struct elf *elf);

/* A few libraries can be run too, libc among them, but they have a soname. */
bool elf_is_program(const struct elf *elf);
void elf_needed(const struct elf *elf, struct list *sonames);
/* The same for the file at `path`. Adds nothing if it is not an ELF file. */
void elf_file_needs(const char *path, struct list *sonames);
/* Adds the symbol versions that it defines, oldest first. */
void elf_versions(const struct elf *elf, struct list *names);
/* NULL if it defines no version with this index. */
const char *elf_version_name(const struct elf *elf, unsigned version);
/* False past the last symbol. */
bool elf_symbol(const struct elf *elf, size_t index, struct elf_symbol *symbol);
bool elf_defines(const struct elf *elf, const char *name);
/* In hex. For a file without a build id, a checksum of parts of it. Allocated. */
char *elf_build_id(const struct elf *elf);

/* Why this node cannot load the file, as in "is 32-bit ...". Allocated; NULL if no fault is
 * found. */
char *elf_flaw(const char *path);
