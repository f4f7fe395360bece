/* Unwinds a rank's threads with libdw. */
#include "stacks/dw_unwind.h"

#include "common/text.h"
#include "stacks/callee.h"
#include "stacks/dw_maps.h"

#include <fcntl.h>
#include <unistd.h>

/* The second counts each level of a recursion. */
enum { MOST_CALLS = 512, MOST_STEPS = 20000 };

struct unwinding {
    const struct sample *sample;
    struct thread_sample thread;
    struct maps maps;
    Dwfl *session;
    struct calls calls;
    size_t steps;
};

static pid_t next_thread(Dwfl *session, void *context, void **thread_context)
{
    (void)session, (void)context, (void)thread_context;
    return 0;
}

static bool get_thread(Dwfl *session, pid_t id, void *context, void **thread_context)
{
    (void)session, (void)id;
    *thread_context = context;
    return true;
}

static bool read_word(Dwfl *session, Dwarf_Addr address, Dwarf_Word *word, void *context)
{
    (void)session;
    const struct unwinding *unwinding = context;
    return pread(unwinding->maps.memory_fd, word, sizeof *word, (off_t)address) == sizeof *word;
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
    const struct unwinding *unwinding = context;
    const uint64_t *registers = unwinding->thread.registers;
    dwfl_thread_state_register_pc(thread, unwinding->thread.program_counter);
    if (unwinding->sample->is_held)
        return dwfl_thread_state_registers(thread, 0, SAMPLE_REGISTERS, registers);
    return dwfl_thread_state_registers(thread, SAMPLE_STACK_POINTER, 1,
                                       &registers[SAMPLE_STACK_POINTER]);
}

/* libdw opens a module when it steps out of a frame there, which is after we have seen the frame.
 */
static struct call_site prepare_site(struct unwinding *unwinding, Dwarf_Addr address)
{
    const struct mapping *mapping = maps_find(&unwinding->maps, address);
    if (!mapping)
        return (struct call_site){.address = address};
    object_attach(mapping->object, dwfl_addrmodule(unwinding->session, address));
    return (struct call_site){address, mapping->object, .distance = address - mapping->start};
}

static int on_frame(Dwfl_Frame *frame, void *context)
{
    struct unwinding *unwinding = context;
    struct calls *calls = &unwinding->calls;
    Dwarf_Addr address = 0;
    bool is_exact = false;
    calls->is_cut = calls->count == MOST_CALLS || unwinding->steps++ == MOST_STEPS;
    if (calls->is_cut || !dwfl_frame_pc(frame, &address, NULL))
        return DWARF_CB_ABORT;
    prepare_site(unwinding, address - (calls->count > 0));
    dwfl_frame_pc(frame, &address, &is_exact);
    /* A return address may belong to the next line, or even to the next function. */
    calls_add(calls, prepare_site(unwinding, address - !is_exact));
    return DWARF_CB_OK;
}

static struct call_site find_callee(void *context, const struct call_site *site)
{
    struct unwinding *unwinding = context;
    return prepare_site(unwinding, callee_find(unwinding->maps.memory_fd, site->address + 1));
}

/* After a call through a bad pointer there is no code to unwind, but the way back is at hand. */
static void undo_wild_call(struct unwinding *unwinding)
{
    struct thread_sample *thread = &unwinding->thread;
    Dwarf_Word word = 0;
    if (read_word(NULL, thread->program_counter, &word, unwinding))
        return;
#if defined(__x86_64__)
    read_word(NULL, thread->registers[SAMPLE_STACK_POINTER], &word, unwinding);
    thread->registers[SAMPLE_STACK_POINTER] += sizeof word;
    thread->registers[SAMPLE_REGISTERS - 1] = word - 1;
#else
    word = thread->registers[SAMPLE_STACK_POINTER - 1];
#endif
    thread->program_counter = word - 1;
}

static struct calls unwind_thread(struct unwinding *unwinding, uint32_t number)
{
    unwinding->thread = unwinding->sample->threads[number];
    unwinding->calls = (struct calls){0};
    unwinding->steps = 0;
    if (unwinding->sample->has_crashed)
        undo_wild_call(unwinding);
    dwfl_getthread_frames(unwinding->session, unwinding->thread.id, on_frame, unwinding);
    calls_trim(&unwinding->calls, unwinding->sample->has_crashed, find_callee, unwinding);
    return unwinding->calls;
}

/* libdw learns the architecture from it. */
static Elf *open_own_program(void)
{
    static Elf *elf;
    if (!elf)
        elf = elf_begin(open("/proc/self/exe", O_RDONLY), ELF_C_READ_MMAP, NULL);
    return elf;
}

static bool begin_session(struct unwinding *unwinding)
{
    static const Dwfl_Thread_Callbacks callbacks = {.next_thread = next_thread,
                                                    .get_thread = get_thread,
                                                    .memory_read = read_word,
                                                    .set_initial_registers = set_registers};
    Dwfl *session = unwinding->session = dwfl_begin(&object_unwinding_callbacks);
    for (size_t i = 0; i < unwinding->maps.count; i++) {
        const struct mapping *mapping = &unwinding->maps.each[i];
        dwfl_report_module(session, mapping->path, mapping->start, mapping->end);
    }
    dwfl_report_end(session, NULL, NULL);
    return dwfl_attach_state(session, open_own_program(), unwinding->sample->pid, &callbacks,
                             unwinding);
}

struct calls unwind_sample(const struct sample *sample, int memory_fd)
{
    struct unwinding unwinding = {.sample = sample, .maps = maps_read(sample->pid, memory_fd)};
    struct calls chosen = {0};
    const bool has_begun = begin_session(&unwinding);
    for (uint32_t i = 0; has_begun && i < sample->thread_count && !chosen.mpi_call; i++) {
        struct calls other = unwind_thread(&unwinding, i);
        /* A thread of the library's own has no frame outside it. */
        if (i == 0 || (other.mpi_call && other.count > 0 &&
                       !text_equal(other.mpi_call, STACK_UNKNOWN_CALL))) {
            const struct calls loser = chosen;
            chosen = other;
            other = loser;
        }
        calls_clear(&other);
    }
    dwfl_end(unwinding.session);
    maps_clear(&unwinding.maps);
    return chosen;
}
