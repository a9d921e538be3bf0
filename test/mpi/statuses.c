// The calls that look at a request or a status see the program's data, and not its derivative.
// RUN: %compare-ranks
#include "Inputs/ranks.h"

enum { SENT = 6 };

static double ring_serial(int at, int i) { return i < SENT ? in_of(before(at), i) : old_of(at, i); }

static int is_whole(const MPI_Status *status, MPI_Datatype type, int items) {
  int count = 0, elements = 0, cancelled = 1;
  MPI_Count long_elements = 0;
  MPI_Get_count(status, type, &count);
  MPI_Get_elements(status, type, &elements);
  MPI_Get_elements_x(status, type, &long_elements);
  MPI_Test_cancelled(status, &cancelled);
  return count == items && elements == SENT && long_elements == SENT && !cancelled;
}

static void probed(double *in, double *out) {
  MPI_Request request;
  MPI_Status status = {0}; /* MPICH's probe does not say that it is not cancelled. */
  MPI_Datatype pair;
  MPI_Type_contiguous(2, MPI_DOUBLE, &pair);
  MPI_Type_commit(&pair);
  MPI_Issend(in, SENT, MPI_DOUBLE, after(rank), 0, WORLD, &request);
  MPI_Probe(before(rank), 0, WORLD, &status);
  int right = is_whole(&status, MPI_DOUBLE, SENT) && is_whole(&status, pair, SENT / 2);
  MPI_Recv(out, N, MPI_DOUBLE, before(rank), 0, WORLD, &status);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Type_free(&pair);
  out[0] *= right && is_whole(&status, MPI_DOUBLE, SENT);
}
OBJECTIVE(probed)

static void matched(double *in, double *out) {
  MPI_Request requests[3];
  MPI_Message message;
  MPI_Status status = {0};
  MPI_Isend(out, SENT, MPI_DOUBLE, after(rank), 0, WORLD, &requests[0]);
  MPI_Ibsend(in, SENT, MPI_DOUBLE, after(rank), 1, WORLD, &requests[1]);
  double unused[N];
  MPI_Mprobe(before(rank), 0, WORLD, &message, &status);
  MPI_Mrecv(unused, N, MPI_DOUBLE, &message, MPI_STATUS_IGNORE);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  for (int found = 0; !found;)
    MPI_Improbe(before(rank), 1, WORLD, &found, &message, MPI_STATUS_IGNORE);
  MPI_Imrecv(out, N, MPI_DOUBLE, &message, &requests[2]);
  MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
  out[0] *= is_whole(&status, MPI_DOUBLE, SENT) && message == MPI_MESSAGE_NULL;
}
OBJECTIVE(matched)

/* The buffer is read and overwritten before the wait, which must not deliver again. */
static void peeked(double *in, double *out) {
  double got[N];
  MPI_Request request;
  MPI_Status early, late;
  MPI_Irecv(got, N, MPI_DOUBLE, before(rank), 0, WORLD, &request);
  MPI_Bsend(in, SENT, MPI_DOUBLE, after(rank), 0, WORLD);
  for (int done = 0; done < 2;) {
    int flag = 0;
    MPI_Request_get_status(request, &flag, &early);
    done += flag;
  }
  memcpy(out, got, SENT * sizeof *got);
  got[0] = 1;
  MPI_Wait(&request, &late);
  int bytes = 0;
  MPI_Get_count(&late, MPI_BYTE, &bytes);
  out[0] *= got[0] * (is_whole(&early, MPI_DOUBLE, SENT) && bytes == SENT * sizeof *got);
}
OBJECTIVE(peeked)

/* A persistent receive is cancelled and started again, and the send is never waited for. */
static void cancelled(double *in, double *out) {
  MPI_Request receive, send;
  MPI_Status status = {0};
  int gone = 0;
  MPI_Recv_init(out, N, MPI_DOUBLE, before(rank), 0, WORLD, &receive);
  MPI_Start(&receive);
  MPI_Cancel(&receive);
  MPI_Wait(&receive, &status);
  MPI_Test_cancelled(&status, &gone);
  MPI_Barrier(WORLD);
  MPI_Issend(in, SENT, MPI_DOUBLE, after(rank), 0, WORLD, &send);
  MPI_Request_free(&send);
  MPI_Start(&receive);
  MPI_Wait(&receive, &status);
  MPI_Request_free(&receive);
  MPI_Barrier(WORLD);
  out[0] *= gone && is_whole(&status, MPI_DOUBLE, SENT);
}
OBJECTIVE(cancelled)

int main(void) {
  static char attached[1 << 12];
  begin_ranks();
  MPI_Buffer_attach(attached, sizeof attached);
  COMPARE_TO(probed, ring_serial, 1e-7);
  COMPARE_TO(matched, ring_serial, 1e-7);
  COMPARE_TO(peeked, ring_serial, 1e-7);
  COMPARE_TO(cancelled, ring_serial, 1e-7);
  return end_ranks();
}
