/* ssh's own name for a master's socket covers only host, port and user, so it can lead to another
 * machine. Ours is a hash of all that decides how ssh logs in.
 *
 * `ssh -G -v` prints a host's settings and names the files that it read, without connecting. It
 * costs a good part of a shared login, so we run it once and hash those files. Only if the settings
 * can change while the files do not is it run for each host. */
#include "launcher/starter/ssh_share.h"

#include "common/child.h"
#include "common/environment.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"

#include <errno.h>
#include <pwd.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOGIN_VARIABLES "SSH_AUTH_SOCK KRB5CCNAME X509_USER_PROXY HOME"
/* These change from job to job, and mean nothing to a login. */
#define JOB_VARIABLES "_ OLDPWD SHLVL MINIRUN_* OMP_* OMPI_* I_MPI_* MPIR_* UCX_* FI_*"

enum { HASH_SIZE = 20, LARGEST_TEXT = 16 * 1024 * 1024, QUERY_TIMEOUT = 10 };

static const char *const default_keys[] = {"~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ed25519"};

/* What ssh's configuration depends on. */
struct fingerprint {
    struct buffer facts;
    bool failed;
    bool reads_environment;
    bool varies;   /* the same files may give other settings next time */
    bool has_test; /* and that is because of a Match line */
    bool has_jump; /* of the host that was asked about */
    uint8_t hash[HASH_SIZE];
};

struct request {
    const char *program;
    const struct list *login;
    const struct list *environment;
    ssh_share_named *named;
    void *context;
    struct buffer settings;
    struct buffer log;
    struct request *next;
};

static struct {
    enum { NOT_ASKED, ASKING, ANSWERED } state;
    struct fingerprint fingerprint;
    struct request *waiting;
} first;

static char *directory_path(void)
{
    return text_format("/tmp/minirun-ssh-%u", (unsigned)geteuid());
}

/* Whoever can reach a master's socket can log in as the user. */
struct finding *ssh_share_secure_directory(void)
{
    char *path = directory_path();
    struct stat found;
    struct finding *failure = NULL;
    /* chmod, because the umask may take even our own rights away. */
    if (mkdir(path, 0700) == 0 ? chmod(path, 0700) < 0 : errno != EEXIST)
        failure = finding_create(STAGE_SSH, FINDING_SSH_FAILED, path,
                                 "--reuse-ssh cannot create %s: %s", path, strerror(errno));
    else if (lstat(path, &found) < 0 || !S_ISDIR(found.st_mode) || found.st_uid != geteuid() ||
             (found.st_mode & 077))
        failure =
            finding_create(STAGE_SSH, FINDING_SSH_FAILED, path,
                           "--reuse-ssh needs %s to be a directory that is yours alone", path);
    free(path);
    return failure;
}

