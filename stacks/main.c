/* minirun-stacks: turns the samples that the daemon sends into stacks. It is the only program of
 * minirun that links libdw, which the files named dw_* use.
 *
 * The daemon takes what has come by its deadline, so the most useful answers go first: every rank's
 * functions, then their lines, and last the ranks that sleep in the kernel, whose files may hang.
 *
 * With an argument, it resolves one printed backtrace instead: see unwinder_start_resolving.
 */
#include "common/file.h"
#include "common/memory.h"
#include "stacks/dw_resolve.h"
#include "stacks/dw_unwind.h"

#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

struct rank {
    struct sample sample;
    int memory_fd;
    struct calls calls;
};

static void send_packet(const void *bytes, size_t length)
{
    if (send(STDIN_FILENO, bytes, length, MSG_NOSIGNAL) < 0)
        _exit(STATUS_OWN_FAILURE);
}

static void answer(const struct rank *rank, bool with_lines)
{
    struct stack stack = calls_describe(&rank->calls, with_lines);
    struct buffer packet = {0};
    pack_u32(&packet, rank->sample.index);
    stack_pack(&packet, &stack);
    send_packet(packet.bytes, packet.length);
    buffer_clear(&packet);
    stack_clear(&stack);
}

static void unwind(struct rank *rank)
{
    rank->calls = unwind_sample(&rank->sample, rank->memory_fd);
    close(rank->memory_fd);
    answer(rank, false);
}

static void resolve(void)
{
    struct buffer packed = {0};
    struct buffer reply = {0};
    file_read_to_end(STDIN_FILENO, DIAGNOSE_LONGEST_REQUEST, &packed);
    struct unpack in = unpack_buffer(&packed);
    struct diagnose_request request = diagnose_request_unpack(&in);
    const double began = (double)unpack_u64(&in) / 1e6;
    const struct stack stack = resolve_backtrace(&request, began);
    stack_pack(&reply, &stack);
    file_write_all(STDOUT_FILENO, reply.bytes, reply.length);
}

static void serve_samples(void)
{
    send_packet("", 1);
    struct rank *ranks = NULL;
    size_t count = 0;
    for (;; count++) {
        ranks = memory_grow(ranks, count, sizeof *ranks);
        ranks[count].memory_fd = sample_receive(STDIN_FILENO, &ranks[count].sample);
        if (ranks[count].memory_fd < 0)
            break;
        if (ranks[count].sample.is_held)
            unwind(&ranks[count]);
    }
    for (size_t i = 0; i < count; i++)
        if (ranks[i].sample.is_held)
            answer(&ranks[i], true);
    send_packet("", 1);
    for (size_t i = 0; i < count; i++) {
        if (!ranks[i].sample.is_held) {
            unwind(&ranks[i]);
            answer(&ranks[i], true);
        }
    }
}

int main(int argc, char **argv)
{
    (void)argv;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0}); /* a damaged file may crash libdw */
    elf_version(EV_CURRENT);
    if (argc > 1)
        resolve();
    else
        serve_samples();
    _exit(0); /* libdw's sessions are not worth taking apart */
}
