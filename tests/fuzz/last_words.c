/* A failed rank's stderr: backtraces, help texts, fatal errors and the lines to quote. */
#include "diagnose/last_words.h"
#include "common/text.h"
#include "diagnose/backtrace.h"
#include "diagnose/help_text.h"
#include "diagnose/python.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

enum { TAIL = 512, COPIES = 40 };

int LLVMFuzzerTestOneInput(const char *bytes, size_t length)
{
    char *text = text_copy_part(bytes, length);
    struct printed_backtrace backtrace = backtrace_parse(text);
    free(backtrace_identity(&backtrace));
    backtrace_clear(&backtrace);

    const struct help_text help = help_text_find(bytes, length);
    if (help.start) {
        assert(help.length > 0 && help.start + help.length <= bytes + length);
        free(help_text_gist(help, "n1"));
    }
    free(last_words_fatal_error(text));
    struct python_traceback traceback = python_traceback_parse(text);
    python_line_is_unguarded(text, (uint32_t)length % 8);
    python_traceback_clear(&traceback);
    struct finding *finding = finding_create(STAGE_RUN, FINDING_EXIT, "", "failed");
    last_words_quote(finding, text, 0);
    finding_destroy(finding);

    struct buffer many = {0};
    struct buffer tail = {0};
    for (int i = 0; i < COPIES; i++)
        buffer_add(&many, bytes, length);
    backtrace_add_to_tail(&tail, buffer_text(&many), many.length, TAIL);
    assert(tail.length <= TAIL);
    buffer_clear(&tail);
    buffer_clear(&many);
    free(text);
    return 0;
}
