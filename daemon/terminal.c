/* The kernel's line discipline runs here, on the rank's node. So Ctrl-C becomes SIGINT for whatever
 * is in that terminal's foreground, as a debugger expects. */
#include "daemon/terminal.h"

#include "daemon/input.h"
#include "daemon/output.h"

#include <fcntl.h>
#include <pty.h>

static struct {
    int master; /* it stays open, so that the rank never gets a hang-up from us */
    struct winsize size;
} terminal = {.master = -1};

bool terminal_is_for(const struct rank *rank)
{
    const struct start *start = &rank->local->start;
    return (start->flags & START_PTY) && rank->number == start->stdin_rank;
}

static int copy_of(int fd)
{
    return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

int terminal_connect(struct rank *rank, struct spawn *spawn)
{
    int *fds = spawn->descriptors;
    if (openpty(&terminal.master, &fds[0], NULL, NULL, &terminal.size) < 0)
        return -1;
    fcntl(terminal.master, F_SETFD, FD_CLOEXEC);
    fcntl(fds[0], F_SETFD, FD_CLOEXEC);
    struct termios mode;
    tcgetattr(fds[0], &mode);
    mode.c_iflag |= IUTF8;
    tcsetattr(fds[0], TCSANOW, &mode);
    spawn->new_session = spawn->stdin_controls = true;
    const int reader = copy_of(terminal.master);
    const int writer = copy_of(terminal.master);
    if (reader < 0 || writer < 0 || (fds[1] = copy_of(fds[0])) < 0 ||
        (fds[2] = copy_of(fds[0])) < 0)
        return -1;
    output_watch(rank, STREAM_STDOUT, reader)->is_live = true;
    input_feed(rank->local->daemon, writer);
    return 0;
}

void terminal_resize(struct daemon *daemon, struct message *message)
{
    (void)daemon;
    const struct message_size size = message_size_unpack(&message->body);
    terminal.size = (struct winsize){.ws_row = size.rows, .ws_col = size.columns};
    if (terminal.master >= 0)
        ioctl(terminal.master, TIOCSWINSZ, &terminal.size);
}
