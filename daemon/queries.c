/* Answers to the launcher's questions: what the node is, how quick its link is, whether a program
 * would load there, and what its ranks are waiting for. */
#include "daemon/queries.h"

#include "common/clock.h"
#include "common/environment.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "daemon/hardware.h"
#include "daemon/pmix_library.h"
#include "daemon/program.h"
#include "daemon/rank_environment.h"
#include "diagnose/diagnose_request.h"
#include "diagnose/pmix_choice.h"
#include "rdma/rdma_status.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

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
    list_format(facts, "%s_size_bytes=%llu", key,
                (unsigned long long)mount.f_blocks * mount.f_frsize);
    list_format(facts, "%s_free_bytes=%llu", key,
                (unsigned long long)mount.f_bavail * mount.f_frsize);
}

void queries_answer_facts(struct daemon *daemon, struct message *message)
{
    struct utsname system;
    struct sysinfo memory;
    uname(&system);
    sysinfo(&memory);
    const struct topology topology = hardware_topology();
    char *model = file_field("/proc/cpuinfo", "model name");
    char *ports = describe_rdma_ports();
    const rlim_t locked = spawn_raise_limit(RLIMIT_MEMLOCK);
    const char *tmpdir = environment_get(&daemon->bootstrap.environment, "TMPDIR");

    struct list facts = {0};
    list_add(&facts, "version=" PACKAGE_VERSION);
    list_format(&facts, "cpu_model=%s", *model ? model : system.machine);
    list_format(&facts, "cores=%u", topology_count(&topology, LEVEL_CORE));
    list_format(&facts, "memory_bytes=%llu", (unsigned long long)memory.totalram * memory.mem_unit);
    list_format(&facts, "kernel=%s", system.release);
    list_format(&facts, "glibc=%s", gnu_get_libc_version());
    list_format(&facts, "rdma_ports=%s", ports);
    list_format(&facts, "locked_memory_bytes=%lld",
                locked == RLIM_INFINITY ? -1 : (long long)locked);
    add_directory(&facts, "tmpdir", tmpdir && *tmpdir ? tmpdir : "/tmp");
    add_directory(&facts, "shm", "/dev/shm");
    link_answer(daemon->link, message->question, message_facts_pack(&facts));
    list_clear(&facts);
    free(ports);
    free(model);
    free(topology.cpus);
}

void queries_answer_ping(struct daemon *daemon, struct message *message)
{
    const uint32_t padding = message_number_unpack(&message->body, LARGEST_PING + 1);
    link_answer(daemon->link, message->question, message_pong_pack(clock_calendar(), padding));
}

struct pending_diagnosis {
    uint32_t question;
    struct local_world local; /* temporary, since the program is not part of a world yet */
    struct program program;
    struct diagnose_request request;
    struct capture capture;
};

static size_t pending_count;

bool queries_are_answered(void)
{
    return pending_count == 0;
}

static void destroy_pending(struct pending_diagnosis *pending)
{
    pending_count--;
    daemon_advance(pending->local.daemon);
    capture_clear(&pending->capture);
    list_clear(&pending->request.environment);
    list_clear(&pending->request.objects);
    program_clear(&pending->program);
    world_clear(&pending->local.world);
    free(pending);
}

static void on_diagnosed(void *context, int wait_status)
{
    struct pending_diagnosis *pending = context;
    capture_collect(&pending->capture, wait_status);
    link_answer(pending->local.daemon->link, pending->question, pending->capture.output);
    pending->capture.output = (struct buffer){0};
    destroy_pending(pending);
}

static void check_libpmix(const struct pending_diagnosis *pending)
{
    struct daemon *daemon = pending->local.daemon;
    struct list paths = pmix_choice_list(&daemon->bootstrap.daemon_environment,
                                         pending->program.path, &pending->request.environment);
    struct error error;
    if (server_open(&paths, &error) < 0)
        daemon_report(daemon, pmix_library_explain(daemon, error.text));
    list_clear(&paths);
}

static void on_looked_up(void *context, struct finding *hang)
{
    struct pending_diagnosis *pending = context;
    if (hang) {
        struct buffer answer = {0};
        diagnosis_pack(&answer, &(struct diagnosis){.findings = hang});
        link_answer(pending->local.daemon->link, pending->question, answer);
        finding_destroy(hang);
        destroy_pending(pending);
        return;
    }
    struct diagnose_request *request = &pending->request;
    if (*pending->program.argv.items[0])
        request->argv = pending->program.argv;
    request->directory = pending->program.directory;
    request->environment =
        rank_environment_base(&pending->local, pending->local.world.apps, request->directory);
    if (request->purpose == DIAGNOSE_LOAD_WITH_PLUGINS && pending->program.links_pmix)
        check_libpmix(pending);
    if (diagnose_request_start(&pending->capture, request) == 0)
        loop_on_child(pending->capture.pid, on_diagnosed, pending);
    else
        on_diagnosed(pending, 0);
}

void queries_answer_diagnose(struct daemon *daemon, struct message *message)
{
    const struct message_diagnose asked = message_diagnose_unpack(&message->body);
    struct pending_diagnosis *pending = memory_new(1, sizeof *pending);
    *pending = (struct pending_diagnosis){
        .question = message->question,
        .local = {.daemon = daemon, .world = asked.world, .start.flags = asked.start_flags},
        .request = {.purpose = asked.purpose, .stage = STAGE_PROGRAM, .objects = asked.objects}};
    pending_count++;
    if (message->body.failed)
        destroy_pending(pending);
    else
        program_look_up(&pending->local, asked.world.apps, &pending->program, on_looked_up,
                        pending);
}

static void describe_rank(struct rank *rank, void *answer)
{
    if (rank->state == RANK_ENDED)
        return;
    const bool is_held_up =
        rank->outputs[STREAM_STDOUT].source.queued || rank->outputs[STREAM_STDERR].source.queued;
    char *doing = NULL;
    if (rank->state != RANK_RUNNING)
        doing = text_format("waiting to start %s in %s", rank->app->argv.items[0],
                            rank->app->directory);
    else if (rank->pmi.awaits_reply)
        doing = text_format("waiting for the answer to %s", rank->last_request);
    else if (is_held_up)
        doing = text_copy("waiting for its output to be read");
    else if (rank->progress == PROGRESS_NOT_JOINED)
        doing = text_copy("running; has not called MPI_Init");
    else
        doing = text_format("running; its last request was %s", rank->last_request);
    message_status_pack(answer, &(struct message_status){daemon_rank_id(rank), doing});
    free(doing);
}

void queries_answer_status(struct daemon *daemon, struct message *message)
{
    struct buffer answer = {0};
    daemon_for_each_rank(daemon, describe_rank, &answer);
    link_answer(daemon->link, message->question, answer);
}
