/* Rank 0 prints what PMIx tells it of where each rank is bound: RANK CPUS LOCALITY. */
#include <pmix.h>
#include <stdio.h>

static const char *ask(const pmix_proc_t *proc, const char *key)
{
    const pmix_info_t only_what_is_known = {.key = PMIX_OPTIONAL,
                                            .value = {PMIX_BOOL, .data.flag = true}};
    pmix_value_t *value = NULL;
    const pmix_status_t status = PMIx_Get(proc, key, &only_what_is_known, 1, &value);
    return status == PMIX_SUCCESS ? value->data.string : "none";
}

int main(void)
{
    pmix_proc_t self;
    if (PMIx_Init(&self, NULL, 0) != PMIX_SUCCESS)
        return 1;
    for (pmix_proc_t other = self; self.rank == 0 && other.rank < 2; other.rank++)
        printf("%u %s %s\n", other.rank, ask(&other, PMIX_CPUSET),
               ask(&other, PMIX_LOCALITY_STRING));
    return PMIx_Finalize(NULL, 0) != PMIX_SUCCESS;
}
