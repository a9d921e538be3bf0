// A derivative that may be read back from a file or from text gets a warning; logging gets none.
// RUN: ad-cc -O0 -S %s -o /dev/null 2>&1 | FileCheck %s --implicit-check-not=warning:
// RUN: ad-cc -O2 -D_FORTIFY_SOURCE=2 -S %s -o /dev/null 2>&1 | FileCheck %s --implicit-check-not=warning:
#include <adlir.h>
#include <stdio.h>
#include <stdlib.h>

static double through_file(const double *x, FILE *file) {
  double y = 0;
  // CHECK-DAG: round-trips.c:[[#@LINE+1]]:{{.*}} warning: derivative is lost {{.*}}round-trips.c:[[#@LINE+1]]:{{.*}}[ad-round-trip]
  return fwrite(x, sizeof *x, 1, file) && !fseek(file, 0, SEEK_SET) && fread(&y, 8, 1, file) ? y
                                                                                             : *x;
}

static double through_text(const double *x) {
  char text[32];
  // CHECK-DAG: round-trips.c:[[#@LINE+1]]:{{.*}} warning: derivative is lost {{.*}}round-trips.c:[[#@LINE+2]]:
  snprintf(text, sizeof text, "%.17g", *x);
  return strtod(text, NULL);
}

static double through_memory_stream(const double *x) {
  double y = 0;
  FILE *file = fmemopen(&y, sizeof y, "w");
  // CHECK-DAG: round-trips.c:[[#@LINE+1]]:{{.*}} warning: derivative is lost {{.*}}round-trips.c:[[#@LINE-1]]:
  fwrite(x, sizeof *x, 1, file);
  fclose(file);
  return *x + y;
}

static double with_logs(const double *x, FILE *file, const char *setting) {
  double scale = 1;
  char text[32];
  size_t count = fread(&scale, sizeof scale, 1, file);
  snprintf(text, sizeof text, "%g", *x);
  fprintf(stderr, "%s %g\n", text, *x);
  fprintf(file, "%zu %g\n", count, scale);
  ad_no_diff(fwrite(x, sizeof *x, 1, file));
  return *x * scale * strtod(setting, NULL);
}

static double only_writes(const double *x, FILE *file) {
  fprintf(file, "%g\n", *x);
  return *x * *x;
}

void requests(double *x, double *g, FILE *file, const char *setting) {
  ad_gradient(through_file(ad_input(x, 1), file), g);
  ad_gradient(through_text(ad_input(x, 1)), g);
  ad_gradient(through_memory_stream(ad_input(x, 1)), g);
  ad_gradient(with_logs(ad_input(x, 1), file, setting), g);
  ad_gradient(only_writes(ad_input(x, 1), file), g);
}
