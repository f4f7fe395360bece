/* Open MPI's parameters, as far as they concern the launcher. */
#pragma once

#include "launcher/options/options_table.h"

/* Call once the options and the programs' directories are known. Applies or warns of each. */
int mca_settle(struct parser *parser);
