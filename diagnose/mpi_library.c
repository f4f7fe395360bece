/* An MPI library's family is told by a symbol that its mpi.h refers to. MPICH and its relatives
 * share one ABI. Open MPI changes its own with the soname. */
#include "diagnose/mpi_library.h"

#include "common/text.h"
#include "diagnose/elf.h"

#include <stdlib.h>
#include <string.h>

enum family { FAMILY_NONE, FAMILY_OPEN_MPI, FAMILY_MPICH };

static const char *const family_names[] = {
    [FAMILY_OPEN_MPI] = "Open MPI", [FAMILY_MPICH] = "MPICH or a relative"};

struct mpi_library {
    const struct loaded *object;
    enum family family;
    char *soname;
};

bool mpi_library_has_name(const char *name)
{
    return text_matches(name, "libmpi.* libmpi_* libmpich* libmpifort* libmpicxx*");
}

bool mpi_library_is_needed_by(const char *path)
{
    struct list needed = {0};
    elf_file_needs(path, &needed);
    bool is_needed = false;
    for (size_t i = 0; i < needed.count; i++)
        is_needed |= mpi_library_has_name(needed.items[i]);
    list_clear(&needed);
    return is_needed;
}

bool mpi_library_is_intel(const char *path)
{
    static const char mark[] = "I_MPI_ROOT";
    struct elf elf = elf_open(path);
    const bool is_intel = text_starts(elf.soname, "libmpi.so.12") &&
                          memmem(elf.bytes.at, elf.bytes.left, mark, strlen(mark));
    elf_close(&elf);
    return is_intel;
}

bool mpi_library_mentions(const char *path, const char *text)
{
    struct elf elf = elf_open(path);
    const bool mentions = elf.bytes.at && memmem(elf.bytes.at, elf.bytes.left, text, strlen(text));
    elf_close(&elf);
    return mentions;
}

static struct mpi_library identify(const struct loaded *object)
{
    struct mpi_library library = {.object = object};
    if (!*object->path || !mpi_library_has_name(text_base_name(object->name)))
        return library;
    struct elf elf = elf_open(object->path);
    if (elf_defines(&elf, "PMPI_Init") && elf_defines(&elf, "ompi_mpi_comm_world"))
        library.family = FAMILY_OPEN_MPI;
    else if (elf_defines(&elf, "PMPI_Init") && elf_defines(&elf, "MPIR_Dup_fn"))
        library.family = FAMILY_MPICH;
    library.soname = text_copy(elf.soname);
    elf_close(&elf);
    return library;
}

static enum family family_by_name(const struct mpi_library *library)
{
    const char *name = text_base_name(library->object->name);
    if (text_matches(name, "libmpi.so.40* libmpi.so.20*"))
        return FAMILY_OPEN_MPI;
    /* Open MPI 1.10 was libmpi.so.12 too. */
    if (text_starts(name, "libmpich") ||
        (text_starts(name, "libmpi.so.12") && !text_equal(library->soname, "libmpi.so.12")))
        return FAMILY_MPICH;
    return library->family;
}

static void add_library(struct finding *warning, const struct load_map *map,
                        const struct mpi_library *library)
{
    const struct loaded *user = load_map_user(map, library->object);
    finding_detail(warning, DETAIL_LOADED, "%s (%s), for %s", library->object->path,
                   family_names[library->family], load_map_label(map, user ? user : map->objects));
}

static struct finding *warn_of_name(const struct load_map *map, const struct mpi_library *library)
{
    const char *name = text_base_name(library->object->name);
    struct finding *warning =
        finding_create(STAGE_PROGRAM, FINDING_MIXED_MPI, name, "%s should be %s, but is %s", name,
                       family_names[family_by_name(library)], family_names[library->family]);
    add_library(warning, map, library);
    char *real_path = realpath(library->object->path, NULL);
    if (real_path && !text_equal(real_path, library->object->path))
        finding_detail(warning, DETAIL_NOTE, "that is a link to %s", real_path);
    free(real_path);
    finding_detail(warning, DETAIL_TRY,
                   "have the loader find the library that the program was built with");
    return finding_as_warning(warning);
}

static struct finding *warn_of_two(const struct load_map *map, const struct mpi_library *first,
                                   const struct mpi_library *second)
{
    const char *name = text_base_name(second->object->name);
    struct finding *warning = finding_create(
        STAGE_PROGRAM, FINDING_MIXED_MPI, name, "%s loads two MPI libraries, %s and %s",
        load_map_label(map, map->objects), text_base_name(first->object->name), name);
    add_library(warning, map, first);
    add_library(warning, map, second);
    finding_detail(warning, DETAIL_SO, "the first gets the calls that are meant for the second");
    finding_detail(warning, DETAIL_TRY, "build all parts of the program with one MPI library");
    return finding_as_warning(warning);
}

static bool share_abi(const struct mpi_library *one, const struct mpi_library *other)
{
    return one->family == other->family &&
           (one->family == FAMILY_MPICH || text_equal(one->soname, other->soname));
}

struct finding *mpi_library_examine(const struct load_map *map)
{
    struct finding *warnings = NULL;
    struct mpi_library first = {0};
    for (size_t i = 1; i < map->count; i++) {
        const struct mpi_library library = identify(&map->objects[i]);
        if (library.family && family_by_name(&library) != library.family)
            finding_append(&warnings, warn_of_name(map, &library));
        else if (library.family && first.family && !share_abi(&first, &library))
            finding_append(&warnings, warn_of_two(map, &first, &library));
        if (library.family && !first.family)
            first = library;
        else
            free(library.soname);
    }
    free(first.soname);
    return warnings;
}
