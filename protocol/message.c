/* Each message's body, packed and unpacked side by side. */
#include "protocol/message.h"

#include "common/text.h"

#include <string.h>
#include <sys/resource.h>

const int start_limit_resources[START_LIMIT_COUNT] = {RLIMIT_STACK, RLIMIT_CORE, RLIMIT_NOFILE};

struct buffer message_number_pack(uint32_t number)
{
    struct buffer out = {0};
    pack_u32(&out, number);
    return out;
}

uint32_t message_number_unpack(struct unpack *in, size_t limit)
{
    return unpack_below(in, limit);
}

struct buffer message_text_pack(const char *text)
{
    struct buffer out = {0};
    pack_text(&out, text);
    return out;
}

const char *message_text_unpack(struct unpack *in)
{
    return unpack_text(in);
}

struct buffer message_facts_pack(const struct list *facts)
{
    struct buffer out = {0};
    pack_list(&out, facts);
    return out;
}

struct list message_facts_unpack(struct unpack *in)
{
    struct list facts = {0};
    unpack_list(in, &facts);
    return facts;
}

struct buffer message_findings_pack(const struct finding *findings)
{
    struct buffer out = {0};
    finding_pack(&out, findings);
    return out;
}

struct finding *message_findings_unpack(struct unpack *in)
{
    return finding_unpack(in);
}

struct buffer message_rank_pack(struct rank_id id)
{
    struct buffer out = {0};
    pack_u32(&out, id.world);
    pack_u32(&out, id.rank);
    return out;
}

struct rank_id message_rank_unpack(struct unpack *in)
{
    const uint32_t world = unpack_u32(in);
    return (struct rank_id){world, unpack_u32(in)};
}

struct buffer message_world_pack(const struct world *world)
{
    struct buffer out = {0};
    world_pack(&out, world);
    return out;
}

struct world message_world_unpack(struct unpack *in)
{
    struct world world;
    world_unpack(in, &world);
    return world;
}

struct buffer message_wireup_pack(const struct wireup *wireup)
{
    struct buffer out = {0};
    pack_u32(&out, wireup->kind);
    pack_list(&out, &wireup->words);
    pack_u32(&out, wireup->number);
    pack_bytes(&out, wireup->data.bytes, wireup->data.length);
    pack_list(&out, &wireup->scopes);
    return out;
}

struct wireup message_wireup_unpack(struct unpack *in)
{
    struct wireup wireup = {0};
    wireup.kind = unpack_below(in, WIREUP_KIND_COUNT);
    unpack_list(in, &wireup.words);
    wireup.number = unpack_u32(in);
    const struct unpack data = unpack_bytes(in);
    buffer_add(&wireup.data, data.at, data.left);
    unpack_list(in, &wireup.scopes);
    return wireup;
}

struct buffer message_ready_pack(const struct message_ready *ready)
{
    struct buffer out = {0};
    topology_pack(&out, &ready->topology);
    gpus_pack(&out, &ready->gpus);
    pack_text(&out, ready->special_device);
    finding_pack(&out, ready->fallbacks);
    finding_pack(&out, ready->broken_verbs);
    finding_pack(&out, ready->warnings);
    return out;
}

struct message_ready message_ready_unpack(struct unpack *in)
{
    struct message_ready ready = {0};
    ready.topology = topology_unpack(in);
    ready.gpus = gpus_unpack(in);
    ready.special_device = text_copy(unpack_text(in));
    ready.fallbacks = finding_unpack(in);
    ready.broken_verbs = finding_unpack(in);
    ready.warnings = finding_unpack(in);
    return ready;
}

struct buffer message_start_pack(const struct start *start)
{
    struct buffer out = {0};
    pack_u32(&out, start->flags);
    pack_u32(&out, start->stdin_rank);
    pack_u32(&out, start->output_window);
    pack_u32(&out, start->terminal_rows);
    pack_u32(&out, start->terminal_columns);
    for (int i = 0; i < START_LIMIT_COUNT; i++)
        pack_u64(&out, start->limits[i]);
    pack_list(&out, &start->environment);
    pack_list(&out, &start->defaults);
    pack_list(&out, &start->bindings);
    pack_list(&out, &start->rank_settings);
    pack_text(&out, start->mpi_interface);
    return out;
}

struct start message_start_unpack(struct unpack *in)
{
    struct start start = {0};
    start.flags = unpack_u32(in);
    start.stdin_rank = unpack_u32(in);
    start.output_window = unpack_u32(in);
    start.terminal_rows = unpack_u32(in);
    start.terminal_columns = unpack_u32(in);
    for (int i = 0; i < START_LIMIT_COUNT; i++)
        start.limits[i] = unpack_u64(in);
    unpack_list(in, &start.environment);
    unpack_list(in, &start.defaults);
    unpack_list(in, &start.bindings);
    unpack_list(in, &start.rank_settings);
    start.mpi_interface = text_copy(unpack_text(in));
    return start;
}

