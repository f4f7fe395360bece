/* Finds the file and the place that each printed frame stands for.
 *
 * Open MPI and UCX name the object. gfortran gives lines where there is debug data, and otherwise
 * only addresses. Those of the program can still be read, since its entry point is the last frame.
 */
#include "stacks/dw_resolve.h"

#include "common/memory.h"
#include "common/text.h"
#include "diagnose/backtrace.h"
#include "diagnose/command.h"
#include "diagnose/wrapper.h"
#include "stacks/dw_calls.h"
#include "stacks/names.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SIGNAL_RETURNERS "libc.so* libc-* libpthread* linux-vdso*"

enum {
    PAGE_MASK = 0xfff,
    ENTRY_CODE_SIZE = 0x40,
    MOST_HANDLER_FRAMES = 6,
    GFORTRAN_HANDLER_FRAMES = 3
};

struct known_file {
    const char *name;
    struct object *object; /* NULL if it cannot be read, or has changed */
};

struct resolving {
    struct diagnose_request *request;
    double began;
    struct printed_backtrace printed;
    struct command command; /* followed only if need be */
    struct known_file *files;
    size_t file_count;
    /* For gfortran: */
    struct object *program;
    uint64_t program_start;
    struct finding *problem;
};

static const struct list *files_of_command(struct resolving *resolving)
{
    struct diagnosis unused = {0};
    if (!resolving->command.main_program)
        command_follow(&resolving->command, resolving->request, &unused);
    diagnosis_clear(&unused);
    return &resolving->command.files;
}

static void add_after_change_of_directory(const struct resolving *resolving, const char *name,
                                          struct list *paths)
{
    const struct diagnose_request *request = resolving->request;
    struct list directories =
        wrapper_list_directories(&request->argv, resolving->command.files.items[0],
                                 &request->environment, request->directory);
    for (size_t i = 0; i < directories.count; i++)
        list_adopt(paths, text_join_path(directories.items[i], name));
    list_clear(&directories);
}

/* The program goes by its argv[0], and a wrapper may have changed directory first. */
static struct list list_candidates(struct resolving *resolving, const char *name)
{
    const struct diagnose_request *request = resolving->request;
    const char *base_name = text_base_name(name);
    struct list paths = {0};
    if (*name != '/' && text_equal(base_name, text_base_name(request->argv.items[0])))
        name = request->argv.items[0];
    else if (*name != '/' && files_of_command(resolving)->count > 0)
        add_after_change_of_directory(resolving, name, &paths);
    char *path = spawn_find_program(name, &request->environment, request->directory);
    if (path)
        list_adopt(&paths, path);
    if (*name == '/' || name == request->argv.items[0])
        return paths;
    const struct list *files = files_of_command(resolving);
    for (size_t i = 0; i < files->count; i++)
        if (text_equal(text_base_name(files->items[i]), base_name))
            list_add(&paths, files->items[i]);
    list_adopt(&paths, text_join_path(request->directory, base_name));
    return paths;
}

/* A whole backtrace ends at the program's entry point. That tells it from a namesake. */
static bool fits_backtrace(const struct printed_backtrace *printed, struct object *object)
{
    const struct printed_frame *last = &printed->frames[printed->count - 1];
    if (printed->count < 2 || !text_equal(last[-1].symbol, "__libc_start_main") ||
        !text_equal(last->object, object_name(object)))
        return true;
    return ((last->address - object_entry(object)) & PAGE_MASK) < ENTRY_CODE_SIZE;
}

static void note_problem(struct resolving *resolving, const char *name, const char *what)
{
    struct finding *problem = finding_create(STAGE_RUN, FINDING_NO_STACKS, name,
                                             "stacks lack their lines: %s %s", name, what);
    finding_detail(problem, DETAIL_TRY,
                   "--stacks always, which reads the files that the rank has open");
    finding_append(&resolving->problem, finding_as_warning(problem));
}

static struct object *open_object(struct resolving *resolving, const char *name)
{
    struct list paths = list_candidates(resolving, name);
    struct object *object = NULL;
    bool has_changed = false;
    for (size_t i = 0; i < paths.count && !object && !has_changed; i++) {
        struct stat file = {0};
        if (stat(paths.items[i], &file) < 0 || !S_ISREG(file.st_mode))
            continue;
        has_changed =
            (double)file.st_ctim.tv_sec + (double)file.st_ctim.tv_nsec / 1e9 > resolving->began;
        if (!has_changed)
            object = object_create(open(paths.items[i], O_RDONLY), paths.items[i], name, 0);
        if (object && !fits_backtrace(&resolving->printed, object))
            object = NULL;
    }
    if (!object && !text_starts(name, "linux-vdso"))
        note_problem(resolving, name,
                     has_changed ? "has changed since the rank started" : "was not found");
    list_clear(&paths);
    return object;
}

