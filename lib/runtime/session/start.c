/* Adjoints need a communicator of their own, and only MPI_Init is sure to be called by every rank.
 * So a program whose derivatives send messages gets these in place of the library's. */
#include "session.h"

enum { MPICH_WORLD = 0x44000000 };
extern __attribute__((weak)) char ompi_mpi_comm_world[];
int PMPI_Init(int *count, char ***arguments), MPI_Comm_dup(intptr_t comm, intptr_t *copy);
int PMPI_Init_thread(int *count, char ***arguments, int required, int *provided);

REPLACES int MPI_Init(int *count, char ***arguments);
REPLACES int MPI_Init_thread(int *count, char ***arguments, int required, int *provided);
REPLACES void mpi_init_(int *error);
REPLACES void mpi_init_thread_(const int *required, int *provided, int *error);
__attribute__((visibility("default"))) void ad_mpi_start(void);

/* Several libraries in one process share the first one's. */
__attribute__((visibility("default"))) intptr_t __adlir_world;

intptr_t __adlir_adjoint_world(void) { return __adlir_world; }

void ad_mpi_start(void) {
  if (!__adlir_world)
    MPI_Comm_dup(is_open_mpi() ? (intptr_t)ompi_mpi_comm_world : MPICH_WORLD, &__adlir_world);
}

static int started(int error) {
  if (!error)
    ad_mpi_start();
  return error;
}

int MPI_Init(int *count, char ***arguments) { return started(PMPI_Init(count, arguments)); }

int MPI_Init_thread(int *count, char ***arguments, int required, int *provided) {
  return started(PMPI_Init_thread(count, arguments, required, provided));
}

void mpi_init_(int *error) { *error = started(PMPI_Init(NULL, NULL)); }

void mpi_init_thread_(const int *required, int *provided, int *error) {
  *error = started(PMPI_Init_thread(NULL, NULL, *required, provided));
}
