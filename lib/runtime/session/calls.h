/* What the models of any MPI run, and the callers of requests. */
#pragma once

#include <stddef.h>

double __adlir_MPI_time(void);
/* Makes these bytes one more result of the call before. */
void __adlir_MPI_log(void *begin, ptrdiff_t bytes);
/* What __adlir_reply has to be given for the call before. */
ptrdiff_t __adlir_MPI_latest(void);

/* The caller of a request tells these, for the sake of objects.c. `call` is an AdCall. */
void __adlir_MPI_forget_extents(void), __adlir_MPI_extent(char *begin, size_t bytes);
void __adlir_MPI_arrays(const void *call);
void __adlir_kept(const void *copy, ptrdiff_t size, ptrdiff_t rows, ptrdiff_t columns,
                  ptrdiff_t down, ptrdiff_t across, const void *original);
