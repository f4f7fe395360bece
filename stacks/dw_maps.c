/* Reads /proc/PID/maps, and opens the very files that are mapped: a rank may see other files than
 * we do, in a container, and a program may have been rebuilt while it ran. */
#include "stacks/dw_maps.h"

#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "stacks/process.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define DELETED " (deleted)"

enum { LARGEST_IMAGE = 512 * 1024 * 1024, COPY_SIZE = 64 * 1024 };

struct segment {
    uint64_t start, end, offset, inode;
    const char *path; /* it ends at a newline */
    size_t path_length;
};

static struct {
    struct known_object {
        char *identity;
        struct object *object;
    } * each;
    size_t count;
} known;

/* Reads "START-END PERMISSIONS OFFSET DEVICE INODE PATH", and moves on to the next line. */
static bool read_segment(const char **line, struct segment *segment)
{
    if (!**line)
        return false;
    char *at = NULL;
    segment->start = strtoull(*line, &at, 16);
    segment->end = strtoull(at + (*at == '-'), &at, 16);
    at = strchrnul(at + (*at == ' '), ' ');
    segment->offset = strtoull(at, &at, 16);
    at = strchrnul(at + (*at == ' '), ' ');
    segment->inode = strtoull(at, &at, 10);
    segment->path = at + strspn(at, " ");
    segment->path_length = strcspn(segment->path, "\n");
    *line = segment->path + segment->path_length;
    *line += **line == '\n';
    return true;
}

struct maps maps_read(pid_t pid, int memory_fd)
{
    struct maps maps = {.pid = pid, .memory_fd = memory_fd};
    process_read(pid, "maps", &maps.text);
    struct segment segment;
    for (const char *line = buffer_text(&maps.text); read_segment(&line, &segment);) {
        struct mapping *last = maps.count ? &maps.each[maps.count - 1] : NULL;
        if (*segment.path != '/' && !text_starts(segment.path, "[vdso]"))
            continue;
        /* Some linkers begin two segments in the file's first page. */
        if (last && last->inode == segment.inode && segment.inode &&
            (segment.offset > 0 || segment.start == last->end)) {
            last->end = segment.end;
        } else if (segment.offset == 0) {
            maps.each = memory_grow(maps.each, maps.count, sizeof *maps.each);
            maps.each[maps.count++] =
                (struct mapping){segment.start, segment.end, segment.inode,
                                 text_copy_part(segment.path, segment.path_length), NULL};
        }
    }
    return maps;
}

static void copy_segment(int from, int to, const struct segment *segment)
{
    char bytes[COPY_SIZE];
    for (uint64_t done = 0; done < segment->end - segment->start; done += COPY_SIZE) {
        const uint64_t left = segment->end - segment->start - done;
        const ssize_t got =
            pread(from, bytes, left < COPY_SIZE ? left : COPY_SIZE, (off_t)(segment->start + done));
        if (got <= 0 || segment->offset + done > LARGEST_IMAGE ||
            pwrite(to, bytes, (size_t)got, (off_t)(segment->offset + done)) < 0)
            return;
    }
}

/* What is loaded of a file is enough to unwind it and to name its public functions. */
static int rebuild_from_memory(const struct maps *maps, const struct mapping *mapping)
{
    const int fd = memfd_create("image", 0);
    struct segment segment;
    for (const char *line = buffer_text(&maps->text); read_segment(&line, &segment);)
        if (segment.start >= mapping->start && segment.end <= mapping->end &&
            segment.inode == mapping->inode)
            copy_segment(maps->memory_fd, fd, &segment);
    /* A file's table of sections is not loaded. */
    Elf64_Ehdr header;
    if (mapping->inode && pread(fd, &header, sizeof header, 0) == sizeof header) {
        header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
        file_write_all(fd, &header, sizeof header);
    }
    return fd;
}

/* Where the link /proc/PID/NAME leads. Allocated. */
static char *read_link(pid_t pid, const char *name)
{
    char target[PATH_MAX];
    char *path = text_format("/proc/%d/%s", pid, name);
    const ssize_t length = readlink(path, target, sizeof target);
    free(path);
    return text_copy_part(target, length > 0 ? (size_t)length : 0);
}

/* "./app" for a file in the rank's directory. Allocated. */
static char *name_object(pid_t pid, const char *path)
{
    char *directory = read_link(pid, "cwd");
    const size_t length = strlen(directory);
    const bool is_inside = length > 1 && text_starts(path, directory) && path[length] == '/';
    char *name = is_inside ? text_format(".%s", path + length) : text_copy(path);
    if (text_ends(name, DELETED))
        name[strlen(name) - strlen(DELETED)] = '\0';
    free(directory);
    return name;
}

static struct object *open_object(const struct maps *maps, const struct mapping *mapping)
{
    char *program = read_link(maps->pid, "exe");
    char *path = text_format("/proc/%d/root%s", maps->pid, mapping->path);
    char *program_path = text_format("/proc/%d/exe", maps->pid);
    int fd = -1;
    if (text_equal(program, mapping->path))
        fd = open(program_path, O_RDONLY);
    else if (mapping->inode && !text_ends(mapping->path, DELETED))
        fd = open(path, O_RDONLY | O_NONBLOCK);
    char *name = name_object(maps->pid, mapping->path);
    struct object *object = object_create(fd >= 0 ? fd : rebuild_from_memory(maps, mapping), path,
                                          name, mapping->start);
    free(name);
    free(program_path);
    free(path);
    free(program);
    return object;
}

static struct object *find_object(const struct maps *maps, const struct mapping *mapping)
{
    char *identity = text_format("%" PRIu64 " %s", mapping->inode, mapping->path);
    for (size_t i = 0; i < known.count; i++) {
        if (text_equal(known.each[i].identity, identity)) {
            free(identity);
            return known.each[i].object;
        }
    }
    known.each = memory_grow(known.each, known.count, sizeof *known.each);
    known.each[known.count] = (struct known_object){identity, open_object(maps, mapping)};
    return known.each[known.count++].object;
}

const struct mapping *maps_find(struct maps *maps, uint64_t address)
{
    for (size_t i = 0; i < maps->count; i++) {
        struct mapping *mapping = &maps->each[i];
        if (address < mapping->start || address >= mapping->end)
            continue;
        if (!mapping->object)
            mapping->object = find_object(maps, mapping);
        return mapping;
    }
    return NULL;
}

void maps_clear(struct maps *maps)
{
    for (size_t i = 0; i < maps->count; i++)
        free(maps->each[i].path);
    free(maps->each);
    buffer_clear(&maps->text);
}
