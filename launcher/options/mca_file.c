/* Reading a file of Open MPI's parameters. A line is KEY = VALUE, or any number of
 * "-x NAME[=VALUE]" and "--mca KEY VALUE". */
#include "launcher/options/mca_file.h"

#include "common/environment.h"
#include "common/text.h"
#include "launcher/text/text_file.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SETTINGS = 4096 };

static int add_parameter(struct mca_file *file, const char *key, const char *value,
                         struct error *error)
{
    const char *end = key;
    while (isalnum((unsigned char)*end) || *end == '_' || *end == '-')
        end++;
    if (end == key || *end)
        return error_set(error, "'%.80s' is not the name of a parameter", key);
    if (file->parameters.count == MOST_SETTINGS)
        return error_set(error, "more than %d parameters", MOST_SETTINGS);
    environment_set(&file->parameters, key, "%s", value);
    return 0;
}

static int read_options(struct mca_file *file, char *const *words, struct error *error)
{
    while (*words) {
        if (text_matches(words[0], "-x --x") && words[1]) {
            if (file->exports.count == MOST_SETTINGS)
                return error_set(error, "more than %d variables", MOST_SETTINGS);
            list_add(&file->exports, words[1]);
            words += 2;
        } else if (text_matches(words[0], "-mca --mca") && words[1] && words[2]) {
            if (add_parameter(file, words[1], words[2], error) < 0)
                return -1;
            words += 3;
        } else {
            return error_set(error, "expected -x NAME[=VALUE] or --mca KEY VALUE at '%.80s'",
                             *words);
        }
    }
    return 0;
}

/* The value is the rest of the line. Quotes around all of it are not part of it. */
static int read_assignment(struct mca_file *file, char *line, struct error *error)
{
    char *key = strsep(&line, "=");
    if (!line)
        return error_set(error, "expected KEY = VALUE, -x or --mca");
    char *value = text_trim(line);
    char *closing = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
    if (closing && !closing[1]) {
        *closing = '\0';
        value++;
    }
    return add_parameter(file, text_trim(key), value, error);
}

static int read_line(void *file, char *line, struct error *error)
{
    line = text_trim(line);
    if (!*line || *line == '#')
        return 0;
    if (*line != '-')
        return read_assignment(file, line, error);
    struct list words = {0};
    const int result =
        text_file_words(line, &words, error) < 0 ? -1 : read_options(file, words.items, error);
    list_clear(&words);
    return result;
}

int mca_file_read(struct mca_file *file, const char *path, struct error *error)
{
    return text_file_read(path, read_line, file, error);
}

void mca_file_clear(struct mca_file *file)
{
    list_clear(&file->parameters);
    list_clear(&file->exports);
}
