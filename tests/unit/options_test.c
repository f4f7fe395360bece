/* Reading options and the variables that stand for them. */
#include "common/memory.h"
#include "common/text.h"
#include "launcher/options/options_table.h"
#include "launcher/options/peer_options.h"
#include "tests/unit/planning.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

static void add_list(struct buffer *out, const char *name, const struct list *list)
{
    char *joined = list_join(list, "|");
    if (list->count)
        buffer_format(out, " %s=%s", name, joined);
    free(joined);
}

static void add_text(struct buffer *out, const char *name, const char *text)
{
    if (text)
        buffer_format(out, " %s=%s", name, text);
}

static void add_number(struct buffer *out, const char *name, double number, double usual)
{
    if (number != usual)
        buffer_format(out, " %s=%g", name, number);
}

static void add_settings(struct buffer *out, const struct options *options)
{
    add_number(out, "mode", options->mode, MODE_RUN);
    add_list(out, "exports", &options->exports);
    add_list(out, "daemon", &options->daemon_exports);
    add_number(out, "only-named", options->forward_only_named, false);
    add_number(out, "launcher", options->launcher, LAUNCHER_AUTO);
    if (options->ssh_command.count > 1 || !list_contains(&options->ssh_command, "ssh"))
        add_list(out, "ssh", &options->ssh_command);
    add_number(out, "window", options->ssh_window, 64);
    add_number(out, "start", options->start_timeout, 30);
    add_number(out, "silence", options->node_timeout, 120);
    add_number(out, "limit", options->time_limit, 0);
    add_number(out, "transport", options->transport, LINK_AUTO);
    add_number(out, "ports", options->first_port, 0);
    add_number(out, "to", options->last_port, 0);
    add_number(out, "pmi", options->pmi, PMI_AUTO);
    add_number(out, "terminal", options->terminal, TERMINAL_AUTO);
    add_text(out, "label", options->label);
    add_text(out, "out", options->output_files[STREAM_STDOUT]);
    add_text(out, "err", options->output_files[STREAM_STDERR]);
    add_number(out, "copies", options->files_are_copies, false);
    add_number(out, "trace", options->trace, false);
    add_number(out, "ship", options->ship, false);
    add_list(out, "files", &options->ship_files);
    add_number(out, "displays", options->displays, 0);
    for (const struct finding *warning = options->warnings; warning; warning = warning->next)
        buffer_format(out, " +%s", finding_kind_name(warning->kind));
}

/* The apps in brackets, then every setting that is not the default. */
static char *describe_options(const char *line)
{
    struct trial trial;
    struct buffer out = {0};
    const bool valid = trial_read(&trial, line) == 0;
    char *current = getcwd(NULL, 0);
    for (size_t i = 0; valid && i < trial.options.app_count; i++) {
        const struct app_options *app = &trial.options.apps[i];
        const char *below = text_after(app->directory, current);
        buffer_format(&out, "[%u", app->count);
        add_list(&out, "argv", &app->argv);
        add_list(&out, "env", &app->environment);
        add_text(&out, "in", !below ? app->directory : *below ? below + 1 : NULL);
        buffer_format(&out, "]");
    }
    if (valid)
        add_settings(&out, &trial.options);
    char *text =
        valid ? text_copy(text_trim(out.bytes)) : text_format("error: %s", trial.error.text);
    buffer_clear(&out);
    free(current);
    trial_clear(&trial);
    return text;
}

