// RUN: %compare-ranks
#include "Inputs/ranks.h"

#define ROOT (ranks - 1)

static void broadcast(double *in, double *out) {
  int count = rank == ROOT ? 5 : 0;
  MPI_Bcast(&count, 1, MPI_INT, ROOT, WORLD);
  MPI_Bcast(out, count, MPI_DOUBLE, ROOT, WORLD);
}
OBJECTIVE(broadcast)

static double broadcast_serial(int at, int i) { return old_of(i < 5 ? ROOT : at, i); }

static void reductions(double *in, double *out, int everywhere) {
  MPI_Op operations[] = {MPI_SUM, MPI_PROD, MPI_MAX, MPI_MIN};
  for (int k = 0; k < 4; k++, in += 2, out += 2)
    if (everywhere)
      MPI_Allreduce(in, out, 2, MPI_DOUBLE, operations[k], WORLD);
    else
      MPI_Reduce(in, rank == ROOT ? out : NULL, 2, MPI_DOUBLE, operations[k], ROOT, WORLD);
  if (everywhere)
    MPI_Allreduce(MPI_IN_PLACE, out, 2, MPI_DOUBLE, MPI_SUM, WORLD);
  else
    MPI_Reduce(rank == ROOT ? MPI_IN_PLACE : out, out, 2, MPI_DOUBLE, MPI_SUM, ROOT, WORLD);
}

static void reduce(double *in, double *out) { reductions(in, out, 0); }
static void all_reduce(double *in, double *out) { reductions(in, out, 1); }
OBJECTIVE(reduce)
OBJECTIVE(all_reduce)

static double all_reduce_serial(int at, int i) {
  double all = i < 8 ? in_of(0, i) : old_of(0, i);
  for (int peer = 1; peer < ranks; peer++) {
    double in = in_of(peer, i);
    double next[] = {all + in, all * in, fmax(all, in), fmin(all, in), all + old_of(peer, i), 0};
    all = next[i / 2];
  }
  return i < 10 ? all : old_of(at, i);
}

static double reduce_serial(int at, int i) {
  return at == ROOT ? all_reduce_serial(at, i) : old_of(at, i);
}

static void gather(double *in, double *out) {
  MPI_Gather(in, 2, MPI_DOUBLE, rank == ROOT ? out : NULL, 2, MPI_DOUBLE, ROOT, WORLD);
}
OBJECTIVE(gather)

static void all_gather(double *in, double *out) {
  out[2 * rank] = in[0];
  out[2 * rank + 1] = in[1];
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, out, 2, MPI_DOUBLE, WORLD);
}
OBJECTIVE(all_gather)

static double all_gather_serial(int at, int i) {
  return i < 2 * ranks ? in_of(i / 2, i % 2) : old_of(at, i);
}

static double gather_serial(int at, int i) {
  return at == ROOT ? all_gather_serial(at, i) : old_of(at, i);
}

static void scatter(double *in, double *out) {
  MPI_Scatter(in, 3, MPI_DOUBLE, out, 3, MPI_DOUBLE, ROOT, WORLD);
}
OBJECTIVE(scatter)

static double scatter_serial(int at, int i) {
  return i < 3 ? in_of(ROOT, 3 * at + i) : old_of(at, i);
}

/* The pieces go out, are worked on, and come back with gaps between them. */
static void uneven(double *in, double *out) {
  int counts[] = {2, 0, 1, 3}, places[] = {9, 0, 7, 1};
  double piece[3];
  MPI_Scatterv(in, counts, places, MPI_DOUBLE, piece, counts[rank], MPI_DOUBLE, 0, WORLD);
  for (int i = 0; i < counts[rank]; i++)
    piece[i] *= in[i];
  MPI_Gatherv(piece, counts[rank], MPI_DOUBLE, out, counts, places, MPI_DOUBLE, ROOT, WORLD);
}
OBJECTIVE(uneven)

static double uneven_serial(int at, int i) {
  int counts[] = {2, 0, 1, 3}, places[] = {9, 0, 7, 1};
  for (int peer = 0; peer < ranks && at == ROOT; peer++)
    if (i >= places[peer] && i < places[peer] + counts[peer])
      return in_of(0, i) * in_of(peer, i - places[peer]);
  return old_of(at, i);
}

static void transpose(double *in, double *out) {
  MPI_Alltoall(in, 2, MPI_DOUBLE, out, 2, MPI_DOUBLE, WORLD);
}
OBJECTIVE(transpose)

static double transpose_serial(int at, int i) {
  return i < 2 * ranks ? in_of(i / 2, 2 * at + i % 2) : old_of(at, i);
}

/* Sums of floats, in groups of every other rank. Rank 0 adds a constant. */
static void groups(double *in, double *out) {
  static const float one = 1;
  float own = (float)in[0], sum;
  MPI_Comm half;
  MPI_Comm_split(WORLD, rank % 2, rank, &half);
  MPI_Allreduce(rank ? &own : &one, &sum, 1, MPI_FLOAT, MPI_SUM, half);
  MPI_Comm_free(&half);
  out[0] = sum;
}
OBJECTIVE(groups)

static double groups_serial(int at, int i) {
  double sum = 0;
  for (int peer = at % 2; peer < ranks; peer += 2)
    sum += peer ? in_of(peer, 0) : 1;
  return i ? old_of(at, i) : sum;
}

int main(void) {
  begin_ranks();
  COMPARE(broadcast);
  COMPARE(reduce);
  COMPARE(all_reduce);
  COMPARE(gather);
  COMPARE(all_gather);
  COMPARE(scatter);
  COMPARE(uneven);
  COMPARE(transpose);
  COMPARE_TO(groups, groups_serial, 1e-5);
  return end_ranks();
}
