/* Answers to the launcher's questions: what the node is, how quick its link is, whether a program
 * would load there, and what its ranks are waiting for. */
#include "daemon/survey.h"

#include "common/clock.h"
#include "common/environment.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "daemon/cargo.h"
#include "daemon/rank_environment.h"
#include "daemon/ranks.h"
#include "daemon/topology.h"
#include "diagnose/inquiry.h"
#include "transport/rdma/rdma_status.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { LARGEST_ECHO = 1024 * 1024 };

/* "mlx5_0/1 ACTIVE", read from sysfs: the verbs libraries themselves may be what is broken. */
static char *describe_rdma_ports(void)
{
    struct list devices = {0};
    struct buffer text = {0};
    file_glob(RDMA_DEVICE_DIRECTORY, "*", &devices);
    for (size_t i = 0; i < devices.count; i++) {
        struct list ports = {0};
        char *directory = text_join_path(devices.items[i], "ports");
        file_glob(directory, "*", &ports);
        for (size_t k = 0; k < ports.count; k++) {
            char *path = text_join_path(ports.items[k], "state");
            char *state = file_field(path, "");
            const char *name = text_after(state, ": ");
            buffer_separate(&text, ", ");
            buffer_format(&text, "%s/%s %s", text_base_name(devices.items[i]),
                          text_base_name(ports.items[k]), name ? name : state);
            free(state);
            free(path);
        }
        free(directory);
        list_clear(&ports);
    }
    list_clear(&devices);
    return buffer_take(&text);
}

static void add_directory(struct list *facts, const char *key, const char *path)
{
    struct statvfs mount = {0};
    const char *state = "ok";
    if (access(path, W_OK | X_OK) < 0 || statvfs(path, &mount) < 0)
        state = strerror(errno);
    else if (mount.f_bavail == 0 && mount.f_blocks > 0)
        state = "full";
    else if (mount.f_flag & ST_NOEXEC)
        state = "noexec";
    list_format(facts, "%s=%s", key, path);
    list_format(facts, "%s_state=%s", key, state);
    list_format(facts, "%s_free_bytes=%llu", key,
                (unsigned long long)mount.f_bavail * mount.f_frsize);
}

void survey_answer_facts(struct daemon *daemon, struct message *message)
{
    struct utsname system;
    struct sysinfo memory;
    uname(&system);
    sysinfo(&memory);
    const struct shape shape = topology_shape();
    char *model = file_field("/proc/cpuinfo", "model name");
    char *ports = describe_rdma_ports();
    const rlim_t locked = spawn_raise_limit(RLIMIT_MEMLOCK);
    const char *tmpdir = environment_get(&daemon->orders.environment, "TMPDIR");

    struct list facts = {0};
    list_add(&facts, "version=" PACKAGE_VERSION);
    list_format(&facts, "cpu_model=%s", *model ? model : system.machine);
    list_format(&facts, "cores=%u", shape_count(&shape, LEVEL_CORE));
    list_format(&facts, "memory_bytes=%llu", (unsigned long long)memory.totalram * memory.mem_unit);
    list_format(&facts, "kernel=%s", system.release);
    list_format(&facts, "glibc=%s", gnu_get_libc_version());
    list_format(&facts, "rdma_ports=%s", ports);
    list_format(&facts, "locked_memory_bytes=%lld",
                locked == RLIM_INFINITY ? -1 : (long long)locked);
    add_directory(&facts, "tmpdir", tmpdir && *tmpdir ? tmpdir : "/tmp");
    add_directory(&facts, "shm", "/dev/shm");
    struct buffer answer = {0};
    pack_list(&answer, &facts);
    link_answer(daemon->link, message->question, &answer);
    list_clear(&facts);
    free(ports);
    free(model);
    free(shape.cpus);
}

void survey_answer_ping(struct daemon *daemon, struct message *message)
{
    const uint32_t padding = unpack_below(&message->body, LARGEST_ECHO + 1);
    struct buffer answer = {0};
    pack_u64(&answer, (uint64_t)(clock_calendar() * 1e6));
    memset(buffer_reserve(&answer, padding), 0, padding);
    buffer_commit(&answer, padding);
    link_answer(daemon->link, message->question, &answer);
}

struct pending_inquiry {
    struct link *link;
    uint32_t question;
    struct capture capture;
};

static void on_inquiry_ended(void *context, int wait_status)
{
    struct pending_inquiry *pending = context;
    capture_collect(&pending->capture, wait_status);
    link_answer(pending->link, pending->question, &pending->capture.output);
    capture_clear(&pending->capture);
    free(pending);
}

void survey_answer_inquiry(struct daemon *daemon, struct message *message)
{
    /* The program has no world yet, so it gets one for the occasion. */
    struct local_world local = {.daemon = daemon};
    struct inquiry inquiry = {.stage = "program"};
    inquiry.purpose = unpack_below(&message->body, INQUIRY_PURPOSE_COUNT);
    local.start.flags = unpack_u32(&message->body);
    unpack_list(&message->body, &inquiry.objects);
    world_unpack(&message->body, &local.world);
    if (!message->body.failed) {
        const struct app *app = &local.world.apps[0];
        if (*app->argv.items[0])
            inquiry.argv = cargo_argv(&local, app);
        inquiry.environment = rank_environment_base(&local, app);
        inquiry.directory = cargo_working_directory(&local, app);
        struct pending_inquiry *pending = memory_new(1, sizeof *pending);
        *pending = (struct pending_inquiry){.link = daemon->link, .question = message->question};
        if (inquiry_start(&pending->capture, &inquiry) == 0)
            loop_on_child(pending->capture.pid, on_inquiry_ended, pending);
        else
            on_inquiry_ended(pending, 0);
    }
    list_clear(&inquiry.argv);
    list_clear(&inquiry.environment);
    list_clear(&inquiry.objects);
    world_clear(&local.world);
}

static void describe_rank(struct rank *rank, void *answer)
{
    if (rank->state != RANK_RUNNING)
        return;
    const bool is_held_up =
        rank->outputs[STREAM_STDOUT].source.queued || rank->outputs[STREAM_STDERR].source.queued;
    char *doing = NULL;
    if (rank->pmi.awaits_reply)
        doing = text_format("waiting for the answer to %s", rank->last_request);
    else if (is_held_up)
        doing = text_copy("waiting for its output to be read");
    else if (rank->progress == PROGRESS_NOT_JOINED)
        doing = text_copy("running; has not called MPI_Init");
    else
        doing = text_format("running; its last request was %s", rank->last_request);
    pack_u32(answer, rank->local->world.id);
    pack_u32(answer, rank->number);
    pack_text(answer, doing);
    free(doing);
}

void survey_answer_status(struct daemon *daemon, struct message *message)
{
    struct buffer answer = {0};
    ranks_for_each(daemon, describe_rank, &answer);
    link_answer(daemon->link, message->question, &answer);
}
