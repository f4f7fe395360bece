/* Diagnose requests that ask whether a program would load, made to the real keeper about real
 * programs. Requests that follow a failure are tested with whole jobs. */
#include "common/file.h"
#include "common/text.h"
#include "diagnose/diagnose_request.h"

#include <setjmp.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

static char home[] = "/tmp/diagnose_test.XXXXXX";

static int shell(const char *directory, const char *command)
{
    struct capture capture;
    const int result =
        capture_run(&capture,
                    (struct spawn){.path = "/bin/sh",
                                   .argv = (char *[]){"sh", "-ec", (char *)command, home, NULL},
                                   .environment = environ,
                                   .directory = directory},
                    &(struct buffer){0});
    print_error("%s", buffer_text(&capture.errors));
    capture_clear(&capture);
    return result;
}

static int build_libraries(void **state)
{
    (void)state;
    char *build = file_beside_self("../..");
    const int result =
        mkdtemp(home) ? shell(build, "\"$(dirname " __FILE__ ")\"/../lab/libraries \"$0/sound\"")
                      : -1;
    free(build);
    return result;
}

static int remove_libraries(void **state)
{
    (void)state;
    file_remove_tree(home);
    return 0;
}

struct scene {
    const char *damage; /* shell commands, run in a fresh copy of the libraries */
    const char *command;
    const char *objects;
    const char *findings;  /* "KIND SUBJECT STATUS; " for each, with base names for paths */
    const char *libraries; /* the base names of those that are found in the copy */
};

static void check_diagnosis(const struct diagnosis *diagnosis, const struct scene *scene)
{
    struct buffer findings = {0};
    struct buffer libraries = {0};
    for (const struct finding *one = diagnosis->findings; one; one = one->next)
        buffer_format(&findings, "%s %s %d; ", finding_kind_name(one->kind),
                      text_base_name(one->subject), one->status);
    for (size_t i = 0; i < diagnosis->library_count; i++) {
        if (text_starts(diagnosis->libraries[i].path, home)) {
            buffer_separate(&libraries, " ");
            buffer_format(&libraries, "%s", text_base_name(diagnosis->libraries[i].name));
        }
    }
    assert_string_equal(buffer_text(&findings), scene->findings ? scene->findings : "");
    if (scene->libraries)
        assert_string_equal(buffer_text(&libraries), scene->libraries);
    buffer_clear(&findings);
    buffer_clear(&libraries);
}

static void check(enum diagnose_purpose purpose, struct scene scene)
{
    char *directory = text_join_path(home, "copy");
    assert_int_equal(shell(home, "rm -rf copy; cp -r sound copy"), 0);
    assert_int_equal(shell(directory, scene.damage ? scene.damage : ""), 0);
    struct diagnose_request request = {
        .purpose = purpose, .stage = STAGE_PROGRAM, .directory = directory};
    list_split(&request.argv, scene.command ? scene.command : "", " ");
    list_split(&request.objects, scene.objects ? scene.objects : "", " ");
    list_add(&request.environment, "LD_LIBRARY_PATH=lib");
    struct capture capture;
    int wait_status = -1;
    assert_int_equal(diagnose_request_start(&capture, &request), 0);
    waitpid(capture.pid, &wait_status, 0);
    assert_int_equal(wait_status, 0);
    struct diagnosis diagnosis = diagnose_request_finish(&capture, wait_status);
    check_diagnosis(&diagnosis, &scene);
    diagnosis_clear(&diagnosis);
    list_clear(&request.argv);
    list_clear(&request.objects);
    list_clear(&request.environment);
    free(directory);
}

static void a_sound_program_has_no_findings(void **state)
{
    (void)state;
    check(DIAGNOSE_LOAD,
          (struct scene){.command = "./app", .libraries = "app libsolver.so libdeep.so"});
    check(DIAGNOSE_LOAD, (struct scene){"echo 'int main(){}' | cc -static -x c -o static -",
                                        "./static", .libraries = "static"});
}

static void each_fault_of_a_program_is_found_once(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"rm app", "program-not-found app 127; "},
        {"chmod -x app", "program-not-executable app 126; "},
        {"cp spare/foreign/app .", "program-wrong-architecture app 126; "},
        {"rm lib/libdeep.so", "library-not-found libdeep.so 127; "},
        {"cp spare/old/* lib", "library-too-old libsolver.so 127; "},
        {"cp spare/hollow/* lib", "symbol-not-found deep 127; "},
        {"truncate -s 5000 lib/libdeep.so", "library-damaged libdeep.so 127; "},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        check(DIAGNOSE_LOAD, (struct scene){cases[i][0], "./app", .findings = cases[i][1]});
}