void message_start_clear(struct start *start)
{
    list_clear(&start->environment);
    list_clear(&start->defaults);
    list_clear(&start->bindings);
    list_clear(&start->rank_settings);
    text_replace(&start->mpi_interface, NULL);
}

struct buffer message_output_pack(const struct message_output *output)
{
    struct buffer out = message_rank_pack(output->id);
    pack_u32(&out, output->stream);
    pack_u32(&out, output->cut);
    pack_u32(&out, output->is_of_open_mpi);
    return out;
}

struct message_output message_output_unpack(struct unpack *in)
{
    struct message_output output = {0};
    output.id = message_rank_unpack(in);
    output.stream = unpack_below(in, STREAM_COUNT);
    output.cut = unpack_below(in, MERGE_INTERRUPTED + 1);
    output.is_of_open_mpi = unpack_below(in, 2);
    output.bytes = *in;
    return output;
}

struct buffer message_size_pack(const struct message_size *size)
{
    struct buffer out = message_number_pack(size->rows);
    pack_u32(&out, size->columns);
    return out;
}

struct message_size message_size_unpack(struct unpack *in)
{
    const uint16_t rows = (uint16_t)unpack_below(in, UINT16_MAX + 1);
    return (struct message_size){rows, (uint16_t)unpack_below(in, UINT16_MAX + 1)};
}

struct buffer message_span_pack(const struct message_span *span)
{
    struct buffer out = message_rank_pack(span->id);
    pack_text(&out, span->name);
    pack_u64(&out, span->began_us);
    pack_u64(&out, span->ended_us);
    return out;
}

struct message_span message_span_unpack(struct unpack *in)
{
    struct message_span span = {.id = message_rank_unpack(in)};
    span.name = unpack_text(in);
    span.began_us = unpack_u64(in);
    span.ended_us = unpack_u64(in);
    return span;
}

struct buffer message_credit_pack(const struct message_credit *credit)
{
    struct buffer out = {0};
    pack_u32(&out, credit->stream);
    pack_u32(&out, credit->length);
    return out;
}

struct message_credit message_credit_unpack(struct unpack *in)
{
    struct message_credit credit = {0};
    credit.stream = unpack_below(in, STREAM_COUNT);
    credit.length = unpack_u32(in);
    return credit;
}

struct buffer message_joined_pack(const struct message_joined *joined)
{
    struct buffer out = message_rank_pack(joined->id);
    pack_u32(&out, joined->protocol);
    return out;
}

struct message_joined message_joined_unpack(struct unpack *in)
{
    const struct rank_id id = message_rank_unpack(in);
    return (struct message_joined){id, unpack_below(in, PROTOCOL_PMIX + 1)};
}

struct buffer message_traceback_pack(const struct message_traceback *traceback)
{
    struct buffer out = message_rank_pack(traceback->id);
    pack_u32(&out, traceback->is_uncaught);
    return out;
}

struct message_traceback message_traceback_unpack(struct unpack *in)
{
    const struct rank_id id = message_rank_unpack(in);
    return (struct message_traceback){id, unpack_below(in, 2)};
}

struct buffer message_warning_pack(const struct message_warning *warning)
{
    struct buffer out = message_rank_pack(warning->id);
    finding_pack(&out, warning->findings);
    return out;
}

struct message_warning message_warning_unpack(struct unpack *in)
{
    const struct rank_id id = message_rank_unpack(in);
    return (struct message_warning){id, finding_unpack(in)};
}

struct buffer message_aborted_pack(const struct message_aborted *aborted)
{
    struct buffer out = message_rank_pack(aborted->id);
    pack_u32(&out, (uint32_t)aborted->code);
    pack_text(&out, aborted->text);
    pack_u32(&out, aborted->origin);
    return out;
}

struct message_aborted message_aborted_unpack(struct unpack *in)
{
    struct message_aborted aborted = {0};
    aborted.id = message_rank_unpack(in);
    aborted.code = (int)unpack_u32(in);
    aborted.text = unpack_text(in);
    aborted.origin = unpack_below(in, ORIGIN_COUNT);
    return aborted;
}

struct buffer message_exited_pack(const struct message_exited *exited)
{
    struct buffer out = message_rank_pack(exited->id);
    pack_u32(&out, (uint32_t)exited->wait_status);
    pack_u32(&out, exited->ending);
    pack_u32(&out, exited->origin);
    pack_u64(&out, exited->cpu_microseconds);
    pack_u64(&out, exited->peak_memory_bytes);
    return out;
}

