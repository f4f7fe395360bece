/* Why an exec fails. The errno says too little: ENOENT may mean a missing file, a missing
 * interpreter, or a carriage return in the #! line. So this file repeats the kernel's checks, in
 * the kernel's order. */
#include "diagnose/exec.h"

#include "common/environment.h"
#include "common/file.h"
#include "common/text.h"
#include "diagnose/elf.h"

#include <elf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#define PLAIN_IN_SHELL "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./"

enum { LONGEST_INTERPRETER_LINE = 255 };

bool exec_is_wrapper(const char *name)
{
    return text_matches(text_base_name(name),
                        "sh bash dash ksh zsh csh tcsh env nice nohup setsid stdbuf sudo time "
                        "timeout taskset numactl hwloc-bind gdb perf strace valgrind");
}

char *exec_name_culprit(const char *name)
{
    const bool is_tool = text_matches(text_base_name(name),
                                      "gdb gdb-* cuda-gdb rocgdb lldb valgrind* strace ltrace");
    return text_format("%s%s", is_tool ? "the program under " : "", name);
}

void exec_interpreter(const char *path, struct list *words)
{
    struct elf file = elf_open(path);
    const size_t length = file.bytes.left;
    char *line = text_copy_part(
        file.bytes.at, length < LONGEST_INTERPRETER_LINE ? length : LONGEST_INTERPRETER_LINE);
    line[strcspn(line, "\n")] = '\0';
    if (text_starts(line, "#!"))
        list_split(words, line + 2, " \t");
    free(line);
    elf_close(&file);
}

static bool is_mounted_with(const char *path, unsigned long flag)
{
    struct statvfs mount;
    return statvfs(path, &mount) == 0 && (mount.f_flag & flag);
}

const char *exec_privilege(const char *path)
{
    struct stat file;
    if (stat(path, &file) < 0 || is_mounted_with(path, ST_NOSUID))
        return NULL;
    char *no_new_privileges = file_field("/proc/self/status", "NoNewPrivs");
    const bool may_change_id = !text_equal(no_new_privileges, "1");
    free(no_new_privileges);
    if (may_change_id && (file.st_mode & S_ISUID) && file.st_uid != getuid())
        return "is set-uid";
    if (may_change_id && (file.st_mode & S_ISGID) && (file.st_mode & S_IXGRP) &&
        file.st_gid != getgid())
        return "is set-gid";
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return "has file capabilities";
    return NULL;
}

char *exec_forbidding_mount(const char *path)
{
    char *mount = is_mounted_with(path, ST_NOEXEC) ? realpath(path, NULL) : NULL;
    while (mount && !text_equal(mount, "/")) {
        char *parent = text_directory_name(mount);
        if (!is_mounted_with(parent, ST_NOEXEC)) {
            free(parent);
            break;
        }
        text_replace(&mount, parent);
    }
    return mount;
}

/* The program that is being checked. */
struct candidate {
    const struct diagnose_request *request;
    const char *name;
    const char *path; /* NULL if it is not on the PATH */
    int code;         /* the errno of its exec, or 0 */
};

static struct finding *cannot_execute(const struct candidate *program, enum finding_kind kind,
                                      const char *why, const char *remedy)
{
    struct finding *finding = finding_create(program->request->stage, kind, program->name,
                                             "%s cannot be executed: it %s", program->name, why);
    finding->status = STATUS_CANNOT_EXECUTE;
    if (!strchr(program->name, '/'))
        finding_detail(finding, DETAIL_FOUND_AT, "%s", program->path);
    finding_detail(finding, DETAIL_TRY, "%s", remedy);
    return finding;
}

/* The first part of `path` that is not there. Allocated. */
static char *first_absent_part(const char *path)
{
    char *part = text_copy(path);
    char *parent = text_directory_name(part);
    while (!file_exists(parent) && !text_equal(parent, part)) {
        text_replace(&part, parent);
        parent = text_directory_name(part);
    }
    free(parent);
    return part;
}

