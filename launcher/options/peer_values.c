/* Words that Open MPI takes in the values of options that minirun has too, and what to use. */
#include "launcher/options/peer_values.h"

#include "common/list.h"
#include "common/memory.h"
#include "common/text.h"

#include <ctype.h>
#include <stdlib.h>

/* clang-format off */
static const struct {
    const char *option;
    const char *words; /* in lower case */
    const char *advice;
} peer_words[] = {
    {"--map-by", "pe-list=* ordered", "name the cores with --cpu-set LIST, and for :ordered add --bind-to core"},
    {"--map-by", "seq", "hosts are used in the order written, so list each rank's host without a count, or use --rankfile"},
    {"--map-by", "dist device=*", "minirun does not place ranks by a device; use --map-by numa or --rankfile"},
    {"--map-by", "inherit noinherit", "a spawn is placed by its own info keys; leave this word out"},
    {"--output", "file=* filename=*", "Open MPI's file names hold its own job id; use -outfile-pattern NAME.%r.out and -errfile-pattern NAME.%r.err"},
    {"--output", "tag-detailed tag-fullname", "such tags hold Open MPI's own job id; use --tag-output, or -prepend-pattern '[%j,%r][%h]<%s>:'"},
    {"--output", "rank", "use -l, or -prepend-pattern"},
    {"--output", "merge*", "the streams stay apart; add 2>&1 in the shell"},
    {"--output", "xml", "minirun writes text and JSON; use --tag-output and --report-json"},
    {"--output", "raw", "minirun keeps lines whole; --line-buffer makes ranks flush each one"},
    {"--output", "copy nocopy", "files are copies, unless you write dir=DIRECTORY:nocopy"},
    {"--display", "map-devel", "there is only one kind of map; use --display map"},
    {"--display", "topo* cpus*", "use --report-bindings, or run lstopo as the program"},
    {"--stdin", "all", "only one rank reads minirun's stdin; give each a file, as in sh -c './app <input'"},
};
/* clang-format on */

int peer_values_advise(const char *names, const char *value, struct error *error)
{
    char *lower = text_copy(value ? value : "");
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    struct list words = {0};
    list_split(&words, lower, ":,");
    const char *advice = NULL;
    for (size_t i = 0; i < words.count; i++)
        for (size_t j = 0; j < COUNT_OF(peer_words) && !advice; j++)
            if (text_matches(peer_words[j].option, names) &&
                text_matches(words.items[i], peer_words[j].words))
                advice = peer_words[j].advice;
    list_clear(&words);
    free(lower);
    const struct error refusal = *error;
    return advice ? error_set(error, "%s: %s", refusal.text, advice) : -1;
}
