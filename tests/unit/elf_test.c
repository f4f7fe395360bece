/* Reading ELF files, with the C library of this process as the sample. */
#include "common/memory.h"
#include "common/text.h"
#include "diagnose/elf.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { DAMAGED_COPIES = 300, BYTES_DAMAGED = 40, HEADER_BYTES = 4096 };

static struct elf open_libc(void)
{
    Dl_info library;
    assert_true(dladdr(gnu_get_libc_version(), &library));
    return elf_open(library.dli_fname);
}

static void reads_a_real_library(void **state)
{
    (void)state;
    struct elf libc = open_libc();
    struct list needed = {0};
    struct list versions = {0};
    elf_needed(&libc, &needed);
    elf_versions(&libc, &versions);
    char *build_id = elf_build_id(&libc);
    assert_string_equal(libc.soname, "libc.so.6");
    assert_false(elf_is_program(&libc) || libc.is_truncated);
    assert_true(needed.count == 1 && text_starts(needed.items[0], "ld"));
    assert_true(list_contains(&versions, "GLIBC_2.17"));
    assert_true(elf_defines(&libc, "printf"));
    assert_false(elf_defines(&libc, "MPI_Init"));
    assert_int_equal(strlen(build_id), 40);
    free(build_id);
    list_clear(&needed);
    list_clear(&versions);
    elf_close(&libc);
}

static void notices_a_cut_anywhere(void **state)
{
    (void)state;
    struct elf libc = open_libc();
    for (size_t length = 60; length < libc.bytes.left * 3 / 4; length += length / 3) {
        char *part = text_copy_part(libc.bytes.at, length);
        assert_true(elf_parse(part, length).is_truncated);
        free(part);
    }
    elf_close(&libc);
}

/* The headers that say where everything is lie at both ends of the file. */
static void damaged_headers_lead_nowhere_outside_the_file(void **state)
{
    (void)state;
    struct elf libc = open_libc();
    const size_t length = libc.bytes.left;
    char *copy = memory_new(length, 1);
    unsigned seed = 1;
    for (int round = 0; round < DAMAGED_COPIES; round++) {
        memcpy(copy, libc.bytes.at, length);
        for (int i = 0; i < BYTES_DAMAGED; i++) {
            const size_t at = (size_t)rand_r(&seed) % HEADER_BYTES;
            copy[i % 4 ? length - 1 - at : at / 4] = (char)rand_r(&seed);
        }
        const struct elf damaged = elf_parse(copy, length);
        struct list names = {0};
        elf_needed(&damaged, &names);
        elf_versions(&damaged, &names);
        free(elf_build_id(&damaged));
        assert_false(elf_defines(&damaged, "MPI_Init"));
        assert_true(!*damaged.soname || (damaged.soname >= copy && damaged.soname < copy + length));
        list_clear(&names);
    }
    free(copy);
    elf_close(&libc);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_a_real_library),
        cmocka_unit_test(notices_a_cut_anywhere),
        cmocka_unit_test(damaged_headers_lead_nowhere_outside_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
