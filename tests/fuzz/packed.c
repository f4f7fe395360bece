/* The packed values that minirun's programs send each other. The first byte says which. Whatever
 * is accepted must be accepted again, unchanged, once it has been packed anew. */
#include "common/memory.h"
#include "common/text.h"
#include "diagnose/diagnose_request.h"
#include "protocol/bootstrap.h"
#include "protocol/message.h"
#include "protocol/peer.h"
#include "protocol/relay.h"
#include "protocol/topology.h"
#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void repack_bootstrap(struct unpack *in, struct buffer *out)
{
    struct bootstrap bootstrap;
    in->failed = bootstrap_unpack(*in, &bootstrap) < 0;
    bootstrap_pack(out, &bootstrap);
    list_clear(&bootstrap.step_nodes);
    list_clear(&bootstrap.addresses);
    list_clear(&bootstrap.environment);
    list_clear(&bootstrap.defaults);
    list_clear(&bootstrap.daemon_environment);
    list_clear(&bootstrap.launch_node_environment);
    free(bootstrap.directory);
    free(bootstrap.unwanted);
    free(bootstrap.user);
    free(bootstrap.personal);
    free(bootstrap.private_directory);
    free(bootstrap.shared_memory_directory);
    finding_destroy(bootstrap.warnings);
}

static void repack_world(struct unpack *in, struct buffer *out)
{
    struct world world = message_world_unpack(in);
    if (!in->failed) {
        assert(world.size == 0 || world.node_of[world.size - 1] < world.node_names.count);
        *out = message_world_pack(&world);
    }
    world_clear(&world);
}

static void repack_wireup(struct unpack *in, struct buffer *out)
{
    struct wireup wireup = message_wireup_unpack(in);
    assert(wireup.kind < WIREUP_KIND_COUNT);
    *out = message_wireup_pack(&wireup);
    wireup_clear(&wireup);
}

static void repack_start(struct unpack *in, struct buffer *out)
{
    struct start start = message_start_unpack(in);
    *out = message_start_pack(&start);
    message_start_clear(&start);
}

static void repack_number(struct unpack *in, struct buffer *out)
{
    const uint32_t number = message_number_unpack(in, LARGEST_PING);
    assert(number < LARGEST_PING);
    *out = message_number_pack(number);
}

static void repack_text(struct unpack *in, struct buffer *out)
{
    *out = message_text_pack(message_text_unpack(in));
}

static void repack_facts(struct unpack *in, struct buffer *out)
{
    struct list facts = message_facts_unpack(in);
    *out = message_facts_pack(&facts);
    list_clear(&facts);
}

static void repack_findings(struct unpack *in, struct buffer *out)
{
    struct finding *findings = message_findings_unpack(in);
    assert(!findings || (findings->kind < FINDING_KIND_COUNT && findings->stage < STAGE_COUNT));
    *out = message_findings_pack(findings);
    finding_destroy(findings);
}

static void repack_rank(struct unpack *in, struct buffer *out)
{
    *out = message_rank_pack(message_rank_unpack(in));
}

static void repack_ready(struct unpack *in, struct buffer *out)
{
    struct message_ready ready = message_ready_unpack(in);
    *out = message_ready_pack(&ready);
    free(ready.topology.cpus);
    free(ready.special_device);
    gpus_clear(&ready.gpus);
    finding_destroy(ready.fallbacks);
    finding_destroy(ready.broken_verbs);
    finding_destroy(ready.warnings);
}

static void repack_output(struct unpack *in, struct buffer *out)
{
    const struct message_output output = message_output_unpack(in);
    assert(output.stream < STREAM_COUNT && output.cut <= MERGE_INTERRUPTED);
    *out = message_output_pack(&output);
    buffer_add(out, output.bytes.at, output.bytes.left);
}

static void repack_credit(struct unpack *in, struct buffer *out)
{
    const struct message_credit body = message_credit_unpack(in);
    assert(body.stream < STREAM_COUNT);
    *out = message_credit_pack(&body);
}

static void repack_aborted(struct unpack *in, struct buffer *out)
{
    const struct message_aborted body = message_aborted_unpack(in);
    *out = message_aborted_pack(&body);
}

static void repack_exited(struct unpack *in, struct buffer *out)
{
    const struct message_exited body = message_exited_unpack(in);
    *out = message_exited_pack(&body);
}

static void repack_diagnosis(struct unpack *in, struct buffer *out)
{
    struct message_diagnosis body = message_diagnosis_unpack(in);
    *out = message_diagnosis_pack(&body);
    diagnosis_clear(&body.diagnosis);
    stack_clear(&body.stack);
}

static void repack_status(struct unpack *in, struct buffer *out)
{
    while (in->left > 0 && !in->failed) {
        const struct message_status status = message_status_unpack(in);
        message_status_pack(out, &status);
    }
}

static void repack_process(struct unpack *in, struct buffer *out)
{
    const struct message_process process = message_process_unpack(in);
    message_process_pack(out, &process);
}

