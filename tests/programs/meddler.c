/* meddler ADDRESS PORT watch|alter|replay: relays one connection from PORT here to PORT there, and
 * keeps what the caller sends in the file "upstream". It alters or repeats the first large piece.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LARGE = 1000, IDLE_LIMIT_MS = 60000 };

static bool put(int fd, const char *bytes, ssize_t length)
{
    return length > 0 && write(fd, bytes, (size_t)length) == length;
}

static void relay(int caller, int callee, const char *mischief)
{
    const int record = open("upstream", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    struct pollfd ends[] = {{.fd = caller, .events = POLLIN}, {.fd = callee, .events = POLLIN}};
    static char bytes[1 << 16];
    while (poll(ends, 2, IDLE_LIMIT_MS) > 0) {
        const bool upstream = ends[0].revents != 0;
        const ssize_t got = read(upstream ? caller : callee, bytes, sizeof bytes);
        if (upstream && got >= LARGE) {
            if (strcmp(mischief, "alter") == 0)
                bytes[got / 2] ^= 1;
            if (strcmp(mischief, "replay") == 0)
                put(callee, bytes, got);
            mischief = "";
        }
        if (!put(upstream ? callee : caller, bytes, got) || (upstream && !put(record, bytes, got)))
            return;
    }
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    struct sockaddr_in address = {AF_INET, htons((uint16_t)strtol(argv[2], NULL, 10)), {0}, {0}};
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(listener, (struct sockaddr *)&address, sizeof address) < 0 || listen(listener, 1) < 0)
        return 1;
    puts("listening");
    fflush(stdout);
    const int caller = accept(listener, NULL, NULL);
    const int callee = socket(AF_INET, SOCK_STREAM, 0);
    inet_pton(AF_INET, argv[1], &address.sin_addr);
    if (connect(callee, (struct sockaddr *)&address, sizeof address) < 0)
        return 1;
    relay(caller, callee, argv[3]);
    puts("finished");
    return 0;
}