static void reads_apps(void **state)
{
    (void)state;
    write_file("apps", "-n 1 a\n-n 2 -wdir /b -env A 2 b\n");
    static const struct example examples[] = {
        {"-np 2 a -n 3 --help", "[2 argv=a|-n|3|--help]"},
        {"--np=2 a '' : -n=1 -- -b", "[2 argv=a|][1 argv=-b]"},
        {"-wdir sub a : -wd /x b : c", "[0 argv=a in=sub][0 argv=b in=/x][0 argv=c]"},
        {"-gwdir /g a : -wdir /x b", "[0 argv=a in=/g][0 argv=b in=/x]"},
        {"PATH=/u -path /p:q a : b", "[0 argv=a env=PATH=/p:q:/u][0 argv=b]"},
        {"-path /p -x PATH=/x --prefix /m a", "[0 argv=a env=PATH=/p:/m/bin:/x] exports=PATH=/x"},
        {"-path /p -env PATH /e --app apps",
         "[1 argv=a env=PATH=/p:/e][2 argv=b env=A=2|PATH=/p:/e in=/b]"},
        {"--novm -demux poll -topolib=hwloc a", "[0 argv=a]"},
        {"-localhost x a : -localhost x b", "[0 argv=a][0 argv=b] +unused-setting"},
        {"PWD=/ a", "[0 argv=a]"},
        {"-wdir /a -env A 1 -x B -configfile apps",
         "[1 argv=a env=A=1 in=/a][2 argv=b env=A=2 in=/b] exports=B"},
        {"-- ./A=1", "[0 argv=./A=1]"},
        {"--check", "[0] mode=2"},
        {"--help mapping", "mode=3"},
        {"-n 1 -V", "mode=4"},
        {"MINIRUN_PMI=wrong -help", "mode=3"},
        {"", "error: no program to run"},
        {"-n 2", "error: no program to run"},
        {"a : : b", "error: no program to run"},
        {"-n 2 A=secret a", "error: A=... stands where the program should; put -x before it"},
        {"--app apps a", "error: an app file must be the only source"},
        {"-n 2 --app apps", "error: -n belongs on the lines"},
        {"-ppn 1 a : -ppn 1 b", "[0 argv=a][0 argv=b]"},
        {"-ppn 1 a : -ppn 2 b", "error: -ppn: it holds for the whole job, and was '1' before"},
        {"--dry-run --check a", "error: choose --check"},
        {"--check-object x.so a", "error: --check-object needs --check"},
    };
    check_examples(examples, COUNT_OF(examples), describe_options);
}

static void reads_variables_for_ranks(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"-x A -x B=1=2 -x 'C*' a", "[0 argv=a] exports=A|B=1=2|C*"},
        {"-genv A 1 -genv B=2 --genv=C=3 -genv D '' a", "[0 argv=a] exports=A=1|B=2|C=3|D="},
        {"-env A 1 a : --env A=2 -genv B -3 b",
         "[0 argv=a env=A=1][0 argv=b env=A=2] exports=B=-3"},
        {"A1=1 A2=2 B=3 a : -x 'A*' -x B -x C=4 b", "[0 argv=a][0 argv=b env=A1=1|A2=2|B=3|C=4]"},
        {"a : -x UNSET b : -x UNSET c", "[0 argv=a][0 argv=b][0 argv=c] +variable-not-set"},
        {"-genvnone a", "[0 argv=a] only-named=1"},
        {"-genvlist A,B a", "[0 argv=a] exports=A|B only-named=1"},
        {"A=1 -envlist A a : -envnone b", "[0 argv=a env=A=1][0 argv=b] only-named=1"},
        {"-genvnone -envall a", "[0 argv=a]"},
        {"-envnone a : b", "error: must agree for every program"},
        {"--mca btl ^openib --prtemca k v a",
         "[0 argv=a] exports=OMPI_MCA_btl=^openib|PRTE_MCA_k=v"},
        {"--daemon-env A=1 a", "[0 argv=a] daemon=A=1"},
        {"-x =1 a", "error: '' is not the name of a variable"},
        {"-x 'A B=1' a", "error: 'A B' is not the name of a variable"},
        {"-genv A", "error: -genv needs a value: NAME VALUE"},
    };
    check_examples(examples, COUNT_OF(examples), describe_options);
}

