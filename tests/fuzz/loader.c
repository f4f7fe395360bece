/* What the loader and shells print: errors, the listing of libraries, and the dlopen log. */
#include "common/text.h"
#include "diagnose/dlopen_log.h"
#include "diagnose/load_map.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

static void check_loader_errors(const struct loader_error *chain)
{
    for (const struct loader_error *each = chain; each; each = each->next) {
        assert(each->program && each->object && each->user && each->detail && each->line);
        assert(loader_error_find(chain, each) == each);
    }
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t length)
{
    char *text = text_copy_part(bytes, length);
    struct loader_error *loader_errors = NULL;
    loader_error_parse(&loader_errors, text);
    check_loader_errors(loader_errors);
    loader_error_destroy(loader_errors);
    free(loader_error_failed_command(text));

    struct load_map map = load_map_parse(text);
    check_loader_errors(map.loader_errors);
    /* Or following the users of a library would never reach the program. */
    for (size_t i = 1; i < map.count; i++)
        assert(map.objects[i].user < i);
    load_map_clear(&map);

    struct dlopen_log log = {0};
    dlopen_log_parse(&log, text);
    for (const struct failed_dlopen *failure = log.failures; failure; failure = failure->next)
        check_loader_errors(failure->loader_error);
    dlopen_log_clear(&log);
    free(text);
    return 0;
}
