/* Putting a question to the inquiry's process, and that process's side of the exchange. */
#include "diagnose/inquiry.h"

#include "common/file.h"
#include "diagnose/autopsy.h"
#include "diagnose/dlopen_log.h"
#include "diagnose/elf.h"
#include "diagnose/explain.h"
#include "diagnose/preflight.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { QUICK_SECONDS = 5, PLUGIN_SECONDS = 25, LONGEST_QUESTION = 64 * 1024 * 1024 };

static void pack_question(struct buffer *out, const struct inquiry *inquiry)
{
    pack_u32(out, inquiry->purpose);
    pack_text(out, inquiry->stage);
    pack_list(out, &inquiry->argv);
    pack_list(out, &inquiry->environment);
    pack_text(out, inquiry->directory);
    pack_list(out, &inquiry->objects);
    pack_u32(out, (uint32_t)inquiry->exec_errno);
    pack_u32(out, (uint32_t)inquiry->wait_status);
    pack_text(out, inquiry->stderr_tail);
}

static struct inquiry unpack_question(struct unpack *in)
{
    struct inquiry inquiry = {.purpose = unpack_below(in, INQUIRY_PURPOSE_COUNT)};
    inquiry.stage = unpack_text(in);
    unpack_list(in, &inquiry.argv);
    unpack_list(in, &inquiry.environment);
    inquiry.directory = unpack_text(in);
    unpack_list(in, &inquiry.objects);
    inquiry.exec_errno = (int)unpack_u32(in);
    inquiry.wait_status = (int)unpack_u32(in);
    inquiry.stderr_tail = unpack_text(in);
    return inquiry;
}

int inquiry_start(struct capture *capture, const struct inquiry *inquiry)
{
    const bool has_many_objects =
        inquiry->purpose == INQUIRY_LOAD_WITH_PLUGINS || inquiry->purpose == INQUIRY_DLOPEN_LOGS;
    struct buffer question = {0};
    pack_question(&question, inquiry);
    char *keeper = file_beside_self("minirun-keeper");
    const struct spawn spawn = {.path = keeper,
                                .argv = (char *[]){keeper, INQUIRY_OPTION, NULL},
                                .time_limit = has_many_objects ? PLUGIN_SECONDS : QUICK_SECONDS};
    const int result = capture_start(capture, spawn, &question);
    free(keeper);
    buffer_clear(&question);
    return result;
}

struct verdict inquiry_finish(struct capture *capture, int wait_status)
{
    capture_collect(capture, wait_status);
    struct unpack answer = unpack_buffer(&capture->output);
    const struct verdict verdict = verdict_unpack(&answer);
    capture_clear(capture);
    return verdict;
}

struct verdict inquiry_run(const struct inquiry *inquiry)
{
    struct capture capture;
    int wait_status = 0;
    if (inquiry_start(&capture, inquiry) == 0)
        TEMP_FAILURE_RETRY(waitpid(capture.pid, &wait_status, 0));
    return inquiry_finish(&capture, wait_status);
}

/* Works in the job's directory, so that relative paths mean here what they meant to the program. */
static struct verdict answer(struct inquiry *inquiry)
{
    static char here[PATH_MAX];
    if ((!*inquiry->directory || chdir(inquiry->directory) == 0) && *inquiry->directory != '/' &&
        getcwd(here, sizeof here))
        inquiry->directory = here;
    /* A truncated library kills the loader, which must leave no core file there. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    struct verdict verdict = {0};
    if (inquiry->purpose == INQUIRY_FAILURE)
        autopsy_perform(inquiry, &verdict);
    else if (inquiry->purpose == INQUIRY_DLOPEN_LOGS)
        dlopen_log_explain(inquiry, &verdict);
    else
        preflight_perform(inquiry, &verdict);
    return verdict;
}

int inquiry_serve(void)
{
    struct buffer question = {0};
    struct buffer reply = {0};
    file_read_to_end(STDIN_FILENO, LONGEST_QUESTION, &question);
    struct unpack in = unpack_buffer(&question);
    struct inquiry inquiry = unpack_question(&in);
    struct verdict verdict = in.failed ? (struct verdict){0} : answer(&inquiry);
    verdict_pack(&reply, &verdict);
    const bool answered =
        !in.failed && file_write_all(STDOUT_FILENO, reply.bytes, reply.length) == 0;
    verdict_clear(&verdict);
    list_clear(&inquiry.argv);
    list_clear(&inquiry.environment);
    list_clear(&inquiry.objects);
    buffer_clear(&question);
    buffer_clear(&reply);
    return answered ? 0 : STATUS_OWN_FAILURE;
}

void inquiry_needed_libraries(const char *path, struct list *names)
{
    struct elf elf = elf_open(path);
    elf_needed(&elf, names);
    elf_close(&elf);
}

struct finding *inquiry_ignored_preloads(const char *text, struct list *known)
{
    struct complaint *complaints = NULL;
    struct finding *warnings = NULL;
    if (strstr(text, "cannot be preloaded"))
        complaint_parse(&complaints, text);
    for (const struct complaint *one = complaints; one; one = one->next) {
        if (one->kind == COMPLAINT_PRELOAD && !list_contains(known, one->object)) {
            list_add(known, one->object);
            finding_append(&warnings, explain_preload(one));
        }
    }
    complaint_destroy(complaints);
    return warnings;
}

bool inquiry_is_crash(int status)
{
    const int number = status - STATUS_SIGNAL_BASE;
    return number == SIGSEGV || number == SIGBUS || number == SIGABRT || number == SIGILL ||
           number == SIGFPE;
}