static void reads_settings(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"-launcher fork a", "[0 argv=a] launcher=4"},
        {"-bootstrap=ssh -bootstrap-exec-args '-p 22' a", "[0 argv=a] launcher=1 ssh=ssh|-p|22"},
        {"-r 'my-ssh -q' a", "[0 argv=a] launcher=1 ssh=my-ssh|-q"},
        {"OMPI_MCA_plm_rsh_agent='ssh -x : rsh' a", "[0 argv=a] ssh=ssh|-x"},
        {"HYDRA_LAUNCH_EXTRA_ARGS=\"-o 'A B'\" a", "[0 argv=a] ssh=ssh|-o|A B"},
        {"HYDRA_LAUNCHER_EXTRA_ARGS=--external-launcher a", "[0 argv=a]"},
        {"-mca plm_rsh_args -4 a", "[0 argv=a] exports=OMPI_MCA_plm_rsh_args=-4 ssh=ssh|-4"},
        {"--ssh-window 8 --start-timeout 1.5 --node-timeout 0 a",
         "[0 argv=a] window=8 start=1.5 silence=0"},
        {"MPIEXEC_TIMEOUT=9 a", "[0 argv=a] limit=9"},
        {"MPIEXEC_TIMEOUT=9 MINIRUN_TIMEOUT=8 a", "[0 argv=a] limit=8"},
        {"MINIRUN_TIMEOUT=8 --timeout 7 a", "[0 argv=a] limit=7"},
        {"MINIRUN_TRANSPORT=TCP MINIRUN_TRACE=1 MINIRUN_SHIP=0 MINIRUN_PMI= a",
         "[0 argv=a] transport=2 trace=1"},
        {"--port-range 5000-5010 --pmi=pmix --line-buffer a",
         "[0 argv=a] ports=5000 to=5010 pmi=1 terminal=1"},
        {"--ship-file x --ship-file y a", "[0 argv=a] ship=1 files=x|y"},
        {"-l --trace a", "[0 argv=a] label=[%r]  trace=1"},
        {"--timestamp-output a", "[0 argv=a] label=%t<%s>:"},
        {"--output timestamp,tag a", "[0 argv=a] label=%t[%j,%r]<%s>:"},
        {"--output-filename 5% a",
         "[0 argv=a] out=5%%/%j/rank.%R/%s err=5%%/%j/rank.%R/%s copies=1"},
        {"--output dir=o:nocopy a", "[0 argv=a] out=o/%j/rank.%R/%s err=o/%j/rank.%R/%s"},
        {"-outfile-pattern o.%r a", "[0 argv=a] out=o.%r"},
        {"--display bind,map --display-allocation a", "[0 argv=a] displays=7"},
    };
    check_examples(examples, COUNT_OF(examples), describe_options);
}

static void applies_or_warns_of_open_mpis_settings(void **state)
{
    (void)state;
    write_file("tune", "# mine\r\n -x A=1 -x B --mca k 'v w'\r\n\r\nplm_rsh_args = \"-p 1\"\r\n");
    write_file("other", "k=other\n-x A=2\n");
    write_file("broken", "k = v\n-n 2\n");
    write_file("wrong", "plm_rsh_num_concurrent = many\n");
    static const struct example examples[] = {
        {"'OMPI_MCA_mca_base_env_list=A=1;B' -x A=2 a", "[0 argv=a] exports=A=1|B|A=2"},
        {"'OMPI_MCA_mca_base_env_list=A=1;2+B' OMPI_MCA_mca_base_env_list_delimiter=+ a",
         "[0 argv=a] exports=A=1;2|B"},
        {"'OMPI_MCA_mca_base_env_list==1;B' a", "[0 argv=a] exports=B +unused-setting"},
        {"OMPI_MCA_plm_ssh_args=-4 OMPI_MCA_plm=rsh a", "[0 argv=a] launcher=1 ssh=ssh|-4"},
        {"OMPI_MCA_plm=rsh --launcher local a", "[0 argv=a] launcher=4"},
        {"OMPI_MCA_orte_tag_output=1 -l a", "[0 argv=a] label=[%r]"},
        {"OMPI_MCA_oob_tcp_if_include=eth0 a", "[0 argv=a] +unused-setting"},
        {"--prtemca prte_novel 1 a", "[0 argv=a] exports=PRTE_MCA_prte_novel=1 +unused-setting"},
        {"OMPI_MCA_plm=isolated OMPI_MCA_btl=self OMPI_MCA_routed=direct a", "[0 argv=a]"},
        {"OMPI_MCA_plm_slurm_args=--external-launcher a", "[0 argv=a]"},
        {"--tune tune a",
         "[0 argv=a] exports=A=1|B|OMPI_MCA_k=v w|OMPI_MCA_plm_rsh_args=-p 1 ssh=ssh|-p|1"},
        {"OMPI_MCA_k=mine -x A=3 --ssh-args -4 --tune tune a",
         "[0 argv=a] exports=A=1|B|OMPI_MCA_plm_rsh_args=-p 1|A=3 ssh=ssh|-4"},
        {"OMPI_MCA_plm_rsh_args=-4 --tune other,tune a",
         "[0 argv=a] exports=A=1|B|A=2|OMPI_MCA_k=other ssh=ssh|-4"},
        {"--tune absent a", "error: --tune: cannot read absent"},
        {"--tune broken a", "error: broken:2: expected -x NAME[=VALUE] or --mca KEY VALUE at '-n'"},
        {"--tune wrong a", "error: wrong: plm_rsh_num_concurrent: 'many' is not a number"},
    };
    check_examples(examples, COUNT_OF(examples), describe_options);
}

