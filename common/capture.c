/* Running a helper program and keeping what it prints. */
#include "common/capture.h"

#include "common/file.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CAPTURE_LIMIT = 16 * 1024 * 1024 };

static int open_anonymous(const struct buffer *contents)
{
    int fd = memfd_create("minirun", MFD_CLOEXEC);
    if (fd >= 0 && contents &&
        (file_write_all(fd, contents->bytes, contents->length) < 0 || lseek(fd, 0, SEEK_SET) < 0))
        file_close(&fd);
    return fd;
}

int capture_start(struct capture *capture, struct spawn spawn, const struct buffer *input)
{
    *capture = (struct capture){
        .pid = -1, .output_fd = open_anonymous(NULL), .errors_fd = open_anonymous(NULL)};
    int input_fd = input ? open_anonymous(input) : -1;
    if (capture->output_fd < 0 || capture->errors_fd < 0 || (input && input_fd < 0)) {
        capture->failure.code = errno;
    } else {
        if (input)
            spawn.descriptors[STDIN_FILENO] = input_fd;
        spawn.descriptors[STDOUT_FILENO] = capture->output_fd;
        spawn.descriptors[STDERR_FILENO] = capture->errors_fd;
        spawn.descriptor_count = 3;
        capture->pid = spawn_start(&spawn, &capture->failure);
    }
    file_close(&input_fd);
    if (capture->pid > 0)
        return 0;
    capture_collect(capture, W_EXITCODE(STATUS_CANNOT_EXECUTE, 0));
    return -1;
}

static void read_back(int *fd, struct buffer *out)
{
    if (*fd >= 0 && lseek(*fd, 0, SEEK_SET) == 0)
        file_read_to_end(*fd, CAPTURE_LIMIT, out);
    file_close(fd);
}

void capture_collect(struct capture *capture, int wait_status)
{
    capture->wait_status = wait_status;
    read_back(&capture->output_fd, &capture->output);
    read_back(&capture->errors_fd, &capture->errors);
}

int capture_run(struct capture *capture, struct spawn spawn, const struct buffer *input)
{
    if (capture_start(capture, spawn, input) < 0)
        return -1;
    int wait_status = 0;
    TEMP_FAILURE_RETRY(waitpid(capture->pid, &wait_status, 0));
    capture_collect(capture, wait_status);
    return wait_status == 0 ? 0 : -1;
}

void capture_clear(struct capture *capture)
{
    buffer_clear(&capture->output);
    buffer_clear(&capture->errors);
}
