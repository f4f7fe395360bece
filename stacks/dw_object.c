/* Finds an object's symbols and debug data, and remembers what it has looked up. */
#include "stacks/dw_object.h"

#include "common/memory.h"
#include "common/text.h"
#include "stacks/dw_lines.h"
#include "stacks/names.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LARGEST_OBJECT ((Dwarf_Addr)1 << 40)

/* Their lines help nobody, and their debug files are slow to unpack. */
#define SYSTEM_LIBRARIES "libc.so* libc-* libpthread* ld-* libm.so* libstdc++* libgomp*"

struct place {
    uint64_t distance;
    const char *symbol;
    bool has_read_lines;
    struct stack lines;
};

struct object {
    int fd;
    char *path;
    char *name;
    Dwarf_Addr base;
    Dwfl_Module *module; /* in a session of its own; NULL until it is needed */
    Dwarf_Addr bias;
    void *places; /* a tsearch tree */
};

static int find_elf(Dwfl_Module *module, void **object, const char *name, Dwarf_Addr base,
                    char **path, Elf **elf)
{
    (void)module, (void)name, (void)base, (void)path, (void)elf;
    return *object ? dup(((const struct object *)*object)->fd) : -1;
}

static bool has_build_id_of(int fd, Dwfl_Module *module)
{
    const unsigned char *wanted = NULL;
    const void *found = NULL;
    GElf_Addr where = 0;
    const int length = dwfl_module_build_id(module, &wanted, &where);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    const bool is_same = elf && length > 0 && dwelf_elf_gnu_build_id(elf, &found) == length &&
                         memcmp(wanted, found, (size_t)length) == 0;
    elf_end(elf);
    return is_same;
}

static int open_linked_debug_file(Dwfl_Module *module, const struct object *object,
                                  const char *link)
{
    char *directory = text_directory_name(object->path);
    struct list paths = {0};
    list_format(&paths, "%s/%s", directory, link);
    list_format(&paths, "%s/.debug/%s", directory, link);
    int fd = -1;
    for (size_t i = 0; i < paths.count && fd < 0; i++) {
        fd = open(paths.items[i], O_RDONLY | O_NONBLOCK);
        if (fd >= 0 && !has_build_id_of(fd, module)) {
            close(fd);
            fd = -1;
        }
    }
    list_clear(&paths);
    free(directory);
    return fd;
}

/* Not libdw's standard search, which goes on to ask debuginfod servers. */
static int find_debug_file(Dwfl_Module *module, void **object, const char *name, Dwarf_Addr base,
                           const char *file, const char *link, GElf_Word crc, char **path)
{
    if (text_matches(text_base_name(name), SYSTEM_LIBRARIES))
        return -1;
    const int fd = dwfl_build_id_find_debuginfo(module, object, name, base, file, link, crc, path);
    return fd >= 0 || !link || !crc ? fd : open_linked_debug_file(module, *object, link);
}

static int find_no_debug_file(Dwfl_Module *module, void **object, const char *name, Dwarf_Addr base,
                              const char *file, const char *link, GElf_Word crc, char **path)
{
    (void)module, (void)object, (void)name, (void)base, (void)file, (void)link, (void)crc;
    *path = NULL;
    return -1;
}

const Dwfl_Callbacks object_unwinding_callbacks = {.find_elf = find_elf,
                                                   .find_debuginfo = find_no_debug_file};

struct object *object_create(int fd, const char *path, const char *name, uint64_t base)
{
    struct object *object = memory_new(1, sizeof *object);
    *object =
        (struct object){.fd = fd, .path = text_copy(path), .name = text_copy(name), .base = base};
    return object;
}

const char *object_name(const struct object *object)
{
    return object->name;
}

void object_attach(struct object *object, Dwfl_Module *module)
{
    void **slot = NULL;
    if (dwfl_module_info(module, &slot, NULL, NULL, NULL, NULL, NULL, NULL))
        *slot = object;
}

static void load(struct object *object)
{
    if (object->module)
        return;
    static const Dwfl_Callbacks callbacks = {.find_elf = find_elf,
                                             .find_debuginfo = find_debug_file};
    Dwfl *session = dwfl_begin(&callbacks);
    object->module =
        dwfl_report_module(session, object->name, object->base, object->base + LARGEST_OBJECT);
    dwfl_report_end(session, NULL, NULL);
    object_attach(object, object->module);
    if (!dwfl_module_getelf(object->module, &object->bias))
        object->bias = object->base;
}

bool object_find_symbol(struct object *object, const char *name, uint64_t *distance)
{
    load(object);
    const size_t length = strlen(name);
    for (int i = dwfl_module_getsymtab(object->module) - 1; i > 0; i--) {
        GElf_Sym symbol;
        GElf_Addr address = 0;
        const char *found =
            dwfl_module_getsym_info(object->module, i, &symbol, &address, NULL, NULL, NULL);
        if (found && text_starts(found, name) && strchr("@", found[length]) &&
            symbol.st_shndx != SHN_UNDEF) {
            *distance = address - object->base;
            return true;
        }
    }
    return false;
}

uint64_t object_preferred_start(struct object *object)
{
    load(object);
    return object->base - object->bias;
}

uint64_t object_entry(struct object *object)
{
    const uint64_t start = object_preferred_start(object);
    GElf_Ehdr header;
    Elf *elf = dwfl_module_getelf(object->module, &(GElf_Addr){0});
    return gelf_getehdr(elf, &header) ? header.e_entry - start : 0;
}

uint64_t object_size(struct object *object)
{
    const uint64_t start = object_preferred_start(object);
    Elf *elf = dwfl_module_getelf(object->module, &(GElf_Addr){0});
    uint64_t size = 0;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            size = segment.p_vaddr + segment.p_memsz - start;
    return size;
}

static int by_distance(const void *one, const void *other)
{
    const uint64_t first = ((const struct place *)one)->distance;
    const uint64_t second = ((const struct place *)other)->distance;
    return (first > second) - (first < second);
}

static struct place *find_place(struct object *object, uint64_t distance)
{
    struct place *const *known =
        tfind(&(struct place){.distance = distance}, &object->places, by_distance);
    if (known)
        return *known;
    load(object);
    GElf_Off into = 0;
    GElf_Sym symbol = {0};
    const char *name = dwfl_module_addrinfo(object->module, object->base + distance, &into, &symbol,
                                            NULL, NULL, NULL);
    struct place *place = memory_new(1, sizeof *place);
    /* libdw also offers the nearest label, which in a stripped file belongs to something else. */
    *place = (struct place){.distance = distance, .symbol = into < symbol.st_size ? name : NULL};
    tsearch(place, &object->places, by_distance);
    return place;
}

const char *object_symbol(struct object *object, uint64_t distance)
{
    return find_place(object, distance)->symbol;
}

void object_add_frames(struct object *object, uint64_t distance, bool with_lines,
                       struct stack *stack)
{
    struct place *place = find_place(object, distance);
    const struct frame plain = {.function = names_demangle(place->symbol ? place->symbol : ""),
                                .object = object->name,
                                .offset = object->base + distance - object->bias};
    if (with_lines && !place->has_read_lines)
        lines_add_frames(object->module, object->base + distance, &plain, &place->lines);
    place->has_read_lines |= with_lines;
    for (size_t i = 0; i < place->lines.frame_count; i++)
        stack_add_frame(stack, &place->lines.frames[i]);
    if (place->lines.frame_count == 0)
        stack_add_frame(stack, &plain);
    free(plain.function);
}
