/* A traceback that a program prints looks like that of an exception which ends it. But it begins
 * at the frame that caught the exception. If that frame has no handler, nothing has caught it. */
#include "diagnose/python.h"

#include "common/list.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_EXCEPTION_LINES = 6 };

/* The lines of an exception group begin with "  | ". */
static const char *skip_margin(const char *line)
{
    const char *bar = line + strspn(line, " ");
    return text_starts(bar, "| ") ? bar + 2 : line;
}

static bool is_rule(const char *line)
{
    line += strspn(line, " ");
    return text_starts(line, "+-") && text_ends(line, "--");
}

/* `  File "/home/me/solve.py", line 4, in <module>` */
static void read_outermost_frame(const char *line, struct python_traceback *traceback)
{
    const char *path = text_after(line, "  File \"");
    const char *end = path ? strstr(path, "\", line ") : NULL;
    if (!end || !text_ends(end, ", in <module>"))
        return;
    traceback->script = text_copy_part(path, (size_t)(end - path));
    traceback->line = (uint32_t)strtoul(text_after(end, "line "), NULL, 10);
}

/* Some programs put what precedes the heading, such as "[rank1]: ", before every line. */
static void read_traceback(char *const *lines, struct python_traceback *traceback)
{
    const size_t prefix = (size_t)(strstr(*lines, PYTHON_HEADING) - *lines);
    struct list kept = {0};
    bool is_in_frames = true;
    for (size_t i = 1; lines[i] && kept.count < MOST_EXCEPTION_LINES; i++) {
        const char *line = skip_margin(lines[i] + (strncmp(lines[i], *lines, prefix) ? 0 : prefix));
        if (i == 1)
            read_outermost_frame(line, traceback);
        is_in_frames = strstr(line, PYTHON_HEADING) || (is_in_frames && *line == ' ');
        if (!is_in_frames && !is_rule(line))
            list_add(&kept, line);
    }
    traceback->exception = list_join(&kept, "\n");
    list_clear(&kept);
}

struct python_traceback python_traceback_parse(const char *text)
{
    struct python_traceback traceback = {0};
    struct list lines = {0};
    list_split(&lines, text, "\r\n");
    for (size_t i = lines.count; i-- > 0 && !traceback.exception;)
        if (strstr(lines.items[i], PYTHON_HEADING) && skip_margin(lines.items[i]) == lines.items[i])
            read_traceback(lines.items + i, &traceback);
    if (!traceback.exception || !*traceback.exception)
        text_replace(&traceback.exception,
                     text_copy(lines.count ? lines.items[lines.count - 1] : ""));
    list_clear(&lines);
    return traceback;
}

void python_traceback_clear(struct python_traceback *traceback)
{
    free(traceback->exception);
    free(traceback->script);
    *traceback = (struct python_traceback){0};
}

static bool begins_with(const char *statement, const char *keywords)
{
    return text_part_matches(statement, strcspn(statement, " (:\n"), keywords);
}

/* Goes up through the lines that are indented less. Any that it does not understand is a doubt. */
bool python_line_is_unguarded(const char *source, uint32_t line)
{
    const char *at = source;
    for (uint32_t number = 1; at && number < line; number++)
        at = text_after(at, "\n");
    if (!at || !*at || line == 0)
        return false;
    size_t depth = strspn(at, " \t");
    if (begins_with(at + depth, "try with except* finally"))
        return false;
    while (depth > 0 && at > source) {
        const char *end = memrchr(source, '\n', (size_t)(at - 1 - source));
        at = end ? end + 1 : source;
        const size_t indent = strspn(at, " \t");
        if (indent >= depth || strchr("#\r\n", at[indent]))
            continue;
        if (!begins_with(at + indent, "if elif else for while"))
            return false;
        depth = indent;
    }
    return depth == 0;
}
