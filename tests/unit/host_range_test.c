/* Expanding and folding host ranges. */
#include "common/memory.h"
#include "common/text.h"
#include "tests/unit/planning.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static char *expand(const char *text)
{
    struct list names = {0};
    struct error error;
    char *result = host_range_expand(text, &names, &error) < 0
                       ? text_format("error: %s", error.text)
                       : list_join(&names, " ");
    list_clear(&names);
    return result;
}

static char *fold(const char *text)
{
    struct list names = {0};
    list_split(&names, text, " ");
    char *folded = host_range_fold(&names);
    list_clear(&names);
    return folded;
}

static void expands_ranges(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"n1,n2", "n1 n2"},
        {"n[1-3]", "n1 n2 n3"},
        {"n[08-11]", "n08 n09 n10 n11"},
        {"n[9-10],m[3,01-02]", "n9 n10 m3 m01 m02"},
        {"r[1-2]n[1-2].test", "r1n1.test r1n2.test r2n1.test r2n2.test"},
        {"10.0.0.[7-8]", "10.0.0.7 10.0.0.8"},
        {"n[3-1]", "error: '3-1' is not a number or a rising range"},
        {"n[]", "error: '' is not a number"},
        {"n[1,]", "error: '' is not a number"},
        {"n[a-c]", "error: 'a-c' is not a number"},
        {"n[1-2", "error: brackets do not match"},
        {"n1]", "error: brackets do not match"},
        {"n[[1]]", "error: brackets do not match"},
        {"n[1-999999999]", "error: more than 65536 hosts"},
        {"n[1-65536],m", "error: more than 65536 hosts"},
        {"a[1-300]b[1-300]", "error: more than 65536 hosts"},
        {"n[1-99999999999999999999]", "error: is not a number"},
    };
    check_examples(examples, COUNT_OF(examples), expand);
}

static void folds_names(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"", ""},
        {"n7", "n7"},
        {"n7 n3 n7", "n[3,7]"},
        {"n10 n9 n8 head", "head,n[8-10]"},
        {"n08 n09 n10 n1", "n[1,08-10]"},
        {"n9 n010", "n[9,010]"},
        {"a2.test a1.test a3.other", "a3.other,a[1-2].test"},
        {"n n1 n2", "n,n[1-2]"},
        {"fe80::1 fe80::2", "fe80::1,fe80::2"},
    };
    check_examples(examples, COUNT_OF(examples), fold);
}

static void folds_numbers(void **state)
{
    (void)state;
    const uint32_t numbers[] = {24, 9, 8, 11, 10, 9, 0, 4294967295};
    char *folded = host_range_fold_numbers(numbers, COUNT_OF(numbers));
    assert_string_equal(folded, "0,8-11,24,4294967295");
    free(folded);
}

static void expanding_undoes_folding(void **state)
{
    (void)state;
    static const char *const prefixes[] = {"n", "n0", "rack1-", "a"};
    static const char *const suffixes[] = {"", "", ".test", "b"};
    for (int trial = 0; trial < 2000; trial++) {
        struct list names = {0};
        for (uint32_t left = random_below(40); left > 0; left--) {
            const char *prefix = prefixes[random_below(COUNT_OF(prefixes))];
            const int width = (int)random_below(4);
            const uint32_t number = random_below(2) * 90 + 5 + random_below(8);
            char *name = text_format("%s%0*u%s", prefix, width, number,
                                     suffixes[random_below(COUNT_OF(suffixes))]);
            list_add_unique(&names, name);
            free(name);
        }
        char *folded = host_range_fold(&names);
        struct list expanded = {0};
        assert_int_equal(host_range_expand(folded, &expanded, &(struct error){0}), 0);
        assert_int_equal(expanded.count, names.count);
        for (size_t i = 0; i < names.count; i++)
            if (!list_contains(&expanded, names.items[i]))
                fail_msg("%s lacks %s", folded, names.items[i]);
        free(folded);
        list_clear(&expanded);
        list_clear(&names);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(expands_ranges),
        cmocka_unit_test(folds_names),
        cmocka_unit_test(folds_numbers),
        cmocka_unit_test(expanding_undoes_folding),
    };
    return cmocka_run_group_tests(tests, enter_scratch_directory, leave_scratch_directory);
}
