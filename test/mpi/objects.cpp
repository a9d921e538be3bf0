// RUN: %cxx-compare-ranks
#define OMPI_SKIP_MPICXX
#include "verify.h"

#include <adlir.h>
#include <mpi.h>
#include <numeric>
#include <vector>

/* Each rank gets the others' values, in whatever order they come. */
class Mailbox {
public:
  Mailbox() {
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_size(comm, &ranks);
  }
  Mailbox(const Mailbox &) = delete;
  Mailbox &operator=(const Mailbox &) = delete;
  ~Mailbox() { MPI_Comm_free(&comm); }

  std::vector<double> swap(double own) {
    std::vector<double> all(ranks);
    std::vector<MPI_Request> requests;
    for (int peer = 0; peer < ranks; peer++) {
      MPI_Irecv(&all[peer], 1, MPI_DOUBLE, MPI_ANY_SOURCE, 0, comm, &requests.emplace_back());
      MPI_Isend(&own, 1, MPI_DOUBLE, peer, 0, comm, &requests.emplace_back());
    }
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
    return all;
  }

private:
  MPI_Comm comm{};
  int ranks = 0;
};

static double product(const double *x) {
  std::vector<double> all = Mailbox().swap(sin(*x));
  return std::accumulate(all.begin(), all.end(), 1.0, [](double a, double b) { return a * b; });
}

int main() {
  int rank, ranks, provided;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  double x = 1 + rank, slope, wanted = ranks;
  ad_gradient(product(ad_input(&x, 1)), &slope);
  for (int peer = 0; peer < ranks; peer++)
    wanted *= peer == rank ? cos(x) : sin(1 + peer);
  EXPECT(slope, wanted);
  MPI_Finalize();
  return failures;
}
