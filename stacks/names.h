/* What the names of libraries and symbols mean. Each `char *` result is allocated. */
#pragma once

/* "MPI_Recv" for each symbol by which C or Fortran enters that call. NULL for any other. */
char *names_mpi_call(const char *symbol);
/* A function's name as its author wrote it, as far as the symbol tells. */
char *names_demangle(const char *symbol) __attribute__((returns_nonnull));
