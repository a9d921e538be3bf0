#include "support/timing.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

static double seconds_of(int who) {
  struct rusage usage;
  getrusage(who, &usage);
  return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         1e-6 * (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

double processor_time(void) { return seconds_of(RUSAGE_SELF) + seconds_of(RUSAGE_CHILDREN); }

void end_stage(const char *name, double *start) {
  double now = processor_time();
  if (getenv("ADLIR_TIMING"))
    fprintf(stderr, "adlir: time: %s %.3f\n", name, now - *start);
  *start = now;
}
