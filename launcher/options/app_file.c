/* Joining the continued lines of an app file, and cutting each whole line into words. */
#include "launcher/options/app_file.h"

#include "common/text.h"
#include "launcher/text/text_file.h"

#include <string.h>

struct app_file {
    command_reader *read_command;
    void *context;
    struct buffer pending; /* the lines so far of one that is continued */
};

static int finish_line(struct app_file *file, struct error *error)
{
    struct list words = {0};
    struct buffer quoted = {0};
    int result = text_file_marked_words(buffer_text(&file->pending), &words, &quoted, error);
    if (result == 0 && words.count > 0)
        result = file->read_command(file->context, words.items, quoted.bytes, error);
    buffer_clear(&quoted);
    list_clear(&words);
    buffer_clear(&file->pending);
    return result;
}

static bool is_continued(const char *line)
{
    size_t backslashes = 0;
    for (size_t end = strlen(line); end > 0 && line[end - 1] == '\\'; end--)
        backslashes++;
    if (backslashes % 2 == 0)
        return false;
    /* A backslash in a comment is part of the comment, and then the last word does not have it. */
    struct list words = {0};
    const bool continued = text_file_words(line, &words, &(struct error){0}) < 0 ||
                           (words.count > 0 && text_ends(words.items[words.count - 1], "\\"));
    list_clear(&words);
    return continued;
}

static int read_line(void *context, char *line, struct error *error)
{
    struct app_file *file = context;
    if (line[strspn(line, WHITE_SPACE)] == '#')
        return 0;
    const bool continued = is_continued(line);
    buffer_add(&file->pending, line, strlen(line) - (continued ? 1 : 0));
    return continued ? 0 : finish_line(file, error);
}

int app_file_read(const char *path, command_reader *read_command, void *context,
                  struct error *error)
{
    struct app_file file = {.read_command = read_command, .context = context};
    int result = text_file_read(path, read_line, &file, error);
    if (result == 0 && finish_line(&file, error) < 0)
        result = error_prefix(error, "%s, last line", path);
    buffer_clear(&file.pending);
    return result;
}
