/* hung_mount DIRECTORY [holds]: mounts a file system that answers nothing until this program ends.
 *
 * A process that waits for it can be killed. With "holds" it cannot: we then take each request, and
 * the kernel waits for the answer whatever the signal. Prints "mounted", and "request" for each. */
#include <fcntl.h>
#include <linux/fuse.h>
#include <stdio.h>
#include <sys/mount.h>
#include <unistd.h>

static void take_requests(int device)
{
    static struct fuse_in_header request[4096];
    while (read(device, request, sizeof request) > 0) {
        const struct {
            struct fuse_out_header header;
            struct fuse_init_out body;
        } answer = {{.len = sizeof answer, .unique = request->unique},
                    {.major = FUSE_KERNEL_VERSION, .minor = FUSE_KERNEL_MINOR_VERSION}};
        if (request->opcode != FUSE_INIT)
            puts("request");
        else if (write(device, &answer, sizeof answer) < 0)
            return;
    }
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    const int device = open("/dev/fuse", O_RDWR);
    char options[128];
    snprintf(options, sizeof options, "fd=%d,rootmode=40755,user_id=%u,group_id=%u", device,
             getuid(), getgid());
    if (argc < 2 || device < 0 || mount("hung", argv[1], "fuse", 0, options) < 0) {
        perror("hung_mount");
        return 1;
    }
    puts("mounted");
    if (argc > 2)
        take_requests(device);
    else
        pause();
    return 0;
}
