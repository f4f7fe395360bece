/* Spawns programs, and shows what the children know.
 *
 *   spawner COUNT INFO PROGRAM ARGUMENT ...   four words for each app; INFO is KEY=VALUE, or -
 *   spawner WORD                              as a child: rank 1 aborts if WORD says so
 *
 * Parents and children then form one communicator, and its first rank prints a line for each child:
 *
 *   RANK/SIZE APPNUM HOST DIRECTORY WORD */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_APPS = 4, MOST_RANKS = 32, LINE = 512 };

static MPI_Info make_info(char *pair)
{
    MPI_Info info;
    MPI_Info_create(&info);
    char *equals = strchr(pair, '=');
    if (equals) {
        *equals = '\0';
        MPI_Info_set(info, pair, equals + 1);
    }
    return info;
}

static int spawn(int app_count, char **words, MPI_Comm *children)
{
    int counts[MOST_APPS] = {0};
    MPI_Info infos[MOST_APPS] = {0};
    char *programs[MOST_APPS] = {0};
    char *arguments[MOST_APPS][2] = {0};
    char **argvs[MOST_APPS] = {0};
    for (int i = 0; i < app_count; i++, words += 4) {
        counts[i] = (int)strtol(words[0], NULL, 10);
        infos[i] = make_info(words[1]);
        programs[i] = words[2];
        arguments[i][0] = words[3];
        argvs[i] = arguments[i];
    }
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    if (app_count == 1)
        return MPI_Comm_spawn(programs[0], argvs[0], counts[0], infos[0], 0, MPI_COMM_WORLD,
                              children, MPI_ERRCODES_IGNORE);
    return MPI_Comm_spawn_multiple(app_count, programs, argvs, counts, infos, 0, MPI_COMM_WORLD,
                                   children, MPI_ERRCODES_IGNORE);
}

static void act_as_child(const char *word, char line[LINE])
{
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (rank == 1 && strcmp(word, "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, 42);
    int *app = NULL;
    int has_app = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &app, &has_app);
    char host[64] = "";
    gethostname(host, sizeof host - 1);
    char *directory = getcwd(NULL, 0);
    snprintf(line, LINE, "%d/%d %d %s %s %s\n", rank, size, has_app ? *app : -1, host, directory,
             word);
    free(directory);
}

static void gather_and_print(MPI_Comm others, int is_child, const char line[LINE])
{
    static char lines[MOST_RANKS][LINE];
    MPI_Comm all;
    MPI_Intercomm_merge(others, is_child, &all);
    MPI_Gather(line, LINE, MPI_CHAR, lines, LINE, MPI_CHAR, 0, all);
    for (int i = 0; i < MOST_RANKS; i++)
        fputs(lines[i], stdout);
    MPI_Comm_free(&all);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm others;
    MPI_Comm_get_parent(&others);
    const int is_child = others != MPI_COMM_NULL;
    char line[LINE] = "";
    if (is_child)
        act_as_child(argv[1], line);
    if (is_child || spawn((argc - 1) / 4, argv + 1, &others) == MPI_SUCCESS) {
        gather_and_print(others, is_child, line);
        MPI_Comm_disconnect(&others);
    } else {
        puts("the spawn failed");
    }
    MPI_Finalize();
    return 0;
}