static struct object *find_object(struct resolving *resolving, const char *name)
{
    for (size_t i = 0; i < resolving->file_count; i++)
        if (text_equal(resolving->files[i].name, name))
            return resolving->files[i].object;
    struct object *object = open_object(resolving, name);
    resolving->files =
        memory_grow(resolving->files, resolving->file_count, sizeof *resolving->files);
    resolving->files[resolving->file_count++] = (struct known_file){name, object};
    return object;
}

/* Objects are loaded at whole pages, so the entry point keeps its place in its page. */
static void find_program_by_entry(struct resolving *resolving)
{
    const struct printed_backtrace *printed = &resolving->printed;
    size_t last = printed->count - 1;
    last -= last > 0 && printed->frames[last].address == UINT64_MAX;
    const uint64_t address = printed->frames[last].address;
    if (*printed->frames[last].symbol)
        return;
    files_of_command(resolving);
    const struct load_map *map = resolving->command.main_program;
    struct object *program = map->count && map != &resolving->command.placeholder
                                 ? find_object(resolving, map->objects[0].path)
                                 : NULL;
    const uint64_t from_start = program ? address - object_entry(program) : 0;
    if (program && (from_start & PAGE_MASK) < ENTRY_CODE_SIZE) {
        resolving->program = program;
        resolving->program_start = from_start & ~(uint64_t)PAGE_MASK;
    }
}

/* Where it cannot be looked up, a frame is what the backtrace says. */
static const struct frame *tell(const struct printed_frame *printed)
{
    struct frame *frame = memory_new(1, sizeof *frame);
    *frame = (struct frame){.function = names_demangle(printed->symbol),
                            .file = printed->file,
                            .line = printed->line,
                            .object = printed->object,
                            .offset = *printed->symbol ? 0 : printed->offset};
    const size_t length = strlen(frame->function);
    if (!*printed->object && length > 1 && text_ends(frame->function, "_") &&
        !text_ends(frame->function, "__"))
        frame->function[length - 1] = '\0'; /* gfortran adds it */
    return frame;
}

static struct call_site locate(struct resolving *resolving, const struct printed_frame *frame,
                               bool is_return_address)
{
    struct call_site site = {.address = frame->address, .told = tell(frame)};
    uint64_t start = 0;
    if (!*frame->object) {
        site.distance = frame->address - resolving->program_start;
        if (resolving->program && !frame->line && site.distance < object_size(resolving->program))
            site.object = resolving->program;
        else if (!*frame->symbol)
            site.address = 0; /* so that a run of unknown frames becomes one */
        return site;
    }
    struct object *object = find_object(resolving, frame->object);
    if (!object || (*frame->symbol && !object_find_symbol(object, frame->symbol, &start)))
        return site;
    site.object = object;
    site.distance =
        frame->has_offset ? start + frame->offset : frame->address - object_preferred_start(object);
    site.distance -= is_return_address;
    return site;
}

/* They end with the code through which a signal handler returns. */
static size_t count_handler_frames(const struct printed_backtrace *printed)
{
    if (printed->printer != PRINTER_MPI)
        return printed->printer == PRINTER_GFORTRAN_SIGNAL ? GFORTRAN_HANDLER_FRAMES : 0;
    for (size_t i = 0; i < printed->count && i < MOST_HANDLER_FRAMES; i++)
        if (text_matches(text_base_name(printed->frames[i].object), SIGNAL_RETURNERS))
            return i + 1;
    return 0;
}

static bool is_unknown(const struct call_site *site)
{
    return !site->object && site->address == 0;
}

/* Nothing that it allocates is freed: the process ends with its answer. */
struct stack resolve_backtrace(struct diagnose_request *request, double began)
{
    struct resolving resolving = {request, began, .printed = backtrace_parse(request->stderr_tail)};
    const struct printed_backtrace *printed = &resolving.printed;
    if (printed->count == 0 || request->argv.count == 0)
        return (struct stack){0};
    if (printed->printer != PRINTER_MPI)
        find_program_by_entry(&resolving);
    struct calls calls = {0};
    const size_t first = count_handler_frames(printed);
    for (size_t i = first; i < printed->count; i++)
        if (printed->frames[i].address != UINT64_MAX)
            calls_add(&calls, locate(&resolving, &printed->frames[i], i > first));
    bool knows_any = false;
    for (size_t i = 0; i < calls.count; i++) {
        knows_any |= !is_unknown(&calls.sites[i]);
        calls.sites[i].is_recursive &= !is_unknown(&calls.sites[i]);
    }
    /* gfortran's own library comes first. */
    if (knows_any && printed->printer == PRINTER_GFORTRAN_ERROR && is_unknown(calls.sites))
        calls_drop(&calls, 1);
    calls_trim(&calls, true, NULL, NULL);
    struct stack stack = knows_any ? calls_describe(&calls, true) : (struct stack){0};
    stack.problem = resolving.problem;
    return stack;
}
