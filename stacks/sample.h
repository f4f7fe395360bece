/* What the daemon sends to minirun-stacks for each rank: its threads' registers, and a descriptor
 * of its memory, which that program may not open for itself under Yama.
 *
 * The two talk in packets. minirun-stacks sends one byte once it has loaded, and one when it has
 * answered for every rank that is held. Each other packet is a sample's index and a packed stack.
 * A later answer for a sample replaces an earlier one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { SAMPLE_MOST_THREADS = 32, SAMPLE_LARGEST_ANSWER = 64 * 1024 };

/* Registers go by their DWARF numbers. */
#if defined(__x86_64__)
enum { SAMPLE_REGISTERS = 17, SAMPLE_STACK_POINTER = 7 };
#else
enum { SAMPLE_REGISTERS = 32, SAMPLE_STACK_POINTER = 31 };
#endif

struct thread_sample {
    pid_t id;
    uint64_t program_counter;
    uint64_t registers[SAMPLE_REGISTERS];
};

struct sample {
    uint32_t index;
    pid_t pid;
    /* If not, it sleeps in the kernel, and only the stack pointer is known of the registers. */
    bool is_held;
    bool has_crashed; /* then it has only the thread that did, whose id is `pid` */
    uint32_t thread_count;
    struct thread_sample threads[SAMPLE_MOST_THREADS]; /* the main thread first */
};

int sample_send(int socket, const struct sample *sample, int memory_fd);
/* Returns the descriptor of the memory, or -1 when no more samples come. */
int sample_receive(int socket, struct sample *sample);
