/* Uses the parts of PMIx that MPI libraries leave alone, and prints what it gets.
 *
 *   pmix_asker keys KEY...   each rank's value of each key; for `job:KEY`, the whole job's
 *   pmix_asker spawn WORD... spawns `pmix_asker WORD...`, and stays until that has ended
 *   pmix_asker event         rank 0 raises an event with a word in it, and the others print that
 *   pmix_asker await WORD... spawns `WORD...`, and waits for the event of its end
 *   pmix_asker beside KEY WORD...  the same, from rank 0, with KEY=2 beside the job's ranks
 *   pmix_asker mourn         rank 0 exits with 3, and the others wait for the event of that
 *   pmix_asker query KEY     the last rank prints the answer
 *   pmix_asker resolve HOST  a spawned rank prints its parents' nodes, and their ranks on HOST
 *   pmix_asker size HOST     rank 0 prints the number of ranks on HOST
 *   pmix_asker names         rank 0 publishes in each range; all ranks print what they find
 *   pmix_asker require KEY   spawns `true`, with KEY marked as required
 *   pmix_asker wait WHAT     rank 0 gives a get, fence, connect or group with rank 1 a second
 *   pmix_asker outlive WORD...  spawns `WORD...`, and asks it for a key that it never puts
 *   pmix_asker group         each rank prints what its neighbour has brought to a group */
#include <pmix.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OWN_EVENT = PMIX_EXTERNAL_ERR_BASE - 1 };

static pmix_proc_t self;
static pmix_proc_t job;
static uint32_t size;

static void print_array(const pmix_data_array_t *array)
{
    for (size_t i = 0; i < array->size; i++) {
        const pmix_proc_info_t *process = (const pmix_proc_info_t *)array->array + i;
        if (array->type == PMIX_PROC)
            printf("%s%u", i ? "," : "", ((const pmix_proc_t *)array->array)[i].rank);
        else if (array->type == PMIX_PROC_INFO)
            printf("%s%u@%s:%s:%s", i ? "," : "", process->proc.rank, process->hostname,
                   process->executable_name,
                   process->pid == getpid() && process->proc.rank == self.rank ? "me"
                   : process->pid > 0                                          ? "pid"
                                                                               : "-");
    }
}

/* A world's name is random up to its @. */
static void print_value(const pmix_value_t *value)
{
    if (value->type == PMIX_STRING)
        printf("%s", value->data.string);
    else if (value->type == PMIX_UINT16)
        printf("%u", value->data.uint16);
    else if (value->type == PMIX_UINT32 || value->type == PMIX_PROC_RANK)
        printf("%u", value->data.uint32);
    else if (value->type == PMIX_PROC)
        printf("%s.%u", strchr(value->data.proc->nspace, '@'), value->data.proc->rank);
    else if (value->type == PMIX_DATA_ARRAY)
        print_array(value->data.darray);
    else
        printf("there");
}

static void print_key(const pmix_proc_t *owner, const char *key, const pmix_info_t *directive)
{
    pmix_value_t *value = NULL;
    printf(" ");
    if (PMIx_Get(owner, key, directive, 1, &value) == PMIX_SUCCESS)
        print_value(value);
    else
        printf("absent");
}

static void print_keys(char **keys)
{
    pmix_info_t at_once = {0};
    PMIx_Info_load(&at_once, PMIX_OPTIONAL, &(bool){true}, PMIX_BOOL);
    printf("%u:", self.rank);
    for (; *keys; keys++)
        print_key(strncmp(*keys, "job:", 4) ? &self : &job,
                  strncmp(*keys, "job:", 4) ? *keys : *keys + 4, &at_once);
    printf("\n");
}

// NOLINTNEXTLINE(readability-non-const-parameter): libpmix wants it so
static pmix_status_t ask(char *key, pmix_info_t **answers)
{
    pmix_info_t afresh = {0};
    PMIx_Info_load(&afresh, PMIX_QUERY_REFRESH_CACHE, &(bool){true}, PMIX_BOOL);
    pmix_query_t query = {.keys = (char *[]){key, NULL}, .qualifiers = &afresh, .nqual = 1};
    size_t count = 0;
    return PMIx_Query_info(&query, 1, answers, &count);
}

