// Each thread has its own tape, which grows as needed and goes with the thread.
// RUN: ad-cc -O2 -fsanitize=address -pthread -I%inputs %s -lm -o %t && %t
#include "verify.h"

#include <pthread.h>

static double power(double x, long n) {
  double y = 1;
  for (long i = 0; i < n && y > 0; i++)
    y *= x;
  return y;
}

static void *work(void *wrong) {
  for (long n = 10; n <= 1000000; n *= 10) {
    double x = 1 + 1.0 / (double)n, wanted = (double)n * pow(x, (double)n - 1);
    *(int *)wrong |= !(fabs(__enzyme_autodiff((void *)power, x, n) / wanted - 1) < 1e-9);
  }
  return NULL;
}

int main(void) {
  pthread_t threads[4];
  int wrong[4] = {0};
  for (int i = 0; i < 4; i++)
    pthread_create(&threads[i], NULL, work, &wrong[i]);
  for (int i = 0; i < 4; i++) {
    pthread_join(threads[i], NULL);
    failures += wrong[i];
  }
  return failures;
}
