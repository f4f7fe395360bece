/* What the loader and shells print: complaints, the listing of libraries, and the dlopen log. */
#include "common/text.h"
#include "diagnose/dlopen_log.h"
#include "diagnose/load_map.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

static void check_complaints(const struct complaint *chain)
{
    for (const struct complaint *each = chain; each; each = each->next) {
        assert(each->program && each->object && each->user && each->detail && each->line);
        assert(complaint_find(chain, each) == each);
    }
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t length)
{
    char *text = text_copy_part(bytes, length);
    struct complaint *complaints = NULL;
    complaint_parse(&complaints, text);
    check_complaints(complaints);
    complaint_destroy(complaints);
    free(complaint_failed_command(text));

    struct load_map map = load_map_parse(text);
    check_complaints(map.complaints);
    /* Or following the users of a library would never reach the program. */
    for (size_t i = 1; i < map.count; i++)
        assert(map.objects[i].user < i);
    load_map_clear(&map);

    struct dlopen_log log = {0};
    dlopen_log_parse(&log, text);
    for (const struct failed_dlopen *failure = log.failures; failure; failure = failure->next)
        check_complaints(failure->complaint);
    dlopen_log_clear(&log);
    free(text);
    return 0;
}