static struct finding *explain_absence(const struct candidate *program)
{
    struct finding *finding = finding_create(program->request->stage, FINDING_PROGRAM_NOT_FOUND,
                                             program->name, "program %s not found", program->name);
    finding->status = STATUS_CANNOT_LOAD;
    if (!program->path) {
        const char *search_path = environment_get(&program->request->environment, "PATH");
        finding_detail(finding, DETAIL_LOOKED_IN, "%s (%s), then %s",
                       search_path ? search_path : "/usr/bin:/bin",
                       search_path ? "from PATH" : "PATH is not set", program->request->directory);
        finding_detail(finding, DETAIL_TRY, "give its full path, or add its directory to PATH");
        return finding;
    }
    char *part = first_absent_part(program->path);
    if (readlink(part, &(char){0}, 1) > 0)
        finding_detail(finding, DETAIL_LOOKED_FOR, "%s (%s is a dangling link)", program->path,
                       part);
    else if (!text_equal(part, program->path))
        finding_detail(finding, DETAIL_LOOKED_FOR, "%s (no directory %s there)", program->path,
                       part);
    else
        finding_detail(finding, DETAIL_LOOKED_FOR, "%s (no such file there)", program->path);
    finding_detail(finding, DETAIL_TRY,
                   "check the name, and put the program where every node sees it");
    free(part);
    return finding;
}

static struct finding *check_permission(const struct candidate *program)
{
    if (file_is_directory(program->path))
        return cannot_execute(program, FINDING_PROGRAM_NOT_EXECUTABLE, "is a directory",
                              "name a program");
    char *mount = exec_forbidding_mount(program->path);
    struct finding *finding = NULL;
    if (mount) {
        char *why = text_format("is on %s, which is mounted noexec", mount);
        finding =
            cannot_execute(program, FINDING_PROGRAM_NOEXEC, why, "move it to another file system");
        free(why);
    } else if (!file_exists(program->path)) {
        finding = cannot_execute(program, FINDING_PROGRAM_NOT_EXECUTABLE,
                                 "is in a directory that you have no permission to enter",
                                 "check the modes of the directories that lead to it");
    } else if (access(program->path, X_OK) < 0) {
        finding = cannot_execute(program, FINDING_PROGRAM_NOT_EXECUTABLE,
                                 "lacks execute permission", "chmod +x it");
    }
    free(mount);
    return finding;
}

static struct finding *missing_interpreter(const struct candidate *program, const char *interpreter,
                                           const char *role, const char *remedy)
{
    struct finding *finding =
        finding_create(program->request->stage, FINDING_PROGRAM_INTERPRETER_NOT_FOUND, interpreter,
                       "%s exists, but its %s %s was not found", program->name, role, interpreter);
    finding->status = STATUS_CANNOT_LOAD;
    finding_detail(finding, DETAIL_TRY, "%s", remedy);
    return finding;
}

static struct finding *check_binary(const struct candidate *program)
{
    struct elf elf = elf_open(program->path);
    char *flaw = elf_flaw(program->path);
    struct finding *finding = NULL;
    /* A 64-bit kernel may well run a 32-bit program. */
    const bool may_run = !flaw || (elf.bits == 32 && program->code != ENOEXEC && !elf.is_truncated);
    if (!elf.is_elf) {
        if (access(program->path, R_OK) == 0 &&
            !text_starts(elf.bytes.left > 2 ? elf.bytes.at : "", "#!"))
            finding = cannot_execute(
                program, FINDING_PROGRAM_BAD_FORMAT,
                "is neither an ELF program nor a script with a #! line",
                "if it is a script, begin it with #! and its interpreter, such as /bin/sh");
    } else if (!may_run) {
        finding = elf.is_truncated
                      ? cannot_execute(program, FINDING_PROGRAM_BAD_FORMAT, flaw,
                                       "copy or build it again")
                      : cannot_execute(program, FINDING_PROGRAM_WRONG_ARCHITECTURE, flaw,
                                       elf.type == ET_REL
                                           ? "link it"
                                           : "build it for that node, or leave the node out");
    } else if (*elf.interpreter && !file_exists(elf.interpreter)) {
        finding =
            missing_interpreter(program, elf.interpreter, "ELF interpreter",
                                "install that loader there, or link with the node's own libc");
    }
    free(flaw);
    elf_close(&elf);
    return finding;
}

