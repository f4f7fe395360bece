/* No name from the wire leads out of the directory of shipped files. */
#include "common/file.h"
#include "common/memory.h"
#include "keeper/shipped_file.h"

#include <errno.h>
#include <limits.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

static char home[PATH_MAX];

static int enter_home(void **unused)
{
    (void)unused;
    memcpy(home, "/tmp/cargo_file_test.XXXXXX", sizeof "/tmp/cargo_file_test.XXXXXX");
    return mkdtemp(home) && chdir(home) == 0 && mkdir("ship", 0700) == 0 ? 0 : -1;
}

static int remove_home(void **unused)
{
    (void)unused;
    file_remove_tree(home);
    return 0;
}

static size_t count_entries(const char *directory)
{
    struct list paths = {0};
    file_glob(directory, "*", &paths);
    const size_t count = paths.count;
    list_clear(&paths);
    return count;
}

static void refuses(const char *name, int cause)
{
    assert_int_equal(shipped_file_create("ship", name, false), -1);
    assert_int_equal(errno, cause);
}

static void a_path_is_no_name(void **unused)
{
    (void)unused;
    struct buffer absolute = {0};
    buffer_format(&absolute, "%s/outside", home);
    const char *const names[] = {"", ".", "..", "../outside", "./a", "a/", absolute.bytes};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        refuses(names[i], EINVAL);
    assert_int_equal(count_entries("."), 1);
    assert_int_equal(count_entries("ship"), 0);
    buffer_clear(&absolute);
}

static void a_link_is_not_followed(void **unused)
{
    (void)unused;
    assert_int_equal(symlink("../outside", "ship/link"), 0);
    refuses("link", EEXIST);
    assert_false(file_exists("outside"));
}

static void a_name_is_used_once(void **unused)
{
    (void)unused;
    assert_int_equal(close(shipped_file_create("ship", "app", false)), 0);
    refuses("app", EEXIST);
}

static void too_long_a_name_is_refused(void **unused)
{
    (void)unused;
    char name[NAME_MAX + 2] = "";
    memset(name, 'a', NAME_MAX + 1);
    refuses(name, ENAMETOOLONG);
}

static void odd_names_stay_inside_and_private(void **unused)
{
    (void)unused;
    const mode_t mask = umask(0177);
    assert_int_equal(close(shipped_file_create("ship", "..a", true)), 0);
    umask(0);
    assert_int_equal(close(shipped_file_create("ship", "-r $x\n\\", false)), 0);
    umask(mask);
    struct stat found;
    assert_int_equal(stat("ship/..a", &found), 0);
    assert_int_equal(found.st_mode & ALLPERMS, 0700);
    assert_int_equal(stat("ship/-r $x\n\\", &found), 0);
    assert_int_equal(found.st_mode & ALLPERMS, 0600);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_path_is_no_name, enter_home, remove_home),
        cmocka_unit_test_setup_teardown(a_link_is_not_followed, enter_home, remove_home),
        cmocka_unit_test_setup_teardown(a_name_is_used_once, enter_home, remove_home),
        cmocka_unit_test_setup_teardown(too_long_a_name_is_refused, enter_home, remove_home),
        cmocka_unit_test_setup_teardown(odd_names_stay_inside_and_private, enter_home, remove_home),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