static void refuses_with_the_cause(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"--hostfiel h a", "error: unknown option --hostfiel; the nearest is --hostfile"},
        {"-oversub a", "error: the nearest is --oversubscribe"},
        {"--bind_to=core a", "error: unknown option --bind_to; the nearest is --bind-to"},
        {"--frobnicate-all a", "error: unknown option --frobnicate-all; --help lists all"},
        {"-z a", "error: unknown option -z; --help lists all"},
        {"--ranks 2 a", "error: unknown option --ranks; --help lists all"},
        {"-demux", "error: -demux needs a value: NAME"},
        {"--novm=1 a", "error: --novm takes no value"},
        {"--cpu-set 1-x a", "error: '1-x' is not a list of cores"},
        {"- a", "error: unknown option -;"},
        {"-npernode", "error: -npernode needs a value: N"},
        {"--host= a", "error: --host needs a value"},
        {"--trace=1 a", "error: --trace takes no value"},
        {"-np 2x a", "error: -np: '2x' is not a number"},
        {"-np 0 a", "error: -np: '0' is not a number"},
        {"-np -1 a", "error: -np: '-1' is not a number"},
        {"--timeout nan a", "error: 'nan' is not a number of seconds"},
        {"--timeout . a", "error: '.' is not a number of seconds"},
        {"--start-timeout 0 a", "error: '0' is not a number of seconds"},
        {"--launcher rsh a", "error: 'rsh' is not one of: auto ssh"},
        {"--port-range 9-70000 a", "error: is not a range of ports"},
        {"--stdin all a", "error: 'all' is not one rank or none"},
        {"-outfile-pattern o.%x a", "error: '%x' means nothing"},
        {"--map-by dist a", "error: --map-by: 'dist' is not slot, node"},
        {"--map-by node:PE=0 a", "error: 'PE=0' is not PE=COUNT"},
        {"--map-by ppr:2 a", "error: expected ppr:COUNT:OBJECT"},
        {"--map-by ppr a", "error: expected ppr:COUNT:OBJECT"},
        {"--map-by : a", "error: the mapping is missing"},
        {"--bind-to gpu a", "error: 'gpu' is not none"},
        {"--bind-to socket:2 a", "error: '2' is not overload-allowed"},
        {"--cpu-bind list:a a", "error: 'a' is not a list of CPU numbers"},
        {"--rank-by whim a", "error: 'whim' is not slot"},
        {"-d 2 --map-by slot:PE=3 a", "error: --depth 2 contradicts PE=3"},
        {"-soft 1:4 a", "error: -soft is not supported"},
        {"-s all a", "error: -s is not supported"},
        {"--mem-bind=local a", "error: --mem-bind is not supported"},
        {"-gdb a", "error: -gdb is not supported"},
        {"MINIRUN_TRACE=maybe a", "error: MINIRUN_TRACE: 'maybe' is not 1 or 0"},
        {"I_MPI_PERHOST=some a", "error: I_MPI_PERHOST: 'some' is not a number"},
    };
    check_examples(examples, COUNT_OF(examples), describe_options);
}

