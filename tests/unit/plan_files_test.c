/* Host, rank and app files in every dialect, and batch allocations. */
#include "common/memory.h"
#include "common/text.h"
#include "tests/unit/planning.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

/* The ranks that a host file gives when no count is asked for. */
static char *with_host_file(const char *text)
{
    write_file("hosts", text);
    return describe_plan("-f hosts app");
}

static char *with_rank_file(const char *text)
{
    write_file("ranks", text);
    return describe_plan("-rf ranks app");
}

/* Each program's hosts and words, with a | after every word. */
static char *with_app_file(const char *text)
{
    write_file("apps", text);
    struct trial trial;
    struct buffer out = {0};
    if (trial_plan(&trial, "-hosts n1:2,n2:2 --app apps") < 0)
        buffer_format(&out, "error: %s", trial.error.text);
    const struct world *world = &trial.placement.world;
    for (uint32_t rank = 0; rank < world->size; rank++) {
        const struct app *app = &world->apps[world_app_of(world, rank)];
        buffer_format(&out, "%s%s ", rank ? " " : "",
                      world->node_names.items[world->node_of[rank]]);
        for (size_t i = 0; i < app->environment.count; i++)
            buffer_format(&out, "%s ", app->environment.items[i]);
        for (size_t i = 0; i < app->argv.count; i++)
            buffer_format(&out, "%s|", app->argv.items[i]);
    }
    trial_clear(&trial);
    return buffer_take(&out);
}

static void reads_every_host_file_dialect(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"n1\nn2\n", "n1 n2"},
        {"n1 slots=2\nn2 slots = 1\nn3 cpu=2\n", "n1 n1 n2 n3 n3"},
        {"n1:2\nn2\n", "n1 n1 n2"},
        {"n1 max_slots=2\nn2 max-slots=3 slots=1\n", "n1 n1 n2"},
        {"n1\nn2\nn1\nn3\n", "n1 n2 n1 n3"},
        {"n1 slots=1\nn1 slots=2\n", "n1 n1 n1"},
        {"n1 slots=0\nn2:0\nn3 max_slots=0\nn4\n", "n4"},
        {"n1 2\nn2 1 all.q@n2 UNDEFINED\nn3 1 all.q@n3 0,0:0,1\n", "n1 n1 n2 n3"},
        {"n1 np=2\n", "n1 n1"},
        {"bob@n1\nn2 username=eve\nn3:2 user=al\n", "bob@n1 eve@n2 al@n3 al@n3"},
        {"n1:2 ifhn=10.0.0.1\n", "n1 n1 +unused-host-setting"},
        {"n1:2:eth0\n", "n1 n1 +unused-host-setting"},
        {"n1:2 binding=user:0,1\n", "n1 n1 +unused-host-setting"},
        {"n[01-02]\nm[1,3-4]:2\n", "n01 n02 m1 m1 m3 m3 m4 m4"},
        {"n[08:10]\nm[1:5:2]x:1\n", "n08 n09 n10 m1x m3x m5x"},
        {"[1:2]-n:2\ndb-[a:b] ansible_user=al\n", "1-n 1-n 2-n 2-n al@db-a al@db-b"},
        {"n1 port=2222 slots=2\nn1 port=2222\n", "n1 n1 n1"},
        {"n1,n2 slots=2\n", "n1 n1 n2 n2"},
        {"fd00::1\n[fd00::2]:2\nfd00::3 slots=2\n", "fd00::1 fd00::2 fd00::2 fd00::3 fd00::3"},
        {"fe80::1%eth0\n", "fe80::1%eth0"},
        {"::1\n[::1]:2\n127.0.0.1\nlocalhost\n", "here here here here here"},
        {"n1.example.test\nn1\n", "n1.example.test n1"},
        {"N1\nn1\n", "N1 N1"},
    };
    check_examples(examples, COUNT_OF(examples), with_host_file);
}

