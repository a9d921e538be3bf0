// Threads that the request starts and joins, with locks and counters beside the floats.
// RUN: %cxx-verify
// RUN: not --crash %t held 2>&1 | FileCheck %s
#include "verify.h"

#include <atomic>
#include <mutex>
#include <pthread.h>
#include <thread>
#include <vector>

static double standard(const double *x, int n) {
  struct {
    std::mutex lock;
    std::atomic<int> done{0};
    double sum = 0;
  } total;
  std::vector<std::thread> workers;
  workers.reserve(n);
  for (int i = 0; i < n; i++)
    workers.emplace_back([&, i] {
      std::lock_guard<std::mutex> held(total.lock);
      total.sum += sin(x[i]) * x[0];
      total.done++;
    });
  for (auto &worker : workers)
    worker.join();
  return total.sum * total.done;
}

static void *cube(void *place) {
  double *value = (double *)place;
  *value *= *value * *value;
  return NULL;
}

static double posix(const double *x, int) {
  double values[] = {x[0], x[1]};
  pthread_t thread;
  pthread_create(&thread, NULL, cube, values);
  cube(values + 1);
  pthread_join(thread, NULL);
  return values[0] * values[1];
}

// CHECK: error: a thread that a request starts waits for a mutex that its starter holds
static double gated(double x) {
  std::mutex gate;
  gate.lock();
  std::thread worker([&] {
    std::lock_guard<std::mutex> held(gate);
    x *= x;
  });
  gate.unlock();
  worker.join();
  return x;
}

int main(int argc, char **) {
  if (argc > 1)
    __enzyme_autodiff((void *)gated, 2.0);
  VERIFY(standard);
  VERIFY(posix);
  return failures;
}