static void keeps_the_report_file_after_a_mistake(void **state)
{
    (void)state;
    static const char *const lines[] = {"--report-json r -n x a", "MINIRUN_REPORT_JSON=r -n x a",
                                        "MINIRUN_PMI=x --report-json r a"};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct trial trial;
        assert_int_equal(trial_read(&trial, lines[i]), -1);
        assert_true(text_equal(trial.options.report_json, "r"));
        trial_clear(&trial);
    }
}

static void no_two_options_share_a_name_or_variable(void **state)
{
    (void)state;
    /* A minirun inside a rank finds these, which are not meant for it. */
    static const char *const given_to_ranks[] = {"MINIRUN_RANK",       "MINIRUN_SIZE",
                                                 "MINIRUN_LOCAL_RANK", "MINIRUN_LOCAL_SIZE",
                                                 "MINIRUN_SHIPPED",    "MINIRUN_ADDED_VARIABLES"};
    for (size_t i = 0; i < COUNT_OF(given_to_ranks); i++)
        assert_null(options_find_variable(given_to_ranks[i]));
    for (const struct option_spec *option = options_table;
         option < options_table + options_table_size; option++) {
        struct list names = {0};
        list_split(&names, option->names, " ");
        for (size_t i = 0; i < names.count; i++) {
            const char *bare = names.items[i] + strspn(names.items[i], "-");
            assert_ptr_equal(options_find(bare), option);
            assert_null(peer_options_find(bare));
        }
        list_clear(&names);
        list_split(&names, option->variables, " ");
        for (size_t i = 0; i < names.count; i++)
            assert_ptr_equal(options_find_variable(names.items[i]), option);
        list_clear(&names);
    }
}

/* Under the sanitizers this also finds leaks and stray reads on the paths that refuse. */
static void gives_a_plan_or_a_cause_for_any_options(void **state)
{
    (void)state;
    static const char *const values[] = {
        "2",        "0",   "n1,t2", "u1:3", "core", "numa:PE=2:span", "ppr:2:l3", "node", "fill",
        "list:0:1", "A=1", "''",    "x :",  "none", "depth",          "%",        "span"};
    for (int round = 0; round < 20000; round++) {
        struct buffer line = {0};
        for (uint32_t left = 1 + random_below(5); left > 0; left--) {
            const struct option_spec *option =
                &options_table[random_below((uint32_t)options_table_size)];
            if (option->names && option->choice != MODE_HELP && option->choice != MODE_VERSION)
                buffer_format(&line, "%.*s %s ", (int)strcspn(option->names, " "), option->names,
                              option->value ? values[random_below(COUNT_OF(values))] : "");
        }
        buffer_format(&line, "app");
        char *result = describe_plan(buffer_text(&line));
        if (!*result || text_equal(result, "error: "))
            fail_msg("neither a plan nor a cause for: %s", buffer_text(&line));
        free(result);
        buffer_clear(&line);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_apps),
        cmocka_unit_test(reads_variables_for_ranks),
        cmocka_unit_test(reads_settings),
        cmocka_unit_test(applies_or_warns_of_open_mpis_settings),
        cmocka_unit_test(refuses_with_the_cause),
        cmocka_unit_test(keeps_the_report_file_after_a_mistake),
        cmocka_unit_test(no_two_options_share_a_name_or_variable),
        cmocka_unit_test(gives_a_plan_or_a_cause_for_any_options),
    };
    return cmocka_run_group_tests(tests, enter_scratch_directory, leave_scratch_directory);
}