static void takes_host_files_as_people_save_them(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"# nodes\n\n   n1 slots=2 # the big one\nn2#small", "n1 n1 n2"},
        {"n1:2\r\nn2\r\n", "n1 n1 n2"},
        {"n1:2\rn2\r", "n1 n1 n2"},
        {"\357\273\277n1:2\n\357\273\277n2\n", "n1 n1 n2"},
        {"\tn1\tSLOTS\t=\t2\t\nn2 Slots=1", "n1 n1 n2"},
        {"n1 : 2\nn2: 1\nn3 :1\n", "n1 n1 n2 n3"},
        {"n1\302\240slots=2\302\240\n", "n1 n1"},
        {"n[1, 2], n3\n", "n1 n2 n3"},
    };
    check_examples(examples, COUNT_OF(examples), with_host_file);
}

static void refuses_host_files_that_leave_doubt(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"", "error: hosts names no host"},
        {"# nothing\n\n", "error: hosts names no host"},
        {"n0\r\n\r\nn1 n2\r\n", "error: hosts:3: 'n2' is not a count"},
        {"n1,4\n", "error: hosts:1: '4' is not a host name"},
        {"n1:2 slots=3\n", "error: hosts:1: two counts for one host: 2 and 3"},
        {"n1 slots=4 max_slots=2\n", "error: hosts:1: 4 slots exceed max_slots=2"},
        {"n1 slots=two\n", "error: hosts:1: 'two' is not a number of slots"},
        {"n1 slots=-1\n", "error: hosts:1: '-1' is not a number of slots"},
        {"n1 slots=\n", "error: hosts:1: '' is not a number of slots"},
        {"n1:99999999999\n", "error: hosts:1: '99999999999' is not a number of slots"},
        {"n1 slost=2\n", "error: hosts:1: 'slost' is not a known keyword"},
        {"n1:0\n", "error: the hosts have no slots"},
        {":2\n", "error: hosts:1: a host name is missing"},
        {"fd00::1::2\n", "error: hosts:1: too many colons"},
        {"bob@n1 user=eve\n", "error: hosts:1: two logins"},
        {"bob@n1\neve@n1\n", "error: host n1 has two logins, bob and eve"},
        {"-oProxyCommand\n", "error: hosts:1: '-oProxyCommand' is not a host name"},
        {"-v@n1\n", "error: hosts:1: '-v' is not a login name"},
        {"n1 port=0\n", "error: hosts:1: '0' is not a port"},
        {"n1 port=-oX\n", "error: hosts:1: '-oX' is not a port"},
        {"n1 port=1 port=2\n", "error: hosts:1: two ports for one host"},
        {"n1 port=1\nn1 port=2\n", "error: host n1 has two ports, 1 and 2"},
        {"n[4:1]\n", "error: '4:1' is not a number or a rising range"},
        {"n[1:4:0]\n", "error: '1:4:0' is not a number or a rising range"},
        {"n[a:Z]\n", "error: 'a:Z' is not a number or a rising range"},
        {"n1;date\n", "error: is not a host name"},
        {"n\0331\n", "error: 'n%1b1' is not a host name"},
        {"n[1-999999999]\n", "error: hosts:1: n[1-999999999]: more than 65536 hosts"},
        {"n[1-65536]\nm\n", "error: more than 65536 hosts"},
    };
    check_examples(examples, COUNT_OF(examples), with_host_file);
}

static void says_why_a_file_cannot_be_read(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"-f absent app", "error: cannot read absent: No such file"},
        {"-f . app", "error: cannot read .: Is a directory"},
        {"-f /proc/self/cmdline app", "error: is not plain text"},
        {"-f /dev/zero app", "error: /dev/zero is larger than 64 MB"},
        {"-rf absent app", "error: cannot read absent"},
        {"--app absent", "error: cannot read absent"},
    };
    check_examples(examples, COUNT_OF(examples), describe_plan);
}

