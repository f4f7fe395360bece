/* Helpers for strings and paths. */
#include "common/text.h"

#include "common/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

char *text_copy(const char *text)
{
    return text_copy_part(text, strlen(text));
}

char *text_copy_part(const char *text, size_t length)
{
    char *copy = memory_resize(NULL, length + 1, 1);
    copy[length] = '\0';
    return memcpy(copy, text, length);
}

char *text_format(const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    return buffer_take(&text);
}

void text_replace(char **place, char *text)
{
    free(*place);
    *place = text;
}

bool text_equal(const char *one, const char *other)
{
    return one && other && strcmp(one, other) == 0;
}

bool text_starts(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends(const char *text, const char *suffix)
{
    const size_t length = strlen(text);
    return length >= strlen(suffix) && text_equal(text + length - strlen(suffix), suffix);
}

bool text_part_matches(const char *word, size_t length, const char *patterns)
{
    while (*(patterns += strspn(patterns, " "))) {
        const size_t whole = strcspn(patterns, " ");
        const size_t fixed = patterns[whole - 1] == '*' ? whole - 1 : whole;
        if ((fixed < whole ? length >= fixed : length == fixed) &&
            memcmp(word, patterns, fixed) == 0)
            return true;
        patterns += whole;
    }
    return false;
}

bool text_matches(const char *word, const char *patterns)
{
    return text_part_matches(word, strlen(word), patterns);
}

const char *text_after(const char *text, const char *marker)
{
    const char *found = strstr(text, marker);
    return found ? found + strlen(marker) : NULL;
}

int text_index(const char *const *table, const char *word)
{
    for (int i = 0; table[i]; i++)
        if (strcasecmp(table[i], word) == 0)
            return i;
    return -1;
}

char *text_trim(char *text)
{
    text += strspn(text, WHITE_SPACE);
    for (size_t end = strlen(text); end > 0 && strchr(WHITE_SPACE, text[end - 1]); end--)
        text[end - 1] = '\0';
    return text;
}

bool text_to_number(const char *text, uint32_t most, uint32_t *number)
{
    if (!text || !*text || text[strspn(text, "0123456789")])
        return false;
    const unsigned long long value = strtoull(text, NULL, 10);
    if (value > most)
        return false;
    *number = (uint32_t)value;
    return true;
}

const char *text_plural(size_t count)
{
    return count == 1 ? "" : "s";
}

void text_encode(struct buffer *out, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        const unsigned char byte = (unsigned char)bytes[i];
        if (byte > ' ' && byte <= '~' && byte != '%')
            buffer_add(out, &byte, 1);
        else
            buffer_format(out, "%%%02x", byte);
    }
}

void text_decode(struct buffer *out, const char *text)
{
    for (; *text; text++) {
        unsigned char byte = (unsigned char)*text;
        if (byte == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2])) {
            byte = (unsigned char)strtoul((const char[]){text[1], text[2], '\0'}, NULL, 16);
            text += 2;
        }
        buffer_add(out, &byte, 1);
    }
}

const char *text_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *text_directory_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return text_copy(".");
    return text_copy_part(path, slash == path ? 1 : (size_t)(slash - path));
}

char *text_join_path(const char *directory, const char *path)
{
    if (*path == '/' || !*directory)
        return text_copy(path);
    while (text_starts(path, "./"))
        path += 2;
    if (text_equal(path, "."))
        return text_copy(directory);
    return text_format("%s%s%s", directory, text_ends(directory, "/") ? "" : "/", path);
}
