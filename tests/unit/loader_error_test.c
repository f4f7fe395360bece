/* The messages of the loader, of shells and of LD_DEBUG, as glibc, bash and dash write them. */
#include "common/memory.h"
#include "common/text.h"
#include "diagnose/dlopen_log.h"
#include "diagnose/evidence.h"

#include <setjmp.h>
#include <stdlib.h>

#include <cmocka.h>

#define ABSENT ": cannot open shared object file: No such file or directory"

static void reads_each_loader_error(void **state)
{
    (void)state;
    static const struct {
        const char *line;
        enum loader_error_kind kind;
        const char *fields; /* program|object|user|detail */
    } cases[] = {
        {"./app: error while loading shared libraries: libx.so.1" ABSENT, LOADER_ERROR_MISSING,
         "./app|libx.so.1||"},
        {"/my apps/a: error while loading shared libraries: /my libs/x.so: file too short",
         LOADER_ERROR_UNUSABLE, "/my apps/a|/my libs/x.so||file too short"},
        {"app: error while loading shared libraries: x.so: wrong ELF class: ELFCLASS32",
         LOADER_ERROR_MISSING, "app|x.so||"},
        {"ImportError: libcuda.so.1" ABSENT, LOADER_ERROR_MISSING, "|libcuda.so.1||"},
        {"[n3:812] mca: base: unable to open mca_btl_uct: libuct.so.0" ABSENT " (ignored)",
         LOADER_ERROR_MISSING, "|libuct.so.0||"},
        {"dlopen failed with libx.so" ABSENT, LOADER_ERROR_MISSING, "|libx.so||"},
        {"./app: /lib/libc.so.6: version `GLIBC_2.38' not found (required by ./app)",
         LOADER_ERROR_VERSION, "./app|/lib/libc.so.6|./app|GLIBC_2.38"},
        {"./app: symbol lookup error: /l/x.so: undefined symbol: f, version V_1",
         LOADER_ERROR_SYMBOL, "./app||/l/x.so|f"},
        {"  /R/libs/x.so: undefined symbol: ompi_mpi_int", LOADER_ERROR_SYMBOL,
         "||/R/libs/x.so|ompi_mpi_int"},
        {"undefined symbol: f\t(/l/x.so)", LOADER_ERROR_SYMBOL, "||/l/x.so|f"},
        {"./app: relocation error: ./app: symbol f, version V_1 not defined in file libx.so with "
         "link time reference",
         LOADER_ERROR_SYMBOL, "./app||./app|f"},
        {"./app: CPU ISA level is lower than required", LOADER_ERROR_CPU, "|./app||"},
        {"ERROR: ld.so: object 'x.so' from LD_PRELOAD cannot be preloaded (cannot open shared "
         "object file): ignored.",
         LOADER_ERROR_PRELOAD, "|x.so||cannot open shared object file"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct loader_error *found = NULL;
        loader_error_parse(&found, cases[i].line);
        loader_error_parse(&found, cases[i].line);
        char *fields = found ? text_format("%s|%s|%s|%s", found->program, found->object,
                                           found->user, found->detail)
                             : text_copy("nothing");
        assert_string_equal(fields, cases[i].fields);
        assert_true(found && found->kind == cases[i].kind && !found->next);
        free(fields);
        loader_error_destroy(found);
    }
}

static void other_words_are_no_loader_error(void **state)
{
    (void)state;
    struct loader_error *found = NULL;
    loader_error_parse(&found,
                       "input.dat: No such file or directory\n"
                       "version 3 not found\n"
                       "undefined symbol\n"
                       "parser.y: undefined symbol: expression\n"
                       "input.dat: file too short\n"
                       ": : : : : : : : : : : : : : : : : : : : : \n"
                       "./app: /l/x.so: no version information available (required by x)\n");
    assert_null(found);
}

static void reads_the_command_that_a_wrapper_could_not_run(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"./run.sh: line 3: solver: command not found\n", "solver"},
        {"./run.sh: 3: exec: ./solver: not found\n", "./solver"},
        {"bash: ./job: /bin/zsh: bad interpreter: No such file or directory\n", "./job"},
        {"env: \u2018./solver\u2019: Permission denied\n", "./solver"},
        {"timeout: failed to run command 'solver': No such file or directory\n", "solver"},
        {"solver: input.dat: No such file or directory\n", "nothing"},
        {"sh: 1: module: not found\nand it went on\n", "nothing"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *command = loader_error_failed_command(cases[i][0]);
        assert_string_equal(command ? command : "nothing", cases[i][1]);
        free(command);
    }
}

static void finds_the_failures_in_a_dlopen_log(void **state)
{
    (void)state;
    struct dlopen_log log = {0};
    dlopen_log_parse(&log,
                     "  7:\tfile=absent.so [0];  dynamically loaded by ./app [0]\n"
                     "  7:\tfile=./good.so [0];  dynamically loaded by ./app [0]\n"
                     "  7:\tfile=./good.so [0];  generating link map\n"
                     "  7:\tcalling init: ./good.so\n"
                     "  7:\topening file=./good.so [0]; direct_opencount=1\n"
                     "  7:\t./good.so: error: symbol lookup error: undefined symbol: optional "
                     "(fatal)\n"
                     "  7:\tfile=./good.so [0];  destroying link map\n"
                     "  7:\tfile=./needy.so [0];  dynamically loaded by /l/libmpi.so [0]\n"
                     "  7:\tfile=./needy.so [0];  generating link map\n"
                     "  7:\tfile=libx.so [0];  needed by ./needy.so [0]\n"
                     "  7:\tfile=./needy.so [0];  destroying link map\n"
                     "  7:\tfile=absent.so [0];  dynamically loaded by ./app [0]\n");
    struct buffer found = {0};
    for (const struct failed_dlopen *one = log.failures; one; one = one->next)
        buffer_format(&found, "%s,%s,%s ", one->file, one->caller,
                      one->loader_error ? one->loader_error->object : "");
    assert_string_equal(buffer_text(&found), "absent.so,./app, ./needy.so,/l/libmpi.so,libx.so ");
    assert_true(log.opened.count == 1 && list_contains(&log.opened, "./good.so"));
    buffer_clear(&found);
    dlopen_log_clear(&log);
}

static void the_gist_keeps_libraries_and_drops_numbers(void **state)
{
    (void)state;
    char *gist =
        evidence_gist("[fir:812] rank7: /l/libx2.so.1(run+0x1f)[0x7f12] failed", "fir.lab");
    assert_string_equal(gist, "/l/libx2.so.1 run failed ");
    free(gist);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_each_loader_error),
        cmocka_unit_test(other_words_are_no_loader_error),
        cmocka_unit_test(reads_the_command_that_a_wrapper_could_not_run),
        cmocka_unit_test(finds_the_failures_in_a_dlopen_log),
        cmocka_unit_test(the_gist_keeps_libraries_and_drops_numbers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
