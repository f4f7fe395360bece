/* Would it load? Nothing has failed yet, so the loader's word is all there is to go by. A fault
 * that the real run might get past is only a warning. */
#include "diagnose/preflight.h"

#include "common/file.h"
#include "common/text.h"
#include "diagnose/command.h"
#include "diagnose/elf.h"
#include "diagnose/exec.h"
#include "diagnose/explain.h"
#include "diagnose/plugins.h"
#include "diagnose/unversioned.h"

static void check_programs(const struct inquiry *inquiry, const struct command *command,
                           struct verdict *verdict)
{
    if (inquiry->argv.count)
        verdict_add(verdict, exec_examine(inquiry, inquiry->argv.items[0], 0));
    for (size_t i = 0; i < command->count && !verdict_has_failure(verdict); i++) {
        /* A wrapper may not run all that it names, or may yet supply what they lack. */
        const struct load_map *program = &command->programs[i];
        const bool is_certain = i == 0 || (program == command->host && !command->may_change_path);
        verdict_add_as(verdict, explain_load_map(inquiry, program, SYMBOLS_COUNT),
                       is_certain ? STATUS_CANNOT_LOAD : VERDICT_WARNING);
    }
}

/* An object is a further program, or else something that the program opens. */
static void check_object(const struct inquiry *inquiry, const struct load_map *host,
                         const char *name, struct verdict *verdict)
{
    struct elf elf = elf_open(name);
    const bool is_program = elf_is_program(&elf);
    elf_close(&elf);
    struct load_map map = is_program ? load_map_of_program(inquiry, name, name)
                                     : plugins_open(inquiry, host, name, verdict);
    load_map_list(&map, verdict);
    if (inquiry->purpose != INQUIRY_LIBRARIES)
        verdict_add(verdict, is_program ? explain_load_map(inquiry, &map, SYMBOLS_COUNT)
                                        : plugins_explain(inquiry, &map, name, SYMBOLS_COUNT));
    load_map_clear(&map);
}

/* Where no complaint is wanted, one run of the loader serves all the shared objects. */
static void list_objects(const struct inquiry *inquiry, const struct load_map *host,
                         struct verdict *verdict)
{
    struct list shared = {0};
    for (size_t i = 0; i < inquiry->objects.count; i++) {
        const char *name = inquiry->objects.items[i];
        struct elf elf = elf_open(name);
        if (elf_is_program(&elf))
            check_object(inquiry, host, name, verdict);
        else if (elf.dynamic.left || !file_exists(name))
            list_add(&shared, name);
        elf_close(&elf);
    }
    struct load_map all = load_map_of_plugins(inquiry, host, &shared);
    load_map_list(&all, verdict);
    load_map_clear(&all);
    list_clear(&shared);
}

void preflight_perform(struct inquiry *inquiry, struct verdict *verdict)
{
    /* To the loader a bare name is a soname; to the user it is a file, if there is one. */
    for (char **name = inquiry->objects.items; name && *name; name++)
        if (file_exists(*name))
            text_replace(name, text_join_path(inquiry->directory, *name));
    struct command command;
    command_follow(&command, inquiry, verdict);
    if (inquiry->purpose == INQUIRY_LIBRARIES) {
        list_objects(inquiry, command.host, verdict);
    } else {
        check_programs(inquiry, &command, verdict);
        const bool program_loads = !verdict_has_failure(verdict);
        for (size_t i = 0; i < inquiry->objects.count; i++)
            check_object(inquiry, command.host, inquiry->objects.items[i], verdict);
        if (inquiry->purpose == INQUIRY_LOAD_WITH_PLUGINS && program_loads)
            plugins_check_all(inquiry, command.host, verdict);
        unversioned_examine(inquiry, verdict, VERDICT_WARNING);
    }
    command_clear(&command);
}