static void print_answer(char *key)
{
    pmix_info_t *answers = NULL;
    const pmix_status_t status = ask(key, &answers);
    if (status == PMIX_SUCCESS)
        print_value(&answers->value);
    puts(status == PMIX_SUCCESS ? "" : "refused");
}

static void spawn(char **argv)
{
    pmix_app_t child = {.cmd = argv[0], .argv = argv, .maxprocs = 1};
    pmix_nspace_t name;
    pmix_info_t *worlds = NULL;
    if (PMIx_Spawn(NULL, 0, &child, 1, name) != PMIX_SUCCESS)
        exit(1);
    while (ask(PMIX_QUERY_NAMESPACES, &worlds) == PMIX_SUCCESS &&
           strstr(worlds->value.data.string, name))
        usleep(10000);
}

static void resolve_parents(const char *host)
{
    pmix_value_t *parent = NULL;
    char *nodes = NULL;
    pmix_data_array_t peers = {.type = PMIX_PROC};
    PMIx_Get(&self, PMIX_PARENT_ID, NULL, 0, &parent);
    PMIx_Resolve_nodes(parent->data.proc->nspace, &nodes);
    PMIx_Resolve_peers(host, parent->data.proc->nspace, (pmix_proc_t **)&peers.array, &peers.size);
    printf("%s ", nodes ? nodes : "none");
    print_array(&peers);
    printf("\n");
}

static sem_t heard;
static pmix_proc_t heard_from;

// NOLINTNEXTLINE(readability-non-const-parameter): libpmix dictates it
static void on_event(size_t id, pmix_status_t code, const pmix_proc_t *source, pmix_info_t *info,
                     size_t count, pmix_info_t *results, size_t result_count,
                     pmix_event_notification_cbfunc_fn_t done, void *context)
{
    (void)id, (void)code, (void)results, (void)result_count;
    for (size_t i = 0; i < count && self.rank > 0; i++)
        if (strcmp(info[i].key, "word") == 0)
            printf("%u: %s from %u\n", self.rank, info[i].value.data.string, source->rank);
    heard_from = *source;
    done(PMIX_EVENT_ACTION_COMPLETE, NULL, 0, NULL, NULL, context);
    sem_post(&heard);
}

static void pass_event(void)
{
    static pmix_info_t word;
    sem_init(&heard, 0, 0);
    PMIx_Info_load(&word, "word", "hello", PMIX_STRING);
    PMIx_Register_event_handler(&(pmix_status_t){OWN_EVENT}, 1, NULL, 0, on_event, NULL, NULL);
    PMIx_Fence(NULL, 0, NULL, 0);
    if (self.rank == 0)
        PMIx_Notify_event(OWN_EVENT, &self, PMIX_RANGE_NAMESPACE, &word, 1, NULL, NULL);
    else
        sem_wait(&heard);
}

static void await_event(pmix_status_t code)
{
    sem_init(&heard, 0, 0);
    PMIx_Register_event_handler(&code, 1, NULL, 0, on_event, NULL, NULL);
    sem_wait(&heard);
    puts("heard");
}

static void await_child(char **argv, const char *count_key)
{
    pmix_info_t beside[2] = {0};
    PMIx_Info_load(&beside[0], PMIX_COLOCATE_PROCS, &(pmix_data_array_t){PMIX_PROC, 1, &job},
                   PMIX_DATA_ARRAY);
    if (count_key)
        PMIx_Info_load(&beside[1], count_key, &(uint16_t){2}, PMIX_UINT16);
    pmix_app_t child = {.cmd = argv[0], .argv = argv, .maxprocs = !count_key};
    pmix_nspace_t name;
    if (PMIx_Spawn(count_key ? beside : NULL, count_key ? 2 : 0, &child, 1, name) != PMIX_SUCCESS)
        exit(1);
    await_event(PMIX_EVENT_JOB_END);
    if (strcmp(heard_from.nspace, name) != 0)
        puts("from another world");
}

static int mourn(void)
{
    if (self.rank == 0)
        return 3;
    await_event(PMIX_ERR_EXIT_NONZERO_TERM);
    return PMIx_Finalize(NULL, 0) != PMIX_SUCCESS;
}