static void reads_rank_files(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"rank 0=n2 slot=1\nrank 1=n1 slot=0,2\n", "n2:1 n1:0,2"},
        {"rank 1=n1 slot=1:0-1\nrank 0=n1 slots=0:*\n", "n1:0-3 n1:4-5"},
        {"rank 0=n1 slot=0:1,1:0,2\nrank 1=n1 slot=0:0;1:3\n", "n1:1,4,6 n1:0,7"},
        {"rank 0=n1 slot=*\nrank 1=n2\n", "n1:0-7 n2"},
        {"rank 0=t1 slot=1\nrank 1=u1 slot=1:0\n", "t1:1,3 u1:9"},
        {"\357\273\277# pins\r\n\r\n RANK\t0 = n1  Slot = 1 : 0, 1 # first", "n1:4-5"},
        {"", "error: ranks names no rank"},
        {"rank 1=n1 slot=0\n", "error: ranks has no line for rank 0"},
        {"rank 0=n1\nrank 0=n2\n", "error: ranks:2: rank 0 has a line already"},
        {"n1 slots=2\n", "error: ranks:1: expected a line like"},
        {"rank x=n1\n", "error: ranks:1: 'x' is not a rank"},
        {"rank 2000000000=n1\n", "error: ranks:1: '2000000000' is not a rank"},
        {"rank 0=-n1\n", "error: ranks:1: '-n1' is not a host name"},
        {"rank 0=n1 core=1\n", "error: ranks:1: expected slot=CORES"},
        {"rank 0=n1 slot=3-1\n", "error: ranks:1: 'slot=3-1' is not like"},
        {"rank 0=n1 slot=8\n", "error: ranks: rank 0 on n1: there is no core 8; the last is 7"},
        {"rank 0=n1 slot=1:4\n", "error: there is no core 4; the last of that package is 3"},
        {"rank 0=n1 slot=2:0\n", "error: there is no package 2"},
        {"rank 0=+n0 slot=0\n", "error: there is no host +n0"},
    };
    check_examples(examples, COUNT_OF(examples), with_rank_file);
}

static void combines_rank_files_with_options(void **state)
{
    (void)state;
    write_file("ranks", "rank 0=+n1 slot=1\nrank 1=t9 slot=0\n");
    static const struct example examples[] = {
        {"-H t1,t1,t2 --rankfile ranks app", "t2:1,3 t9:0,2"},
        {"-H t1,t2 --map-by rankfile:file=ranks -n 1 app", "t2:1,3"},
        {"-H t1,t2 -rf ranks --use-hwthread-cpus app", "t2:2 t9:0"},
        {"-H t1,t2 -rf ranks --bind-to none -n 1 a : -n 1 b", "t2 t9"},
        {"I_MPI_PERHOST=1 -H t1,t2 -rf ranks app", "t2:1,3 t9:0,2"},
        {"MINIRUN_MAP_BY=core:PE=2 -H t1,t2 -rf ranks app", "t2:1,3 t9:0,2"},
        {"-H t1,t2 -rf ranks --map-by slot:span app", "t2:1,3 t9:0,2"},
        {"MINIRUN_MAP_BY=package:span -H t1,t2 -rf ranks app", "t2:1,3 t9:0,2"},
        {"-H t1,t2 -rf ranks -n 3 app", "error: ranks has no line for rank 2"},
        {"-rf ranks --map-by node app", "error: a rank file leaves no room"},
        {"-rf ranks -ppn 2 app", "error: a rank file leaves no room"},
        {"-rf ranks --bind-to numa app", "error: a rank file goes only with"},
        {"--map-by rankfile app", "error: expected rankfile:file=PATH"},
    };
    check_examples(examples, COUNT_OF(examples), describe_plan);
}

/* --check and --ship pass over a host where no program may run. */
static void expects_programs_on_pinned_hosts(void **state)
{
    (void)state;
    write_file("ranks", "rank 0=n1\nrank 1=n9\n");
    static const char *const lines[] = {"-rf ranks app", "-H n1 -rf ranks app",
                                        "-rf ranks -H n1 a : -H n2 b"};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct trial trial;
        assert_int_equal(trial_plan(&trial, lines[i]), 0);
        const size_t last = trial.options.app_count - 1;
        assert_true(plan_may_run(&trial.plan, last, trial.placement.world.node_of[1]));
        trial_clear(&trial);
    }
}