static struct finding *explain_carriage_return(const struct candidate *program,
                                               const char *interpreter)
{
    struct finding *finding =
        finding_create(program->request->stage, FINDING_PROGRAM_INTERPRETER_NOT_FOUND, interpreter,
                       "the #! line of %s ends in a carriage return (CR)", program->name);
    finding->status = STATUS_CANNOT_LOAD;
    finding_detail(finding, DETAIL_LOOKED_FOR, "the interpreter \"%.*s\\r\"",
                   (int)strlen(interpreter) - 1, interpreter);
    finding_detail(finding, DETAIL_TRY, "remove its DOS line ends: sed -i 's/\\r$//' %s",
                   program->path[strspn(program->path, PLAIN_IN_SHELL)] ? "FILE" : program->path);
    return finding;
}

static struct finding *check_script(const struct candidate *program, const struct list *words)
{
    const struct diagnose_request *request = program->request;
    const bool through_env = text_equal(text_base_name(words->items[0]), "env") &&
                             words->count == 2 && file_exists(words->items[0]);
    const char *interpreter = words->items[through_env ? 1 : 0];
    char *path = through_env
                     ? spawn_find_program(interpreter, &request->environment, request->directory)
                     : text_copy(interpreter);
    struct finding *finding = NULL;
    if (path && file_exists(path)) { /* the interpreter needs the same checks */
        const struct candidate next = {.request = request, .name = interpreter, .path = path};
        finding = check_permission(&next);
        if (!finding)
            finding = check_binary(&next);
    } else if (text_ends(interpreter, "\r")) {
        finding = explain_carriage_return(program, interpreter);
    } else {
        finding = missing_interpreter(program, interpreter, "interpreter",
                                      "install it there, or correct the script's #! line");
    }
    free(path);
    return finding;
}

static struct finding *check_file(const struct candidate *program)
{
    if (!program->path || (access(program->path, F_OK) < 0 && errno != EACCES))
        return explain_absence(program);
    struct finding *finding = check_permission(program);
    if (finding)
        return finding;
    struct list words = {0};
    exec_interpreter(program->path, &words);
    finding = words.count ? check_script(program, &words) : check_binary(program);
    list_clear(&words);
    return finding;
}

static size_t total_length(const struct list *words)
{
    size_t length = 0;
    for (size_t i = 0; i < words->count; i++)
        length += strlen(words->items[i]);
    return length;
}

static struct finding *explain_size(const struct diagnose_request *request, const char *name)
{
    struct finding *finding =
        finding_create(request->stage, FINDING_ENVIRONMENT_TOO_LARGE, "",
                       "the environment and arguments are too large to start %s", name);
    char *size = environment_describe_size(&request->environment);
    finding_detail(finding, DETAIL_ENVIRONMENT, "%s", size);
    finding_detail(finding, DETAIL_TRY, "%s",
                   total_length(&request->argv) > total_length(&request->environment)
                       ? "shorten the arguments"
                       : "unset the largest, and give none of them with -x");
    free(size);
    return finding;
}

static struct finding *explain_code(const struct candidate *program)
{
    const int code = program->code;
    if (code == ETXTBSY)
        return cannot_execute(program, FINDING_PROGRAM_BUSY,
                              "is still open for writing (Text file busy)",
                              "wait until it has been built or copied");
    struct finding *finding =
        finding_create(program->request->stage, FINDING_PROGRAM_NOT_EXECUTABLE, program->name,
                       "%s cannot be executed: %s", program->name, strerror(code));
    finding->status = code == ENOENT ? STATUS_CANNOT_LOAD : STATUS_CANNOT_EXECUTE;
    return finding;
}

struct finding *exec_examine(const struct diagnose_request *request, const char *name, int code)
{
    char *path = spawn_find_program(name, &request->environment, request->directory);
    const struct candidate program = {request, name, path, code};
    struct finding *finding = code == E2BIG ? explain_size(request, name) : check_file(&program);
    if (code && !finding)
        finding = explain_code(&program);
    if (code && path)
        text_replace(&finding->evidence, text_format("execve: %s", strerror(code)));
    free(path);
    return finding;
}