static void form_group(void)
{
    pmix_proc_t *members = calloc(size, sizeof *members);
    for (uint32_t i = 0; i < size; i++) {
        members[i] = self;
        members[i].rank = i;
    }
    pmix_info_t brought = {0};
    pmix_info_t directives[2] = {0};
    PMIx_Info_load(&brought, "number", &(uint32_t){100 + self.rank}, PMIX_UINT32);
    PMIx_Info_load(&directives[0], PMIX_GROUP_ASSIGN_CONTEXT_ID, &(bool){true}, PMIX_BOOL);
    PMIx_Info_load(&directives[1], PMIX_GROUP_INFO, &(pmix_data_array_t){PMIX_INFO, 1, &brought},
                   PMIX_DATA_ARRAY);
    pmix_info_t *results = NULL;
    size_t count = 0;
    PMIx_Group_construct("all", members, size, directives, 2, &results, &count);
    printf("%u:", self.rank);
    for (pmix_info_t *result = results; result < results + count; result++) {
        result->flags |= PMIX_INFO_QUALIFIER;
        if (strcmp(result->key, PMIX_GROUP_CONTEXT_ID) == 0)
            print_key(&members[(self.rank + 1) % size], "number", result);
    }
    printf("\n");
    free(members);
    /* Only if the destruction waits for the last rank do the others find its file. */
    if (self.rank == size - 1) {
        usleep(200000);
        fclose(fopen("last-has-come", "w"));
    }
    if (PMIx_Group_destruct("all", NULL, 0) != PMIX_SUCCESS || access("last-has-come", F_OK) != 0)
        puts("the group ended too soon");
}

static void print_node_size(const char *host)
{
    pmix_info_t node[2] = {0};
    PMIx_Info_load(&node[0], PMIX_NODE_INFO, &(bool){true}, PMIX_BOOL);
    PMIx_Info_load(&node[1], PMIX_HOSTNAME, host, PMIX_STRING);
    pmix_value_t *value = NULL;
    if (PMIx_Get(&job, PMIX_NODE_SIZE, node, 2, &value) == PMIX_SUCCESS)
        printf("%u\n", value->data.uint32);
    else
        puts("absent");
}

static void share_names(void)
{
    static const struct {
        const char *key;
        pmix_data_range_t range;
    } names[] = {{"rank", PMIX_RANGE_PROC_LOCAL},
                 {"node", PMIX_RANGE_LOCAL},
                 {"world", PMIX_RANGE_NAMESPACE},
                 {"job", PMIX_RANGE_SESSION},
                 {"custom", PMIX_RANGE_CUSTOM}};
    const size_t count = sizeof names / sizeof *names;
    pmix_value_t *parent = NULL;
    pmix_info_t at_once = {0};
    PMIx_Info_load(&at_once, PMIX_OPTIONAL, &(bool){true}, PMIX_BOOL);
    const bool is_child = PMIx_Get(&self, PMIX_PARENT_ID, &at_once, 1, &parent) == PMIX_SUCCESS;
    for (size_t i = 0; i < count && self.rank == 0 && !is_child; i++) {
        pmix_info_t name[2] = {0};
        PMIx_Info_load(&name[0], names[i].key, "value", PMIX_STRING);
        PMIx_Info_load(&name[1], PMIX_RANGE, &names[i].range, PMIX_DATA_RANGE);
        if (PMIx_Publish(name, 2) != PMIX_SUCCESS)
            printf("%s is refused\n", names[i].key);
    }
    PMIx_Fence(NULL, 0, NULL, 0);
    printf("%s%u:", is_child ? "child " : "", self.rank);
    for (size_t i = 0; i < count; i++) {
        pmix_pdata_t name = {0};
        snprintf(name.key, sizeof name.key, "%s", names[i].key);
        if (PMIx_Lookup(&name, 1, NULL, 0) == PMIX_SUCCESS)
            printf(" %s", names[i].key);
    }
    printf("\n");
    if (self.rank == 0 && !is_child)
        spawn((char *[]){"./asker", "names", NULL});
}

