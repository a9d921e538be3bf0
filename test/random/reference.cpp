/* Prints what driver.c should, by dual numbers. It adds the tangents' spreads, and the sizes of
 * those that the program itself gives. */
#include "dual.h"
#include "trials.h"

#include PROGRAMS

#define LIST(f) f,
static real (*const programs[])(const real *, real *, int) = {EACH_PROGRAM(LIST)};

struct Outputs {
  real returned, memory[2 * WIDTH];
};

static Outputs evaluate(int program, int which, int y_at) {
  Outputs out;
  for (int i = 0; i < 2 * WIDTH; i++)
    out.memory[i] = real(point(i), direction(which, i), __builtin_fabs(direction(which, i)));
  out.returned = programs[program](out.memory, out.memory + y_at, N);
  return out;
}

static void print_tangent(real output, bool computed) {
  printf("forward %.17g\nspread %.17g\n", output.tangent, output.spread);
  printf("size %.17g\n", computed ? __builtin_fabs(output.tangent) : 0);
}

static void print_forward(const Outputs &out) {
  print_tangent(out.returned, true);
  for (int i = 0; i < 2 * WIDTH; i++)
    print_tangent(out.memory[i], out.memory[i].value != point(i));
}

static void print_reverse(const Outputs &out, int weighting, int y_at) {
  double product = out.returned.tangent;
  for (int i = 0; i < WIDTH; i++)
    product += weight(weighting, i) * out.memory[y_at + i].tangent;
  printf("reverse %.17g\n", product);
}

int main(int argc, char **argv) {
  int program = argc > 1 ? (int)strtol(argv[1], nullptr, 10) : 0;
  for (int y_at = WIDTH; y_at >= 0; y_at -= WIDTH) {
    Outputs along[DIRECTIONS];
    for (int which = 0; which < DIRECTIONS; which++)
      print_forward(along[which] = evaluate(program, which, y_at));
    for (int k = 0; k < WEIGHTINGS * DIRECTIONS; k++)
      print_reverse(along[k % DIRECTIONS], k / DIRECTIONS, y_at);
    for (int k = 0; k < (DIRECTIONS + WEIGHTINGS) * 2 * WIDTH; k++)
      printf("value %.17g\n", along[0].memory[k % (2 * WIDTH)].value);
  }
}