/* A double rounds, so only a time that it holds exactly can come back unchanged. */
static void repack_pong(struct unpack *in, struct buffer *out)
{
    const double seconds = message_pong_unpack(in);
    assert(seconds >= 0);
    *out = message_pong_pack((uint32_t)(uint64_t)seconds, 0);
}

static void repack_diagnose(struct unpack *in, struct buffer *out)
{
    struct message_diagnose request = message_diagnose_unpack(in);
    assert(request.purpose < DIAGNOSE_PURPOSE_COUNT);
    if (!in->failed)
        *out = message_diagnose_pack(&request);
    list_clear(&request.objects);
    world_clear(&request.world);
}

static void repack_file(struct unpack *in, struct buffer *out)
{
    const struct message_file body = message_file_unpack(in);
    *out = message_file_pack(&body);
}

static void repack_joined(struct unpack *in, struct buffer *out)
{
    const struct message_joined body = message_joined_unpack(in);
    *out = message_joined_pack(&body);
}

static void repack_traceback(struct unpack *in, struct buffer *out)
{
    const struct message_traceback body = message_traceback_unpack(in);
    *out = message_traceback_pack(&body);
}

static void repack_warning(struct unpack *in, struct buffer *out)
{
    const struct message_warning body = message_warning_unpack(in);
    *out = message_warning_pack(&body);
    finding_destroy(body.findings);
}

static void repack_stack(struct unpack *in, struct buffer *out)
{
    struct message_stack entry = message_stack_unpack(in);
    assert(entry.stack.state < PROCESS_STATE_COUNT && entry.stack.frame_count <= STACK_MOST_FRAMES);
    message_stack_pack(out, &entry);
    stack_clear(&entry.stack);
}

static void repack_network(struct unpack *in, struct buffer *out)
{
    struct node_network network = {0};
    peer_network_unpack(in, &network);
    *out = peer_network_pack(&network);
}

static void repack_listen(struct unpack *in, struct buffer *out)
{
    const struct peer_listen request = peer_listen_unpack(in);
    *out = peer_listen_pack(&request);
}

static void repack_ports(struct unpack *in, struct buffer *out)
{
    const struct peer_ports ports = peer_ports_unpack(in);
    *out = peer_ports_pack(&ports);
}

static void repack_probe(struct unpack *in, struct buffer *out)
{
    struct peer_probe probe = peer_probe_unpack(in);
    *out = peer_probe_pack(&probe);
    peer_probe_clear(&probe);
}

static void repack_result(struct unpack *in, struct buffer *out)
{
    const struct peer_result result = peer_result_unpack(in);
    assert(result.outcome < PEER_OUTCOME_COUNT);
    peer_result_pack(out, &result);
}

static void repack_station(struct unpack *in, struct buffer *out)
{
    const struct relay_station station = relay_station_unpack(in);
    *out = relay_station_pack(&station);
    free(station.address);
}

static void repack_chunk(struct unpack *in, struct buffer *out)
{
    const struct relay_chunk chunk = relay_chunk_unpack(in);
    *out = relay_chunk_pack(&chunk);
}

static void repack_parcel(struct unpack *in, struct buffer *out)
{
    const struct relay_parcel parcel = relay_parcel_unpack(in);
    *out = relay_parcel_pack(&parcel);
}

static void repack_progress(struct unpack *in, struct buffer *out)
{
    const struct relay_progress progress = relay_progress_unpack(in);
    *out = relay_progress_pack(&progress);
}

static void repack_size(struct unpack *in, struct buffer *out)
{
    const struct message_size size = message_size_unpack(in);
    *out = message_size_pack(&size);
}

static void repack_span(struct unpack *in, struct buffer *out)
{
    const struct message_span span = message_span_unpack(in);
    *out = message_span_pack(&span);
}

static void (*const repackers[])(struct unpack *in, struct buffer *out) = {
    repack_bootstrap, repack_world,   repack_wireup,   repack_start,    repack_number,
    repack_text,      repack_facts,   repack_findings, repack_rank,     repack_ready,
    repack_output,    repack_credit,  repack_aborted,  repack_exited,   repack_diagnosis,
    repack_process,   repack_status,  repack_pong,     repack_diagnose, repack_joined,
    repack_traceback, repack_warning, repack_stack,    repack_file,     repack_network,
    repack_listen,    repack_ports,   repack_probe,    repack_result,   repack_station,
    repack_chunk,     repack_parcel,  repack_progress, repack_size,     repack_span};

int LLVMFuzzerTestOneInput(const char *bytes, size_t length)
{
    if (length == 0 || (size_t)bytes[0] >= COUNT_OF(repackers))
        return 0;
    struct buffer once = {0};
    struct buffer twice = {0};
    struct unpack in = {.at = bytes + 1, .left = length - 1};
    repackers[(size_t)bytes[0]](&in, &once);
    if (!in.failed) {
        in = unpack_buffer(&once);
        repackers[(size_t)bytes[0]](&in, &twice);
        assert(!in.failed && once.length == twice.length);
        assert(memcmp(buffer_text(&once), buffer_text(&twice), once.length) == 0);
    }
    buffer_clear(&once);
    buffer_clear(&twice);
    return 0;
}

