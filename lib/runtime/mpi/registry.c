/* MPI does not tell what a persistent request was made with. So a program whose derivatives start
 * one gets these in place of the library's functions, and they keep the arguments. */
#include "pairs.h"

#include <pthread.h>
#include <search.h>

/* Several libraries in one process share the first one's. */
__attribute__((visibility("default"))) void *__adlir_persistent;
__attribute__((visibility("default"))) pthread_mutex_t __adlir_persistent_lock =
    PTHREAD_MUTEX_INITIALIZER;

int __adlir_compare_handles(const void *a, const void *b) {
  uintptr_t first = (uintptr_t)*(const Request *)a, second = (uintptr_t)*(const Request *)b;
  return (first > second) - (first < second);
}

Persistent __adlir_with_own_type(Persistent made) {
  if (!__adlir_is_predefined(made.type))
    MPI_Type_dup(made.type, &made.type);
  return made;
}

void __adlir_free_own_type(Persistent *made) {
  if (!__adlir_is_predefined(made->type))
    MPI_Type_free(&made->type);
}

static Persistent *entry_for(Request handle) {
  Persistent **entry = tfind(&handle, &__adlir_persistent, __adlir_compare_handles);
  return entry ? *entry : NULL;
}

bool __adlir_find_persistent(Request handle, Persistent *found) {
  pthread_mutex_lock(&__adlir_persistent_lock);
  const Persistent *entry = entry_for(handle);
  if (entry)
    *found = __adlir_with_own_type(*entry);
  pthread_mutex_unlock(&__adlir_persistent_lock);
  return entry;
}

/* `made` may be null. */
static void replace_entry(Request handle, Persistent *made) {
  pthread_mutex_lock(&__adlir_persistent_lock);
  Persistent *old = entry_for(handle);
  if (old) {
    tdelete(old, &__adlir_persistent, __adlir_compare_handles);
    __adlir_free_own_type(old);
    free(old);
  }
  if (made)
    checked(tsearch(made, &__adlir_persistent, __adlir_compare_handles));
  pthread_mutex_unlock(&__adlir_persistent_lock);
}

static void remember(Persistent made) {
  Persistent *entry = allocate(1, sizeof *entry);
  *entry = __adlir_with_own_type(made);
  replace_entry(made.handle, entry);
}

#define MAKER(name, Buffer, mode)                                                                  \
  REPLACES int name(Buffer buffer, int count, Datatype type, int rank, int tag, Comm comm,         \
                    Request *request) {                                                            \
    int error = P##name(buffer, count, type, rank, tag, comm, request);                            \
    if (!error)                                                                                    \
      remember((Persistent){*request, (char *)buffer, count, type, {rank, tag, comm}, mode});      \
    return error;                                                                                  \
  }

MAKER(MPI_Send_init, const void *, STANDARD)
MAKER(MPI_Ssend_init, const void *, SYNCHRONOUS)
MAKER(MPI_Bsend_init, const void *, BUFFERED)
MAKER(MPI_Rsend_init, const void *, READY)
MAKER(MPI_Recv_init, void *, RECEIVING)

REPLACES int MPI_Request_free(Request *request) {
  if (request)
    replace_entry(*request, NULL);
  return PMPI_Request_free(request);
}

#ifndef ADLIR_MPICH
/* MPICH's bindings for Fortran call its functions for C. */
#define FORTRAN_MAKER(name, fortran_name)                                                          \
  REPLACES void fortran_name(void *, const int *, const int *, const int *, const int *,           \
                             const int *, int *, int *);                                           \
  void fortran_name(void *buffer, const int *count, const int *type, const int *rank,              \
                    const int *tag, const int *comm, int *request, int *error) {                   \
    Request handle = REQUEST_NULL;                                                                 \
    *error = name(buffer == &mpi_fortran_bottom_ ? NULL : buffer, *count, MPI_Type_f2c(*type),     \
                  *rank, *tag, MPI_Comm_f2c(*comm), &handle);                                      \
    *request = MPI_Request_c2f(handle);                                                            \
  }

FORTRAN_MAKER(MPI_Send_init, mpi_send_init_)
FORTRAN_MAKER(MPI_Ssend_init, mpi_ssend_init_)
FORTRAN_MAKER(MPI_Bsend_init, mpi_bsend_init_)
FORTRAN_MAKER(MPI_Rsend_init, mpi_rsend_init_)
FORTRAN_MAKER(MPI_Recv_init, mpi_recv_init_)

REPLACES void mpi_request_free_(int *request, int *error);
void mpi_request_free_(int *request, int *error) {
  *error = MPI_Request_free(&(Request){MPI_Request_f2c(*request)});
  *request = *error ? *request : FORTRAN_REQUEST_NULL;
}
#endif
