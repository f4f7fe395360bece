/* The result of --check, on stdout. */
#ifndef LAUNCHER_CHECK_CHECK_TABLE_H
#define LAUNCHER_CHECK_CHECK_TABLE_H

#include "launcher/check/examination.h"

void check_table_print(const struct job *job, const struct examination *examinations);

#endif
