/* The process that answers a diagnose request: `minirun-keeper --diagnose`. It passes failures to
 * failure.c and logs to dlopen_log.c.
 *
 * The other requests ask whether a program would load, and are answered here. Nothing has failed
 * yet, so the loader is the only source. A fault that the real run might survive is only a
 * warning. */
#include "diagnose/serve.h"

#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "diagnose/command.h"
#include "diagnose/dlopen_log.h"
#include "diagnose/elf.h"
#include "diagnose/exec.h"
#include "diagnose/explain.h"
#include "diagnose/failure.h"
#include "diagnose/mpi_library.h"
#include "diagnose/plugins.h"
#include "diagnose/unversioned.h"

#include <limits.h>
#include <sys/resource.h>
#include <unistd.h>

static void check_programs(const struct diagnose_request *request, const struct command *command,
                           struct diagnosis *diagnosis)
{
    if (request->argv.count)
        diagnosis_add(diagnosis, exec_examine(request, request->argv.items[0], 0));
    for (size_t i = 0; i < command->count && !finding_first_failure(diagnosis->findings); i++) {
        /* A wrapper may not run all that it names, or may yet supply what they lack. */
        const struct load_map *program = &command->programs[i];
        const bool is_certain =
            i == 0 || (program == command->main_program && !command->may_change_path);
        diagnosis_add_as(diagnosis, explain_load_map(request, program, SYMBOLS_COUNT),
                         is_certain ? STATUS_CANNOT_LOAD : DIAGNOSIS_WARNING);
    }
}

/* An object is either another program, or a plug-in that the program opens. */
static void check_object(const struct diagnose_request *request, const struct load_map *program,
                         const char *name, struct diagnosis *diagnosis)
{
    struct elf elf = elf_open(name);
    const bool is_program = elf_is_program(&elf);
    elf_close(&elf);
    struct load_map map = is_program ? load_map_of_program(request, name, name)
                                     : plugins_open(request, program, name, diagnosis);
    load_map_list(&map, diagnosis);
    if (request->purpose != DIAGNOSE_LIBRARIES)
        diagnosis_add(diagnosis, is_program ? explain_load_map(request, &map, SYMBOLS_COUNT)
                                            : plugins_explain(request, &map, name, SYMBOLS_COUNT));
    load_map_clear(&map);
}

/* When no errors are wanted, one run of the loader is enough for all the shared objects. */
static void list_objects(const struct diagnose_request *request, const struct load_map *program,
                         struct diagnosis *diagnosis)
{
    struct list shared = {0};
    for (size_t i = 0; i < request->objects.count; i++) {
        const char *name = request->objects.items[i];
        struct elf elf = elf_open(name);
        if (elf_is_program(&elf))
            check_object(request, program, name, diagnosis);
        else if (elf.dynamic.left || !file_exists(name))
            list_add(&shared, name);
        elf_close(&elf);
    }
    struct load_map all = load_map_of_plugins(request, program, &shared);
    load_map_list(&all, diagnosis);
    load_map_clear(&all);
    list_clear(&shared);
}

/* They go by their sonames, since the names of the files change with the version. */
static void list_opened_mpi(const struct diagnose_request *request, const struct load_map *program,
                            struct diagnosis *diagnosis)
{
    for (size_t i = 0; i < diagnosis->library_count; i++)
        if (mpi_library_has_name(text_base_name(diagnosis->libraries[i].name)))
            return;
    struct load_map map = {.objects = memory_new(request->objects.count + 1, sizeof *map.objects)};
    map.objects[map.count++] = (struct loaded){
        .name = text_copy(program->count ? program->objects[0].name : "the program"),
        .path = text_copy("")};
    for (size_t i = 0; i < request->objects.count; i++) {
        const char *path = request->objects.items[i];
        struct elf elf = elf_open(path);
        if (*elf.soname)
            map.objects[map.count++] =
                (struct loaded){.name = text_copy(elf.soname), .path = text_copy(path)};
        elf_close(&elf);
    }
    load_map_list(&map, diagnosis);
    diagnosis_add(diagnosis, mpi_library_examine(&map));
    load_map_clear(&map);
}

static void check_load(struct diagnose_request *request, struct diagnosis *diagnosis)
{
    /* The loader takes a bare name for a soname. The user means the file, if one exists. */
    for (char **name = request->objects.items; name && *name; name++)
        if (file_exists(*name))
            text_replace(name, text_join_path(request->directory, *name));
    struct command command;
    command_follow(&command, request, diagnosis);
    if (request->purpose == DIAGNOSE_LIBRARIES) {
        list_objects(request, command.main_program, diagnosis);
    } else if (request->purpose == DIAGNOSE_BUILDS) {
        list_opened_mpi(request, command.main_program, diagnosis);
    } else {
        check_programs(request, &command, diagnosis);
        const bool program_loads = !finding_first_failure(diagnosis->findings);
        for (size_t i = 0; i < request->objects.count; i++)
            check_object(request, command.main_program, request->objects.items[i], diagnosis);
        if (request->purpose == DIAGNOSE_LOAD_WITH_PLUGINS && program_loads)
            plugins_check_all(request, command.main_program, diagnosis);
        unversioned_examine(request, diagnosis, DIAGNOSIS_WARNING);
    }
    command_clear(&command);
}

/* Works in the job's directory, so that relative paths mean here what they meant to the program. */
static struct diagnosis answer(struct diagnose_request *request)
{
    static char here[PATH_MAX];
    if ((!*request->directory || chdir(request->directory) == 0) && *request->directory != '/' &&
        getcwd(here, sizeof here))
        request->directory = here;
    /* A truncated library crashes the loader. Do not leave a core file in the job's directory. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    struct diagnosis diagnosis = {0};
    if (request->purpose == DIAGNOSE_FAILURE)
        failure_diagnose(request, &diagnosis);
    else if (request->purpose == DIAGNOSE_DLOPEN_LOGS)
        dlopen_log_explain(request, &diagnosis);
    else
        check_load(request, &diagnosis);
    return diagnosis;
}

int serve_diagnose_request(void)
{
    struct buffer packed = {0};
    struct buffer reply = {0};
    file_read_to_end(STDIN_FILENO, DIAGNOSE_LONGEST_REQUEST, &packed);
    struct unpack in = unpack_buffer(&packed);
    struct diagnose_request request = diagnose_request_unpack(&in);
    struct diagnosis diagnosis = in.failed ? (struct diagnosis){0} : answer(&request);
    diagnosis_pack(&reply, &diagnosis);
    const bool answered =
        !in.failed && file_write_all(STDOUT_FILENO, reply.bytes, reply.length) == 0;
    diagnosis_clear(&diagnosis);
    list_clear(&request.argv);
    list_clear(&request.environment);
    list_clear(&request.objects);
    buffer_clear(&packed);
    buffer_clear(&reply);
    return answered ? 0 : STATUS_OWN_FAILURE;
}
