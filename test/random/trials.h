/* The numbers that both sides use. A program is `real f(const real *x, real *y, int n)`, where x
 * and y have WIDTH elements. It is called with two arrays, and with one array as both. */
#include <stdio.h>
#include <stdlib.h>

enum { N = 5, M = 14 * N, WIDTH = M + 2, DIRECTIONS = 3, WEIGHTINGS = 3 };

/* In -1 .. 1, and never the same twice. */
static double noise(int stream, int i) {
  unsigned state = (unsigned)(stream * 1000 + i + 1) * 2654435761U;
  state = (state ^ state >> 15) * 2246822519U;
  return (double)(state ^ state >> 13) / 2147483648.0 - 1;
}

enum { ZEROS, ROUND, EXTREMES, KINDS_OF_START };

/* Element i of x, then of y. Start 0 is generic. The others take the kinds in turn, and have ever
 * fewer special numbers: the first of each kind has nothing else. */
static double point(int start, int i) {
  static const double whole[] = {0, 1, -1, 2, 0.5, 1, 3, -0.5};
  static const double extreme[] = {1e-300, -1e-160, 1e-20, -1e-8, 30, -750, 1e8, -1e40};
  double generic = 0.3 + 1.1 * noise(0, i);
  int kind = (start - 1) % KINDS_OF_START, rarity = 1 + (start - 1) / KINDS_OF_START;
  if (!start || (noise(10 + start, i) + 1) * rarity >= 2)
    return generic;
  int pick = (int)(4 + 4 * noise(50 + start, i));
  return kind == ZEROS ? 0 : kind == ROUND ? whole[pick] : extreme[pick];
}
/* The last is mostly zeros. */
static double direction(int which, int i) {
  return which < 2 || i % 3 == 1 ? noise(1 + which, i) : 0;
}
/* The adjoint of y[i]: dense, mostly zeros, or none. That of the returned value is 1. */
static double weight(int which, int i) {
  return which == 0 || (which == 1 && i % 4 == 2) ? noise(5, i) : 0;
}

/* Text would take longer than the programs do, so check.py asks for the name's initial, the count
 * and the numbers, all as doubles. */
static void print(const char *name, const double *numbers, int count) {
  if (getenv("TRIALS_RAW")) {
    const double header[] = {(double)*name, (double)count};
    fwrite(header, sizeof header, 1, stdout);
    fwrite(numbers, sizeof *numbers, count, stdout);
    return;
  }
  for (int i = 0; i < count; i++)
    printf("%s %.17g\n", name, numbers[i]);
}