struct message_exited message_exited_unpack(struct unpack *in)
{
    struct message_exited exited = {0};
    exited.id = message_rank_unpack(in);
    exited.wait_status = (int)unpack_u32(in);
    exited.ending = unpack_u32(in);
    exited.origin = unpack_below(in, ORIGIN_COUNT);
    exited.cpu_microseconds = unpack_u64(in);
    exited.peak_memory_bytes = unpack_u64(in);
    return exited;
}

void message_process_pack(struct buffer *out, const struct message_process *process)
{
    pack_u32(out, process->id.world);
    pack_u32(out, process->id.rank);
    pack_u32(out, (uint32_t)process->pid);
    pack_u32(out, process->has_ended);
    pack_u32(out, (uint32_t)process->status);
}

struct message_process message_process_unpack(struct unpack *in)
{
    struct message_process process = {.id = message_rank_unpack(in)};
    process.pid = (pid_t)unpack_below(in, INT32_MAX);
    process.has_ended = unpack_below(in, 2);
    process.status = (int)unpack_below(in, UINT8_MAX + 1);
    return process;
}

struct buffer message_diagnosis_pack(const struct message_diagnosis *message)
{
    struct buffer out = message_rank_pack(message->id);
    diagnosis_pack(&out, &message->diagnosis);
    stack_pack(&out, &message->stack);
    pack_u32(&out, message->is_fatal_error);
    return out;
}

struct message_diagnosis message_diagnosis_unpack(struct unpack *in)
{
    struct message_diagnosis message = {0};
    message.id = message_rank_unpack(in);
    message.diagnosis = diagnosis_unpack(in);
    message.stack = stack_unpack(in);
    message.is_fatal_error = unpack_below(in, 2);
    return message;
}

void message_status_pack(struct buffer *answer, const struct message_status *status)
{
    pack_u32(answer, status->id.world);
    pack_u32(answer, status->id.rank);
    pack_text(answer, status->doing);
}

struct message_status message_status_unpack(struct unpack *in)
{
    const struct rank_id id = message_rank_unpack(in);
    return (struct message_status){id, unpack_text(in)};
}

void message_stack_pack(struct buffer *answer, const struct message_stack *entry)
{
    pack_u32(answer, entry->id.world);
    pack_u32(answer, entry->id.rank);
    pack_u32(answer, entry->sole_protocol);
    pack_text(answer, entry->exception);
    stack_pack(answer, &entry->stack);
}

struct message_stack message_stack_unpack(struct unpack *in)
{
    struct message_stack entry = {.id = message_rank_unpack(in)};
    entry.sole_protocol = unpack_below(in, PROTOCOL_PMIX + 1);
    entry.exception = unpack_text(in);
    entry.stack = stack_unpack(in);
    return entry;
}

static struct buffer pad(struct buffer out, uint32_t length)
{
    memset(buffer_reserve(&out, length), 0, length);
    buffer_commit(&out, length);
    return out;
}

struct buffer message_ping_pack(uint32_t answer_padding, uint32_t padding)
{
    return pad(message_number_pack(answer_padding), padding);
}

struct buffer message_pong_pack(double seconds, uint32_t padding)
{
    struct buffer out = {0};
    pack_u64(&out, (uint64_t)(seconds * 1e6));
    return pad(out, padding);
}

double message_pong_unpack(struct unpack *in)
{
    return (double)unpack_u64(in) / 1e6;
}

struct buffer message_diagnose_pack(const struct message_diagnose *request)
{
    struct buffer out = {0};
    pack_u32(&out, request->purpose);
    pack_u32(&out, request->start_flags);
    pack_list(&out, &request->objects);
    world_pack(&out, &request->world);
    return out;
}

struct message_diagnose message_diagnose_unpack(struct unpack *in)
{
    struct message_diagnose request = {0};
    request.purpose = unpack_below(in, DIAGNOSE_PURPOSE_COUNT);
    request.start_flags = unpack_u32(in);
    unpack_list(in, &request.objects);
    world_unpack(in, &request.world);
    return request;
}

struct buffer message_file_pack(const struct message_file *file)
{
    struct buffer out = {0};
    pack_text(&out, file->name);
    pack_u32(&out, file->executable);
    pack_bytes(&out, file->digest.at, file->digest.left);
    pack_bytes(&out, file->piece.at, file->piece.left);
    return out;
}

struct message_file message_file_unpack(struct unpack *in)
{
    struct message_file file = {0};
    file.name = unpack_text(in);
    file.executable = unpack_u32(in);
    file.digest = unpack_bytes(in);
    file.piece = unpack_bytes(in);
    return file;
}
