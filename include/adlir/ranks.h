/* For programs that use MPI. adlir.h includes this. */
#ifndef ADLIR_RANKS_H
#define ADLIR_RANKS_H

#ifdef __cplusplus
extern "C" {
#endif

/* Makes the communicator on which adjoints travel. MPI_Init does so itself, unless it is called
 * where the derivative's code cannot replace it, as by a program that loads that code later. Then
 * every rank calls this once, after MPI_Init. */
void ad_mpi_start(void);

#ifdef __cplusplus
}
#endif

#endif