static void a_program_behind_a_wrapper_is_checked(void **state)
{
    (void)state;
    check(DIAGNOSE_LOAD, (struct scene){"rm lib/libdeep.so", "nice -n 5 ./app",
                                        .findings = "library-not-found libdeep.so 127; "});
    check(DIAGNOSE_LOAD, (struct scene){"mv lib other", "env LD_LIBRARY_PATH=other ./app",
                                        .libraries = "app libsolver.so libdeep.so"});
    check(DIAGNOSE_LOAD,
          (struct scene){"rm lib/libdeep.so; printf '#!/bin/sh\n. ./setup\n./app' >w; chmod +x w",
                         "./w", .findings = "library-not-found libdeep.so 0; "});
}

static void further_objects_are_checked_as_plugins(void **state)
{
    (void)state;
    check(DIAGNOSE_LOAD, (struct scene){.command = "./app", .objects = "plugins/bare.so"});
    check(DIAGNOSE_LOAD,
          (struct scene){"ln -s lib/libdeep.so alias.so", "./app", .objects = "alias.so"});
    check(DIAGNOSE_LOAD,
          (struct scene){.objects = "plugins/bare.so plugins/verbs.so absent.so libdeep.so",
                         .findings = "symbol-not-found deep 127; library-not-found absent.so 127; "
                                     "symbol-unversioned verbs.so 0; "});
}

static void an_mpi_librarys_plugins_are_warned_of(void **state)
{
    (void)state;
    static const char fabric[] = "cp lib/libdeep.so lib/libfabric.so; mkdir lib/libfabric\n"
                                 "patchelf --add-needed libfabric.so opener\n"
                                 "for name in bare solver verbs; do\n"
                                 "    cp plugins/$name.so lib/libfabric/$name-fi.so; done\n"
                                 "cp plugins/bare.so lib/libfabric/gpu-fi.so\n"
                                 "patchelf --add-needed libcuda.so.99 lib/libfabric/gpu-fi.so\n"
                                 "rm lib/libsolver.so";
    static const char hollow[] =
        "cp spare/hollow/libdeep.so lib/libfabric.so; mkdir lib/libfabric\n"
        "patchelf --add-needed libfabric.so opener\n"
        "cp plugins/bare.so lib/libfabric/a-fi.so\n"
        "cp plugins/solver.so lib/libfabric/b-fi.so\n"
        "patchelf --remove-needed libsolver.so lib/libfabric/b-fi.so";
    check(DIAGNOSE_LOAD_WITH_PLUGINS,
          (struct scene){hollow, "./opener", .findings = "symbol-not-found deep 0; "});
    check(DIAGNOSE_LOAD, (struct scene){fabric, "./opener", .libraries = "opener libfabric.so"});
    check(DIAGNOSE_LOAD_WITH_PLUGINS,
          (struct scene){fabric, "./opener",
                         .findings = "library-not-found libsolver.so 0; "
                                     "symbol-unversioned verbs-fi.so 0; "});
}

static void a_listing_has_what_is_found_and_no_loader_error(void **state)
{
    (void)state;
    check(DIAGNOSE_LIBRARIES,
          (struct scene){"rm lib/libdeep.so; echo text >data", "./app",
                         "data plugins/verbs.so absent.so opener",
                         .libraries = "app libsolver.so opener verbs.so libverbs.so.1"});
    check(DIAGNOSE_LIBRARIES, (struct scene){.command = "./opener app", .libraries = "opener"});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sound_program_has_no_findings),
        cmocka_unit_test(each_fault_of_a_program_is_found_once),
        cmocka_unit_test(a_program_behind_a_wrapper_is_checked),
        cmocka_unit_test(further_objects_are_checked_as_plugins),
        cmocka_unit_test(an_mpi_librarys_plugins_are_warned_of),
        cmocka_unit_test(a_listing_has_what_is_found_and_no_loader_error),
    };
    return cmocka_run_group_tests(tests, build_libraries, remove_libraries);
}