static void reads_app_files(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"-n 1 a x\n-np 2 b\n", "n1 a|x| n1 b| n2 b|"},
        {"\357\273\277# two\r\n\r\n\t-n 1 a # first\r\n-n 1 b", "n1 a| n1 b|"},
        {"-n 1 a \"b  c\" 'd\"e' f\\ g \"\" $HOME h#i\n", "n1 a|b  c|d\"e|f g||$HOME|h#i|"},
        {"-n 1 \\\n  a \\\r\n  x\n-n 1 b \\", "n1 a|x| n1 b|"},
        {"-n 1 a # not continued \\\n-n 1 b\n", "n1 a| n1 b|"},
        {"-n 1 a : -n 1 b :\n-n 1 c\n", "n1 a| n1 b| n2 c|"},
        {"-host n3 -n 1 a\n-host n4 -n 1 b\nc\n", "n3 a| n4 b| n1 c|"},
        {"-x A=1 -n 1 a\n-env B 2 -n 1 b\n", "n1 A=1 a| n1 B=2 b|"},
        {"-n 1 a ':' \":\" \\: x : -n 1 b\n", "n1 a|:|:|:|x| n1 b|"},
        {"-env A : -n 1 a\n", "n1 A=: a|"},
        {"-n 1 a /b/\\\nc d\\\n e \"f \\\n g\"\n", "n1 a|/b/c|d|e|f  g|"},
        {"-n 1 a \\ \n  # x \\\n  y\n", "n1 a|y|"},
        {"# nothing\n", "error: apps names no program"},
        {"-n 1 a\n-n 1 b \"c\n", "error: apps:2: a quote is not closed"},
        {"-n 1 a\n\n-m 1 b\n", "error: apps:3: unknown option -m"},
        {"-n 1\n", "error: apps:1: no program"},
        {"--app apps\n", "error: apps:1: an app file must be the only source"},
    };
    check_examples(examples, COUNT_OF(examples), with_app_file);
}

static void reads_allocations(void **state)
{
    (void)state;
    write_file("nodes", "n1.test\nn1.test\nn2.test\nn1.test\n");
    write_file("single", "n1\nn2\n");
    write_file("queues", "n1 2 all.q@n1 UNDEFINED\nn2 1 all.q@n2 <NULL>\n");
    static const struct example examples[] = {
        {"PBS_NODEFILE=nodes app", "n1.test n1.test n2.test n1.test"},
        {"PBS_NODEFILE=nodes -f nodes app", "n1.test n1.test n2.test n1.test"},
        {"PBS_NODEFILE=nodes -ppn 1 app", "n1.test n2.test"},
        {"PBS_NODEFILE=nodes -f single -n 2 app", "n1.test n2.test"},
        {"PBS_NODEFILE=nodes -H n2,N1.TEST app", "n2.test n1.test n1.test n1.test"},
        {"PBS_NODEFILE=nodes -H n1:1 app", "n1.test"},
        {"PBS_NODEFILE=nodes PBS_NODENUM=0 -n 1 -H localhost app", "n1.test"},
        {"PBS_NODEFILE=single -n 4 app", "n1 n1 n2 n2"},
        {"PBS_NODEFILE=single -n 4 -f single app", "n1 n1 n2 n2"},
        {"PBS_NODEFILE=single -H n2.test app", "n2"},
        {"PBS_NODEFILE=nodes -H n3 app", "error: host n3 is not in this PBS job's allocation"},
        {"PBS_NODEFILE=nodes -H n1.other app", "error: host n1.other is not in"},
        {"PBS_NODEFILE=nodes -H localhost app", "error: host localhost is not in"},
        {"PBS_NODEFILE=absent app", "error: PBS_NODEFILE: cannot read absent"},
        {"PBS_NODEFILE= -n 1 app", "here"},
        {"SLURM_JOB_NODELIST=n[1-3],m SLURM_TASKS_PER_NODE=1(x2),2,1 app", "n1 n2 n3 n3 m"},
        {"SLURM_NODELIST=n[1-2] SLURM_JOB_CPUS_PER_NODE=2(x2) app", "n1 n1 n2 n2"},
        {"SLURM_JOB_NODELIST=n[1-2] SLURMD_NODENAME=n2 -H localhost app", "n2"},
        {"SLURM_JOB_NODELIST=n3 PBS_NODEFILE=nodes app", "n3"},
        {"SLURM_JOB_NODELIST=n3 -f single app",
         "error: single: host n1 is not in this Slurm job's"},
        {"SLURM_JOB_NODELIST=n1 SLURM_TASKS_PER_NODE=1(x2) app",
         "error: 1(x2) does not fit its 1 node"},
        {"SLURM_JOB_NODELIST=n1 SLURM_TASKS_PER_NODE=1(x app", "error: 1(x does not fit"},
        {"PE_HOSTFILE=queues app", "n1 n1 n2"},
        {"LSB_MCPU_HOSTS='n1 2 n2 1 ' app", "n1 n1 n2"},
        {"LSB_HOSTS='n1 n1 n2' app", "n1 n1 n2"},
        {"LSB_DJOB_HOSTFILE=single app", "n1 n2"},
        {"LSB_MCPU_HOSTS='n1 2 n2' app", "error: LSB_MCPU_HOSTS: no count follows n2"},
    };
    check_examples(examples, COUNT_OF(examples), describe_plan);
}

