/* The calls that move no float. A replay may come after a datatype has been freed, but a
 * communicator lasts until the request ends. */
#include "internal.h"

static int ask(int (*question)(Comm, int *), Comm comm) {
  int answer = 0;
  question(comm, &answer);
  return answer;
}

int __adlir_MPI_rank(Comm comm) { return ask(MPI_Comm_rank, comm); }
int __adlir_MPI_size(Comm comm) { return ask(MPI_Comm_size, comm); }

int __adlir_MPI_is_root(Comm comm, int root) {
  return root == (ask(MPI_Comm_test_inter, comm) ? ROOT : ask(MPI_Comm_rank, comm));
}

int __adlir_MPI_shift(Comm comm, int direction, int distance, int *source, int *destination) {
  int error =
      __adlir_replays() ? 0 : MPI_Cart_shift(comm, direction, distance, source, destination);
  __adlir_log(source, sizeof *source);
  __adlir_log(destination, sizeof *destination);
  return __adlir_end_call(error, NULL);
}

/* An adjoint's messages need no barrier to keep them apart. */
int __adlir_MPI_barrier(Comm comm) {
  return __adlir_end_call(__adlir_replays() ? 0 : MPI_Barrier(comm), NULL);
}

typedef struct {
  Record record;
  Comm comm;
} Freed;

static void free_comm(Record *record) {
  MPI_Comm_free(&((Freed *)record)->comm);
  free(record);
}

/* The reverse sweep may need it. */
int __adlir_MPI_free(Comm *comm) {
  if (!__adlir_replays()) {
    Freed *freed = allocate(1, sizeof *freed);
    *freed = (Freed){{.discard = free_comm}, *comm};
    __adlir_keep_record(&freed->record);
  }
  *comm = COMM_NULL;
  return __adlir_end_call(0, NULL);
}

size_t __adlir_span(ptrdiff_t items, Datatype type) {
  ptrdiff_t start = 0, extent = 0, length = 0;
  MPI_Type_get_extent(type, &start, &extent);
  MPI_Type_get_true_extent(type, &start, &length);
  ptrdiff_t end = (items - 1) * extent + start + length;
  return items > 0 && end > 0 ? (size_t)end : 0;
}

ptrdiff_t __adlir_MPI_span(const void *buffer, ptrdiff_t items, Datatype type) {
  ptrdiff_t bytes = 0;
  return LOGGED(bytes, buffer && items > 0 ? (ptrdiff_t)__adlir_span(items, type) : 0);
}

ptrdiff_t __adlir_MPI_items(Comm comm, int count, const int *counts, const int *places) {
  int peers = ask(ask(MPI_Comm_test_inter, comm) ? MPI_Comm_remote_size : MPI_Comm_size, comm);
  ptrdiff_t end = counts ? 0 : (ptrdiff_t)peers * count;
  for (int i = 0; counts && i < peers; i++)
    if (counts[i] && (ptrdiff_t)places[i] + counts[i] > end)
      end = (ptrdiff_t)places[i] + counts[i];
  return end;
}

Comm __adlir_MPI_fortran_comm(int comm) { return MPI_Comm_f2c(comm); }
Datatype __adlir_MPI_fortran_type(int type) { return MPI_Type_f2c(type); }
Operator __adlir_MPI_fortran_operator(int operation) { return MPI_Op_f2c(operation); }

int __adlir_MPI_fortran_request(const Request *request) {
  int handle = 0;
  return LOGGED(handle, MPI_Request_c2f(*request));
}

Request __adlir_MPI_c_request(int request) {
  Request handle = 0;
  return LOGGED(handle, MPI_Request_f2c(request));
}

int __adlir_MPI_fortran_message(const Message *message) {
  int handle = 0;
  return LOGGED(handle, MPI_Message_c2f(*message));
}

Message __adlir_MPI_c_message(int message) {
  Message handle = 0;
  return LOGGED(handle, MPI_Message_f2c(message));
}
