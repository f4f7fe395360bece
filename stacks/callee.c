/* Follows a call through the procedure linkage table and the global offset table. */
#include "stacks/callee.h"

#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#if defined(__x86_64__)

#define CALL "\xe8"
#define CALL_THROUGH_SLOT "\xff\x15" /* with -fno-plt */
#define JUMP_THROUGH_SLOT "\xff\x25"
#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define BND "\xf2"

/* If `opcode` and a 32-bit displacement lie at `address`, returns what they point to. Else 0. */
static uint64_t follow(int memory_fd, uint64_t address, const char *opcode)
{
    char code[sizeof(ENDBR64 BND JUMP_THROUGH_SLOT) + sizeof(int32_t)];
    int32_t displacement = 0;
    const size_t length = strlen(opcode) + sizeof displacement;
    if (pread(memory_fd, code, length, (off_t)address) != (ssize_t)length ||
        memcmp(code, opcode, strlen(opcode)) != 0)
        return 0;
    memcpy(&displacement, code + strlen(opcode), sizeof displacement);
    return address + length + (uint64_t)(int64_t)displacement;
}

uint64_t callee_find(int memory_fd, uint64_t return_address)
{
    static const char *const stubs[] = {JUMP_THROUGH_SLOT, ENDBR64 JUMP_THROUGH_SLOT,
                                        ENDBR64 BND JUMP_THROUGH_SLOT, NULL};
    const uint64_t operand = return_address - sizeof(int32_t);
    const uint64_t stub = follow(memory_fd, operand - strlen(CALL), CALL);
    uint64_t slot = follow(memory_fd, operand - strlen(CALL_THROUGH_SLOT), CALL_THROUGH_SLOT);
    for (const char *const *form = stubs; stub && !slot && *form; form++)
        slot = follow(memory_fd, stub, *form);
    uint64_t function = 0;
    const bool is_read =
        slot && pread(memory_fd, &function, sizeof function, (off_t)slot) == sizeof function;
    return is_read ? function : 0;
}

#else

uint64_t callee_find(int memory_fd, uint64_t return_address)
{
    (void)memory_fd, (void)return_address;
    return 0;
}

#endif