/* Returns the place for the next sample. */
static struct buffer *pack_peer_samples(struct buffer *out, struct list words)
{
    *out++ = peer_network_pack(
        &(struct node_network){.interfaces = {{"eth0", "10.0.0.1", 8, 1500, true}},
                               .interface_count = 1,
                               .symptoms = {{.address = "10.0.0.2"}},
                               .symptom_count = 1});
    *out++ = peer_listen_pack(&(struct peer_listen){.last_port = 9});
    *out++ = peer_ports_pack(&(struct peer_ports){.tcp = 9});
    *out++ = peer_probe_pack(
        &(struct peer_probe){.calls = &(struct peer_call){.addresses = words}, .count = 1});
    peer_result_pack(out++, &(struct peer_result){.reason = "why"});
    return out;
}

/* In the order of `repackers`. */
static void pack_samples(struct buffer *out)
{
    const struct list words = {(char *[]){"A=1", "n2", NULL}, 2};
    struct finding *finding =
        finding_create(STAGE_PROGRAM, FINDING_LIBRARY_NOT_FOUND, "libm.so", "gone");
    finding_detail(finding, DETAIL_TRY, "again");
    const struct world world = {.apps = &(struct app){.count = 3, .argv = words},
                                .app_count = 1,
                                .size = 3,
                                .node_of = (uint32_t[]){0, 0, 1},
                                .node_names = words};
    const struct topology topology = {(struct topology_cpu[]){{0, {0}}, {1, {1}}}, 2};
    const struct diagnosis diagnosis = {finding, &(struct library){"m", "/m", "0f"}, 1};
    const struct rank_id id = {1, 2};
    const struct unpack bytes = {.at = "data", .left = 4};
    bootstrap_pack(out++, &(struct bootstrap){.environment = words, .warnings = finding});
    *out++ = message_world_pack(&world);
    *out++ = message_wireup_pack(&(struct wireup){.words = words, .data = {"data", 4, 5}});
    *out++ = message_start_pack(&(struct start){.environment = words, .bindings = words});
    *out++ = message_number_pack(9);
    *out++ = message_text_pack("text");
    *out++ = message_facts_pack(&words);
    *out++ = message_findings_pack(finding);
    *out++ = message_rank_pack(id);
    *out++ = message_ready_pack(
        &(struct message_ready){.topology = topology, .fallbacks = finding, .warnings = finding});
    *out++ = message_output_pack(&(struct message_output){.id = id, .stream = STREAM_STDERR});
    *out++ = message_credit_pack(&(struct message_credit){.length = 9});
    *out++ = message_aborted_pack(&(struct message_aborted){.id = id, .code = -1, .text = "why"});
    *out++ = message_exited_pack(&(struct message_exited){.id = id, .ending = ENDING_FAILED});
    *out++ = message_diagnosis_pack(&(struct message_diagnosis){.id = id, .diagnosis = diagnosis});
    message_process_pack(out++, &(struct message_process){.id = id, .pid = 7});
    message_status_pack(out++, &(struct message_status){.id = id, .doing = "running"});
    *out++ = message_pong_pack(1.5, 4);
    *out++ = message_diagnose_pack(&(struct message_diagnose){.objects = words, .world = world});
    *out++ = message_joined_pack(&(struct message_joined){id, PROTOCOL_PMIX});
    *out++ = message_traceback_pack(&(struct message_traceback){id, true});
    *out++ = message_warning_pack(&(struct message_warning){id, finding});
    const struct stack stack = {.frames = &(struct frame){"main", "a.c", 3, "./a", 9},
                                .frame_count = 1,
                                .problem = finding};
    message_stack_pack(out++, &(struct message_stack){.id = id, .stack = stack});
    *out++ =
        message_file_pack(&(struct message_file){.name = "app", .digest = bytes, .piece = bytes});
    out = pack_peer_samples(out, words);
    *out++ = relay_station_pack(&(struct relay_station){.address = "10.0.0.1"});
    *out++ = relay_chunk_pack(&(struct relay_chunk){9, bytes});
    *out++ = relay_parcel_pack(&(struct relay_parcel){4, MESSAGE_ANSWER, 1});
    *out++ = relay_progress_pack(&(struct relay_progress){13, true});
    *out++ = message_size_pack(&(struct message_size){24, 80});
    *out = message_span_pack(&(struct message_span){id, "barrier", 1, 2});
    finding_destroy(finding);
}

/* The seeds go into the corpus, which is the last argument. Made here, they follow the format. */
int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    struct buffer samples[COUNT_OF(repackers)] = {0};
    pack_samples(samples);
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        char *path = text_format("%s/%zu", (*argv)[*argc - 1], i);
        FILE *seed = fopen(path, "w");
        if (seed) {
            fputc((int)i, seed);
            fwrite(samples[i].bytes, 1, samples[i].length, seed);
            fclose(seed);
        }
        buffer_clear(&samples[i]);
        free(path);
    }
    return 0;
}
