/* Evidence from /proc and the cgroups: whether memory ran out, and what the CPU can do. */
#include "diagnose/evidence.h"

#include "common/file.h"
#include "common/spawn.h"
#include "common/text.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

enum { LONGEST_CGROUP_LIST = 64 * 1024 };

static long read_count(const char *path)
{
    char *text = file_field(path, "oom_kill ");
    const long count = *text ? strtol(text, NULL, 10) : -1;
    free(text);
    return count;
}

/* A cgroup without a memory controller of its own is counted in its nearest ancestor with one. */
static long count_in_cgroup(const char *mount, const char *cgroup, const char *file)
{
    char *directory = text_format("/%.*s", (int)strcspn(cgroup, "\n"), cgroup);
    long count = -1;
    for (char *slash = directory; count < 0 && slash;) {
        char *path = text_format("%s%s/%s", mount, directory, file);
        count = read_count(path);
        free(path);
        if ((slash = strrchr(directory, '/')))
            *slash = '\0';
    }
    free(directory);
    return count;
}

struct oom_kills evidence_oom_kills(void)
{
    struct buffer cgroups = {0};
    file_read("/proc/self/cgroup", LONGEST_CGROUP_LIST, &cgroups);
    const char *version_1 = text_after(buffer_text(&cgroups), ":memory:/");
    const char *version_2 = text_after(buffer_text(&cgroups), "::/");
    long count = count_in_cgroup("/sys/fs/cgroup", version_2 ? version_2 : "", "memory.events");
    if (count < 0)
        count = count_in_cgroup("/sys/fs/cgroup/memory", version_1 ? version_1 : "",
                                "memory.oom_control");
    buffer_clear(&cgroups);
    return (struct oom_kills){.in_cgroup = count, .on_node = read_count("/proc/vmstat")};
}

/* The node's count rises for other jobs' processes too, so only the cgroup's is proof. */
static void explain_kill(struct finding *finding, const char *who, struct oom_kills before)
{
    const struct oom_kills now = evidence_oom_kills();
    const bool is_proven = now.in_cgroup > before.in_cgroup;
    if (!is_proven && now.on_node <= before.on_node) {
        finding_detail(finding, DETAIL_SENT_BY, "not minirun%s",
                       now.on_node < 0 ? "" : ", and the kernel has counted no OOM kill there");
        return;
    }
    finding->kind = FINDING_OUT_OF_MEMORY;
    text_replace(&finding->message, text_format("%s was killed by SIGKILL: %sout of memory", who,
                                                is_proven ? "" : "possibly "));
    finding_detail(finding, DETAIL_BECAUSE, "the oom_kill count of %s rose during the job",
                   is_proven ? "its cgroup" : "the whole node");
    finding_detail(finding, DETAIL_TRY, "ask for more memory, or run fewer ranks on each node");
}

struct finding *evidence_of_signal(enum stage stage, const char *who, int wait_status,
                                   struct oom_kills before)
{
    const int number = WTERMSIG(wait_status);
    char *how = spawn_describe_end(wait_status);
    struct finding *finding =
        finding_create(stage, FINDING_SIGNAL, spawn_signal_name(number), "%s %s", who, how);
    free(how);
    if (number == SIGKILL)
        explain_kill(finding, who, before);
    if (number == SIGILL) {
        char *cpu = evidence_cpu();
        finding_detail(finding, DETAIL_CPU_THERE, "%s", cpu);
        free(cpu);
    }
    return finding;
}

struct finding *evidence_of_abort(const char *program, int code)
{
    struct finding *finding = finding_create(STAGE_RUN, FINDING_ABORT, program,
                                             "%s called MPI_Abort with code %d", program, code);
    finding->status = code & 0xff ? code & 0xff : 1;
    return finding;
}

char *evidence_cpu(void)
{
    static const char extensions[] = "sse4_2 avx avx2 fma avx512f avx512_fp16 amx_tile sve sve2";
    char *model = file_field("/proc/cpuinfo", "model name");
    char *line = file_field("/proc/cpuinfo", "flags");
    if (!*model) { /* Arm uses other field names */
        text_replace(&model, file_field("/proc/cpuinfo", "CPU part"));
        text_replace(&line, file_field("/proc/cpuinfo", "Features"));
    }
    if (!*model) /* and so does POWER */
        text_replace(&model, file_field("/proc/cpuinfo", "cpu\t"));
    struct list flags = {0};
    struct buffer text = {0};
    list_split(&flags, line, " ");
    buffer_format(&text, "%s", *model ? model : "an unknown model");
    const size_t model_length = text.length;
    for (size_t i = 0; i < flags.count; i++)
        if (text_matches(flags.items[i], extensions))
            buffer_format(&text, "%s %s", text.length == model_length ? ", with" : "",
                          flags.items[i]);
    list_clear(&flags);
    free(line);
    free(model);
    return buffer_take(&text);
}

bool evidence_cpu_lacks(const char *cpu, const char *other)
{
    struct list own = {0};
    struct list wanted = {0};
    list_split(&own, cpu, " ");
    list_split(&wanted, text_after(other, ", with "), " ");
    bool lacks = false;
    for (size_t i = 0; i < wanted.count; i++)
        lacks |= !list_contains(&own, wanted.items[i]);
    list_clear(&wanted);
    list_clear(&own);
    return lacks;
}

char *evidence_gist(const char *text, const char *host)
{
    struct list words = {0};
    struct buffer gist = {0};
    list_split(&words, text, WHITE_SPACE "[]()<>:,+=@'\"");
    const size_t host_length = strcspn(host, ".");
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        const bool is_host =
            strcspn(word, ".") == host_length && strncmp(word, host, host_length) == 0;
        if (strstr(word, ".so") || !(is_host || strpbrk(word, "0123456789")))
            buffer_format(&gist, "%s ", word);
    }
    list_clear(&words);
    return buffer_take(&gist);
}

bool evidence_is_crash(int status)
{
    const int number = status - STATUS_SIGNAL_BASE;
    return number == SIGSEGV || number == SIGBUS || number == SIGABRT || number == SIGILL ||
           number == SIGFPE;
}
