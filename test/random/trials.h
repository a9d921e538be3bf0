/* The numbers that both sides use. A program is `real f(const real *x, real *y, int n)`, where x
 * and y have WIDTH elements. It is called with two arrays, and with one array as both. */
enum { N = 5, M = 14 * N, WIDTH = M + 2, DIRECTIONS = 3, WEIGHTINGS = 3 };

/* In -1 .. 1, and never the same twice. */
static double noise(int stream, int i) {
  unsigned state = (unsigned)(stream * 1000 + i + 1) * 2654435761U;
  state = (state ^ state >> 15) * 2246822519U;
  return (double)(state ^ state >> 13) / 2147483648.0 - 1;
}

/* Element i of x, then of y. */
static double point(int i) { return 0.3 + 1.1 * noise(0, i); }
/* The last is mostly zeros. */
static double direction(int which, int i) {
  return which < 2 || i % 3 == 1 ? noise(1 + which, i) : 0;
}
/* The adjoint of y[i]: dense, mostly zeros, or none. That of the returned value is 1. */
static double weight(int which, int i) {
  return which == 0 || (which == 1 && i % 4 == 2) ? noise(5, i) : 0;
}
