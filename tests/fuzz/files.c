/* The same text as a host file, a list after -host, a rank, app and parameter file. */
#include "common/file.h"
#include "common/text.h"
#include "launcher/options/app_file.h"
#include "launcher/options/mca_file.h"
#include "launcher/plan/host_list.h"
#include "launcher/plan/rank_file.h"
#include "launcher/text/host_range.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Nothing that is accepted may mean anything to ssh or to a shell. */
static void check_word(const char *word)
{
    assert(*word && *word != '-' && !strpbrk(word, WHITE_SPACE "\033;&|<>`'\"()"));
}

static void check_hosts(struct host_list *hosts, int result)
{
    for (size_t i = 0; i < hosts->count && result == 0; i++) {
        check_word(hosts->entries[i].name);
        assert(strlen(hosts->entries[i].name) <= LONGEST_HOST_NAME);
        if (hosts->entries[i].login)
            check_word(hosts->entries[i].login);
    }
    host_list_clear(hosts);
}

static void check_rank_file(const char *path, struct error *error)
{
    struct rank_file file = {0};
    if (rank_file_read(&file, path, error) == 0)
        for (uint32_t rank = 0; rank < file.count; rank++)
            if (!file.pins[rank].is_relative)
                check_word(file.pins[rank].host);
    rank_file_clear(&file);
}

static int check_command(void *context, char *const *words, const char *quoted, struct error *error)
{
    (void)context, (void)quoted, (void)error;
    assert(words[0]);
    return 0;
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t length)
{
    const int fd = memfd_create("input", 0);
    assert(fd >= 0 && file_write_all(fd, bytes, length) == 0);
    char *path = text_format("/proc/self/fd/%d", fd);
    char *text = text_copy_part(bytes, length);
    struct error error;
    struct host_list hosts = {0};
    check_hosts(&hosts, host_list_read_file(&hosts, path, &error));
    check_hosts(&hosts, host_list_parse(&hosts, text, &error));
    check_rank_file(path, &error);
    app_file_read(path, check_command, NULL, &error);
    struct mca_file parameters = {0};
    mca_file_read(&parameters, path, &error);
    mca_file_clear(&parameters);
    free(text);
    free(path);
    close(fd);
    return 0;
}