static void require(const char *key)
{
    pmix_info_t directive = {0};
    PMIx_Info_load(&directive, key, "/", PMIX_STRING);
    directive.flags |= PMIX_INFO_REQD;
    pmix_app_t child = {.cmd = "true", .argv = (char *[]){"true", NULL}, .maxprocs = 1};
    pmix_nspace_t name;
    puts(PMIx_Spawn(&directive, 1, &child, 1, name) == PMIX_SUCCESS ? "spawned" : "refused");
}

/* Rank 1 stays away until rank 0 has given up. Then it commits, which answers a get too late. */
static void wait_in_vain(const char *what)
{
    if (self.rank == 1) {
        while (access(what, F_OK) != 0)
            usleep(10000);
        PMIx_Put(PMIX_GLOBAL, "late", &(pmix_value_t){.type = PMIX_BOOL});
        PMIx_Commit();
        return;
    }
    pmix_proc_t both[] = {self, self};
    both[1].rank = 1;
    pmix_info_t second = {0};
    PMIx_Info_load(&second, PMIX_TIMEOUT, &(int){1}, PMIX_INT);
    pmix_value_t *value = NULL;
    pmix_info_t *results = NULL;
    size_t count = 0;
    const pmix_status_t status =
        strcmp(what, "get") == 0     ? PMIx_Get(&both[1], "late", &second, 1, &value)
        : strcmp(what, "fence") == 0 ? PMIx_Fence(&job, 1, &second, 1)
        : strcmp(what, "connect") == 0
            ? PMIx_Connect(both, 2, &second, 1)
            : PMIx_Group_construct("both", both, 2, &second, 1, &results, &count);
    puts(status == PMIX_ERR_TIMEOUT ? "timed out" : PMIx_Error_string(status));
    fclose(fopen(what, "w"));
}

static void outlive(char **argv)
{
    pmix_app_t app = {.cmd = argv[0], .argv = argv, .maxprocs = 1};
    pmix_proc_t child = {.rank = 0};
    pmix_value_t *value = NULL;
    if (PMIx_Spawn(NULL, 0, &app, 1, child.nspace) != PMIX_SUCCESS)
        exit(1);
    puts(PMIx_Get(&child, "never", NULL, 0, &value) == PMIX_SUCCESS ? "there" : "absent");
}

int main(int argc, char **argv)
{
    pmix_value_t *value = NULL;
    if (argc < 2 || PMIx_Init(&self, NULL, 0) != PMIX_SUCCESS)
        return 1;
    job = self;
    job.rank = PMIX_RANK_WILDCARD;
    PMIx_Get(&job, PMIX_JOB_SIZE, NULL, 0, &value);
    size = value->data.uint32;
    PMIx_Fence(NULL, 0, NULL, 0);
    if (strcmp(argv[1], "keys") == 0) {
        print_keys(argv + 2);
    } else if (strcmp(argv[1], "spawn") == 0 && self.rank == size - 1) {
        argv[1] = argv[0];
        spawn(argv + 1);
    } else if (strcmp(argv[1], "event") == 0) {
        pass_event();
    } else if (strcmp(argv[1], "query") == 0 && self.rank == size - 1) {
        print_answer(argv[2]);
    } else if (strcmp(argv[1], "await") == 0) {
        await_child(argv + 2, NULL);
    } else if (strcmp(argv[1], "beside") == 0 && self.rank == 0) {
        await_child(argv + 3, argv[2]);
    } else if (strcmp(argv[1], "mourn") == 0) {
        return mourn();
    } else if (strcmp(argv[1], "resolve") == 0) {
        resolve_parents(argv[2]);
    } else if (strcmp(argv[1], "group") == 0) {
        form_group();
    } else if (strcmp(argv[1], "size") == 0 && self.rank == 0) {
        print_node_size(argv[2]);
    } else if (strcmp(argv[1], "names") == 0) {
        share_names();
    } else if (strcmp(argv[1], "require") == 0) {
        require(argv[2]);
    } else if (strcmp(argv[1], "wait") == 0) {
        wait_in_vain(argv[2]);
    } else if (strcmp(argv[1], "outlive") == 0) {
        outlive(argv + 2);
    }
    PMIx_Fence(NULL, 0, NULL, 0);
    return PMIx_Finalize(NULL, 0) != PMIX_SUCCESS;
}
