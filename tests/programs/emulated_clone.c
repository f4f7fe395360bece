/* Takes the place of clone() under qemu-user, which refuses the flags of common/spawn.c and stores
 * no id for the parent. Link with --wrap=clone. */
#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's name
int __wrap_clone(int (*function)(void *), void *stack, int flags, void *context, pid_t *early_pid)
{
    (void)stack;
    int gate[2];
    if (pipe2(gate, O_CLOEXEC) < 0)
        return -1;
    char byte = 0;
    const pid_t pid = fork();
    if (pid == 0)
        _exit(read(gate[0], &byte, 1) == 1 ? function(context) : 1);
    if (pid > 0 && (flags & CLONE_PARENT_SETTID))
        *early_pid = pid;
    const ssize_t written = write(gate[1], &byte, 1);
    close(gate[0]);
    close(gate[1]);
    return written == 1 ? pid : -1;
}