/* Which file it is, and which version of it. */
static void add_file_identity(struct fingerprint *fingerprint, const char *path)
{
    const struct passwd *user = text_starts(path, "~/") ? getpwuid(getuid()) : NULL;
    char *whole = user ? text_join_path(user->pw_dir, path + 2) : text_copy(path);
    struct stat file = {0};
    stat(whole, &file);
    buffer_format(&fingerprint->facts, "%ju %ju %jd.%ld\n", (uintmax_t)file.st_dev,
                  (uintmax_t)file.st_ino, (intmax_t)file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
    free(whole);
}

static void read_setting(struct fingerprint *fingerprint, const char *line)
{
    struct list words = {0};
    list_split(&words, line, WHITE_SPACE "=\"");
    const char *key = words.count > 1 && *words.items[0] != '#' ? words.items[0] : NULL;
    if (key && (!strcasecmp(key, "IdentityFile") || !strcasecmp(key, "CertificateFile")))
        add_file_identity(fingerprint, words.items[1]);
    else if (key && !strcasecmp(key, "Match"))
        fingerprint->has_test |= strcasestr(line, "exec") || strcasestr(line, "localnetwork");
    else if (key && !strcasecmp(key, "Include"))
        fingerprint->varies |= strchr(line, '%') != NULL;
    else if (key && !strcasecmp(key, "CanonicalizeHostname"))
        fingerprint->varies |=
            text_index((const char *[]){"no", "false", NULL}, words.items[1]) < 0;
    fingerprint->reads_environment |=
        key && (strchr(line, '$') || !strcasecmp(key, "ProxyCommand"));
    list_clear(&words);
}

static void read_settings(struct fingerprint *fingerprint, const struct buffer *text)
{
    struct list lines = {0};
    list_split(&lines, buffer_text(text), "\n");
    for (size_t i = 0; i < lines.count; i++)
        read_setting(fingerprint, lines.items[i]);
    list_clear(&lines);
}

/* They also hold the settings of jump hosts, which `ssh -G` does not print. */
static void add_configuration_files(struct fingerprint *fingerprint, const struct buffer *log)
{
    struct list lines = {0};
    list_split(&lines, buffer_text(log), "\r\n");
    for (size_t i = 0; i < lines.count; i++) {
        const char *path = text_after(lines.items[i], "debug1: Reading configuration data ");
        struct buffer text = {0};
        struct stat file;
        if (!path || text_equal(path, "/dev/null"))
            continue;
        fingerprint->failed |= stat(path, &file) < 0 || !S_ISREG(file.st_mode) ||
                               file_read(path, LARGEST_TEXT, &text) < 0;
        pack_text(&fingerprint->facts, buffer_text(&text));
        read_settings(fingerprint, &text);
        buffer_clear(&text);
    }
    list_clear(&lines);
}

static void add_arguments(struct fingerprint *fingerprint, const struct list *login)
{
    for (size_t i = 1; i + 1 < login->count; i++) {
        const char *word = login->items[i];
        if (!text_starts(word, "-i") && !text_starts(word, "-o"))
            continue;
        const char *value = word[2] ? word + 2 : login->items[i + 1];
        if (word[1] == 'i')
            add_file_identity(fingerprint, value);
        else
            read_setting(fingerprint, value);
    }
}

/* A script around ssh may add any option, for any reason. */
static void add_program(struct fingerprint *fingerprint, const char *path)
{
    add_file_identity(fingerprint, path);
    FILE *file = fopen(path, "re");
    if (file && fgetc(file) == '#')
        fingerprint->varies = fingerprint->reads_environment = true;
    if (file)
        fclose(file);
}

static void add_surroundings(struct fingerprint *fingerprint, const struct list *environment)
{
    struct list sorted = list_sorted(environment->items);
    for (size_t i = 0; i < sorted.count; i++)
        if (fingerprint->reads_environment ? !environment_matches(sorted.items[i], JOB_VARIABLES)
                                           : environment_matches(sorted.items[i], LOGIN_VARIABLES))
            pack_text(&fingerprint->facts, sorted.items[i]);
    list_clear(&sorted);
    char *directory = fingerprint->reads_environment ? realpath(".", NULL) : NULL;
    pack_text(&fingerprint->facts, directory ? directory : "");
    free(directory);
    /* These decide where a name leads, and hosts or containers may share a /tmp. */
    char name[256] = "";
    gethostname(name, sizeof name - 1);
    pack_text(&fingerprint->facts, name);
    file_read("/etc/hosts", LARGEST_TEXT, &fingerprint->facts);
}

static struct fingerprint take_fingerprint(const struct request *request, int wait_status)
{
    const char *settings = buffer_text(&request->settings);
    struct fingerprint fingerprint = {.failed = wait_status != 0 ||
                                                !strstr(settings, "\nhostname ") ||
                                                !strstr(buffer_text(&request->log), "OpenSSH_"),
                                      .has_jump = strstr(settings, "\nproxyjump ") != NULL};
    add_program(&fingerprint, request->program);
    add_arguments(&fingerprint, request->login);
    for (size_t i = 0; i < COUNT_OF(default_keys); i++)
        add_file_identity(&fingerprint, default_keys[i]);
    add_configuration_files(&fingerprint, &request->log);
    fingerprint.varies |= fingerprint.has_test;
    if (fingerprint.varies) {
        pack_text(&fingerprint.facts, settings);
        read_settings(&fingerprint, &request->settings);
    }
    add_surroundings(&fingerprint, request->environment);
    crypto_generichash(fingerprint.hash, HASH_SIZE, (const uint8_t *)fingerprint.facts.bytes,
                       fingerprint.facts.length, NULL, 0);
    buffer_clear(&fingerprint.facts);
    return fingerprint;
}

/* A Match line may change the jump host's settings, and ssh would not show us that. */
static char *name_socket(const struct fingerprint *fingerprint, const struct list *login)
{
    if (fingerprint->failed || (fingerprint->has_test && fingerprint->has_jump))
        return NULL;
    struct buffer packed = {0};
    uint8_t hash[HASH_SIZE];
    char name[2 * HASH_SIZE + 1];
    pack_list(&packed, login);
    crypto_generichash(hash, HASH_SIZE, (const uint8_t *)packed.bytes, packed.length,
                       fingerprint->hash, HASH_SIZE);
    buffer_clear(&packed);
    char *directory = directory_path();
    char *path = text_join_path(directory, sodium_bin2hex(name, sizeof name, hash, HASH_SIZE));
    free(directory);
    return path;
}

static void answer(struct request *request, const struct fingerprint *fingerprint)
{
    request->named(request->context, name_socket(fingerprint, request->login));
    buffer_clear(&request->settings);
    buffer_clear(&request->log);
    free(request);
}

static void on_printed(void *context, int stream, const char *bytes, size_t length)
{
    struct request *request = context;
    buffer_add_tail(stream == STDOUT_FILENO ? &request->settings : &request->log, bytes, length,
                    LARGEST_TEXT);
}

static void serve(struct request *request);

static void on_ended(void *context, int wait_status)
{
    const struct fingerprint fingerprint = take_fingerprint(context, wait_status);
    answer(context, &fingerprint);
    if (first.state == ANSWERED)
        return;
    first.state = ANSWERED;
    first.fingerprint = fingerprint;
    while (first.waiting) {
        struct request *request = first.waiting;
        first.waiting = request->next;
        serve(request);
    }
}

/* A script around ssh may expect a command after the host. */
static bool ask_ssh(struct request *request)
{
    static const struct child_handlers handlers = {.printed = on_printed, .ended = on_ended};
    const struct list *login = request->login;
    struct list argv = {0};
    list_extend(&argv, login->items);
    list_remove(&argv, argv.count - 1);
    list_extend(&argv, (char *[]){"-G", "-v", "-E", "/dev/stderr", login->items[login->count - 1],
                                  "true", NULL});
    const struct spawn ssh = {.path = request->program,
                              .argv = argv.items,
                              .environment = request->environment->items,
                              .new_session = true,
                              .time_limit = QUERY_TIMEOUT};
    struct child *child = child_start(ssh, CHILD_PIPES, &handlers, request);
    if (child)
        close(child_take_input(child));
    list_clear(&argv);
    return child != NULL;
}

static void serve(struct request *request)
{
    if (first.state == ASKING) {
        request->next = first.waiting;
        first.waiting = request;
    } else if (first.state == ANSWERED && !first.fingerprint.varies) {
        answer(request, &first.fingerprint);
    } else if (!ask_ssh(request)) {
        answer(request, &(struct fingerprint){.failed = true});
    } else if (first.state == NOT_ASKED) {
        first.state = ASKING;
    }
}

void ssh_share_name_socket(const char *program, const struct list *login,
                           const struct list *environment, ssh_share_named *named, void *context)
{
    struct request *request = memory_new(1, sizeof *request);
    *request = (struct request){.program = program,
                                .login = login,
                                .environment = environment,
                                .named = named,
                                .context = context};
    serve(request);
}