static void keeps_each_hosts_place_in_the_allocation(void **state)
{
    (void)state;
    write_file("nodes", "n1.test\nn1.test\nn2.test\nn1.test\nn3.test\n");
    struct trial trial;
    assert_int_equal(trial_plan(&trial, "PBS_NODEFILE=nodes -H n3 app"), 0);
    const struct host *hosts = trial.plan.hosts;
    assert_int_equal(trial.plan.batch, BATCH_PBS);
    assert_int_equal(trial.plan.host_count, 3);
    assert_int_equal(hosts[1].allocated_at, 2);
    assert_int_equal(hosts[2].allocated_at, 4);
    assert_string_equal(hosts[2].allocated_name, "n3.test");
    assert_true(!hosts[0].needed && !hosts[1].needed && hosts[2].needed);
    trial_clear(&trial);
}

static void knows_this_host_by_all_its_names(void **state)
{
    (void)state;
    char name[LONGEST_HOST_NAME + 1] = "";
    assert_int_equal(gethostname(name, LONGEST_HOST_NAME), 0);
    char *line = text_format("-H 127.0.0.1,%s,localhost app", name);
    struct trial trial;
    assert_int_equal(trial_plan(&trial, line), 0);
    assert_int_equal(trial.plan.host_count, 1);
    assert_string_equal(trial.plan.hosts[0].name, "127.0.0.1");
    assert_true(trial.plan.hosts[0].is_local);
    trial_clear(&trial);
    assert_int_equal(trial_plan(&trial, "-n 1 app"), 0);
    assert_string_equal(trial.plan.hosts[0].name, name);
    trial_clear(&trial);
    assert_int_equal(trial_plan(&trial, "-H somebody-else@localhost app"), 0);
    assert_false(trial.plan.hosts[0].is_local);
    trial_clear(&trial);
    free(line);
}

/* Under the sanitizers this also finds leaks and stray reads on the paths that refuse. */
static void gives_a_plan_or_a_cause_for_any_file(void **state)
{
    (void)state;
    static const char *const pieces[] = {
        "n1",        "n2", " ",  " ",     "\n", ":",  "2",   "0",   "=",  "slots",
        "max_slots", "[",  "]",  "-",     ",",  "@",  "#",   "::",  "\r", "rank 0=",
        " slot=",    "*",  "+n", "-n 1 ", "\\", "\"", " : ", "\302"};
    static char *(*const readers[])(const char *) = {with_host_file, with_rank_file, with_app_file};
    for (size_t trial = 0; trial < 6000; trial++) {
        struct buffer text = {0};
        for (uint32_t left = random_below(9); left > 0; left--)
            buffer_format(&text, "%s", pieces[random_below(COUNT_OF(pieces))]);
        char *result = readers[trial % COUNT_OF(readers)](buffer_text(&text));
        if (!*result || text_equal(result, "error: "))
            fail_msg("neither a plan nor a cause for: %s", buffer_text(&text));
        free(result);
        buffer_clear(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_every_host_file_dialect),
        cmocka_unit_test(takes_host_files_as_people_save_them),
        cmocka_unit_test(refuses_host_files_that_leave_doubt),
        cmocka_unit_test(says_why_a_file_cannot_be_read),
        cmocka_unit_test(reads_rank_files),
        cmocka_unit_test(combines_rank_files_with_options),
        cmocka_unit_test(expects_programs_on_pinned_hosts),
        cmocka_unit_test(reads_app_files),
        cmocka_unit_test(reads_allocations),
        cmocka_unit_test(keeps_each_hosts_place_in_the_allocation),
        cmocka_unit_test(knows_this_host_by_all_its_names),
        cmocka_unit_test(gives_a_plan_or_a_cause_for_any_file),
    };
    return cmocka_run_group_tests(tests, enter_scratch_directory, leave_scratch_directory);
}
