// Messages between two ranks.
// RUN: %compare-ranks
#include "Inputs/ranks.h"

static double ring_serial(int at, int i) { return i < 7 ? in_of(before(at), i) : old_of(at, i); }

/* The buffer has more room than the message needs. */
static void blocking(double *in, double *out) {
  MPI_Status status;
  int count = 0;
  if (rank == 0)
    MPI_Send(in, 7, MPI_DOUBLE, after(rank), 3, WORLD);
  MPI_Recv(out, N, MPI_DOUBLE, before(rank), 3, WORLD, &status);
  if (rank != 0)
    MPI_Ssend(in, 7, MPI_DOUBLE, after(rank), 3, WORLD);
  MPI_Get_count(&status, MPI_DOUBLE, &count);
  out[0] *= count == 7 && status.MPI_SOURCE == before(rank) && status.MPI_TAG == 3;
}
OBJECTIVE(blocking)

static void shifted(double *in, double *out) {
  MPI_Sendrecv(in, 5, MPI_DOUBLE, rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL, 0, out + 2, 5,
               MPI_DOUBLE, rank ? rank - 1 : MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
  MPI_Barrier(WORLD);
  MPI_Sendrecv_replace(out, 4, MPI_DOUBLE, before(rank), 0, after(rank), 0, WORLD,
                       MPI_STATUS_IGNORE);
}
OBJECTIVE(shifted)

static double shifted_serial(int at, int i) {
  at = i < 4 ? after(at) : at;
  return at && i >= 2 && i < 7 ? in_of(at - 1, i - 2) : old_of(at, i);
}

/* Work goes on while the messages travel, and what was sent is then overwritten. */
static void overlapped(double *in, double *out) {
  MPI_Request requests[4];
  double *sent = malloc(4 * sizeof *sent);
  MPI_Irecv(out, 2, MPI_DOUBLE, before(rank), 1, WORLD, &requests[0]);
  MPI_Irecv(out + N - 2, 2, MPI_DOUBLE, after(rank), 2, WORLD, &requests[1]);
  for (int i = 0; i < 4; i++)
    sent[i] = in[i] * in[i + 1];
  MPI_Isend(sent, 2, MPI_DOUBLE, after(rank), 1, WORLD, &requests[2]);
  MPI_Isend(sent + 2, 2, MPI_DOUBLE, before(rank), 2, WORLD, &requests[3]);
  out[5] *= sent[0];
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  sent[0] = out[0] * out[N - 1];
  out[6] = sent[0] * sent[1];
  free(sent);
}
OBJECTIVE(overlapped)

static double sent_by(int at, int i) { return in_of(at, i) * in_of(at, i + 1); }
static double overlapped_serial(int at, int i) {
  if (i == 6)
    return sent_by(before(at), 0) * sent_by(after(at), 3) * sent_by(at, 1);
  return i < 2        ? sent_by(before(at), i)
         : i >= N - 2 ? sent_by(after(at), i - N + 4)
                      : old_of(at, i) * (i == 5 ? sent_by(at, 0) : 1);
}

typedef struct {
  MPI_Request send, receive;
} Transfer;

NOINLINE static void begin_transfer(Transfer *t, const double *in, double *out) {
  MPI_Isend(in, 7, MPI_DOUBLE, after(rank), 0, WORLD, &t->send);
  MPI_Irecv(out, 7, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &t->receive);
}

NOINLINE static void end_transfer(Transfer *t) {
  for (int done = 0; !done;)
    MPI_Test(&t->receive, &done, MPI_STATUS_IGNORE);
  MPI_Wait(&t->send, MPI_STATUS_IGNORE);
}

static void apart(double *in, double *out) {
  Transfer transfer;
  begin_transfer(&transfer, in, out);
  end_transfer(&transfer);
}
OBJECTIVE(apart)

/* Rank 0 takes two messages from each of the others, in the order that they come. */
static void wildcards(double *in, double *out) {
  for (int k = 0; k < 2 && rank; k++)
    MPI_Send(&in[k], 1, MPI_DOUBLE, 0, k, WORLD);
  for (int k = 0; k < 2 * (ranks - 1) && !rank; k++) {
    MPI_Status status;
    double value;
    MPI_Recv(&value, 1, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
    out[2 * status.MPI_SOURCE + status.MPI_TAG] *= value * value;
  }
  MPI_Barrier(WORLD);
}
OBJECTIVE(wildcards)

static double wildcards_serial(int at, int i) {
  return old_of(at, i) * (!at && i >= 2 && i < 2 * ranks ? pow(in_of(i / 2, i % 2), 2) : 1);
}

static void any_order(double *in, double *out) {
  MPI_Request requests[2 * MOST_RANKS];
  double got[MOST_RANKS];
  for (int peer = 0; peer < ranks; peer++) {
    MPI_Irecv(&got[peer], 1, MPI_DOUBLE, peer, 0, WORLD, &requests[peer]);
    MPI_Isend(&in[peer], 1, MPI_DOUBLE, peer, 0, WORLD, &requests[ranks + peer]);
  }
  for (int k = 0, peer; k < 2 * ranks; k++) {
    MPI_Waitany(2 * ranks, requests, &peer, MPI_STATUS_IGNORE);
    if (peer < ranks)
      out[peer] *= got[peer];
  }
}
OBJECTIVE(any_order)

static double any_order_serial(int at, int i) {
  return old_of(at, i) * (i < ranks ? in_of(i, at) : 1);
}

/* Long enough that MPI does not buffer it, and of a length that the receiver has to ask for. */
static void probed(double *in, double *out) {
  int length = 20000 + rank, count = 0;
  double *sent = malloc(length * sizeof *sent);
  for (int i = 0; i < length; i++)
    sent[i] = in[i % N];
  MPI_Request request;
  MPI_Status status;
  MPI_Isend(sent, length, MPI_DOUBLE, after(rank), 0, WORLD, &request);
  MPI_Probe(before(rank), 0, WORLD, &status);
  MPI_Get_count(&status, MPI_DOUBLE, &count);
  double *got = malloc(count * sizeof *got);
  MPI_Recv(got, count, MPI_DOUBLE, before(rank), 0, WORLD, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  out[0] = got[count - 1] * got[0];
  free(sent);
  free(got);
}
OBJECTIVE(probed)

static double probed_serial(int at, int i) {
  return i ? old_of(at, i) : in_of(before(at), (19999 + before(at)) % N) * in_of(before(at), 0);
}

/* Constants and integers share a tag with derivatives, and a constant overwrites one. */
static void constants(double *in, double *out) {
  static const double fixed[] = {0.5, 0.25};
  int own = rank + 2, other = 0;
  MPI_Sendrecv(&own, 1, MPI_INT, after(rank), 0, &other, 1, MPI_INT, before(rank), 0, WORLD,
               MPI_STATUS_IGNORE);
  MPI_Sendrecv(fixed, 2, MPI_DOUBLE, after(rank), 0, out, 2, MPI_DOUBLE, before(rank), 0, WORLD,
               MPI_STATUS_IGNORE);
  MPI_Sendrecv(rank % 2 ? fixed : in, 2, MPI_DOUBLE, after(rank), 0, out + other, 2, MPI_DOUBLE,
               before(rank), 0, WORLD, MPI_STATUS_IGNORE);
}
OBJECTIVE(constants)

static double constants_serial(int at, int i) {
  int place = i < 2 ? i : i - before(at) - 2;
  if (place < 0 || place > 1)
    return old_of(at, i);
  return i < 2 || before(at) % 2 ? 0.5 / (1 + place) : in_of(before(at), place);
}

static void singles(double *in, double *out) {
  float sent[7], got[7];
  for (int i = 0; i < 7; i++)
    sent[i] = (float)in[i];
  MPI_Sendrecv(sent, 7, MPI_FLOAT, after(rank), 0, got, 7, MPI_FLOAT, before(rank), 0, WORLD,
               MPI_STATUS_IGNORE);
  for (int i = 0; i < 7; i++)
    out[i] = got[i];
}
OBJECTIVE(singles)

/* A column of a matrix goes to a row, on a communicator whose ranks are in the other order. */
static void column(double *in, double *out) {
  MPI_Datatype type;
  MPI_Comm mirrored;
  MPI_Type_vector(4, 1, 3, MPI_DOUBLE, &type);
  MPI_Type_commit(&type);
  MPI_Comm_split(WORLD, 0, -rank, &mirrored);
  int own = ranks - 1 - rank;
  MPI_Sendrecv(in + 1, 1, type, after(own), 0, out, 4, MPI_DOUBLE, before(own), 0, mirrored,
               MPI_STATUS_IGNORE);
  MPI_Comm_free(&mirrored);
  MPI_Type_free(&type);
}
OBJECTIVE(column)

static double column_serial(int at, int i) {
  return i < 4 ? in_of(after(at), 1 + 3 * i) : old_of(at, i);
}

int main(void) {
  begin_ranks();
  COMPARE_TO(blocking, ring_serial, 1e-7);
  COMPARE(shifted);
  COMPARE(overlapped);
  COMPARE_TO(apart, ring_serial, 1e-7);
  COMPARE(wildcards);
  COMPARE(any_order);
  COMPARE(probed);
  COMPARE(constants);
  COMPARE_TO(singles, ring_serial, 1e-5);
  COMPARE(column);
  return end_ranks();
}
