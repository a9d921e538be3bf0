/* Prints what driver.c should, by dual numbers. It adds the tangents' spreads, and the magnitudes
 * of those that the program itself gives. A third argument makes libm round otherwise. */
#include "dual.h"
#include "trials.h"

#include PROGRAMS

#define LIST(f) f,
static real (*const programs[])(const real *, real *, int) = {EACH_PROGRAM(LIST)};

static int start;

struct Outputs {
  real returned, memory[2 * WIDTH];
};

static Outputs evaluate(int program, int which, int y_at) {
  Outputs out;
  for (int i = 0; i < 2 * WIDTH; i++)
    out.memory[i] = real(point(start, i), direction(which, i), __builtin_fabs(direction(which, i)));
  out.returned = programs[program](out.memory, out.memory + y_at, N);
  return out;
}

static void print_forward(const Outputs &out) {
  enum { COUNT = 1 + 2 * WIDTH };
  double tangents[COUNT], spreads[COUNT], sizes[COUNT];
  for (int i = 0; i < COUNT; i++) {
    const real output = i ? out.memory[i - 1] : out.returned;
    tangents[i] = output.tangent;
    spreads[i] = output.spread;
    sizes[i] = i && output.value == point(start, i - 1) ? 0 : __builtin_fabs(output.tangent);
  }
  print("forward", tangents, COUNT);
  print("spread", spreads, COUNT);
  print("magnitude", sizes, COUNT);
}

static void print_reverse(const Outputs &out, int weighting, int y_at) {
  double product = out.returned.tangent;
  for (int i = 0; i < WIDTH; i++)
    product += weight(weighting, i) * out.memory[y_at + i].tangent;
  print("reverse", &product, 1);
}

int main(int argc, char **argv) {
  int program = argc > 1 ? (int)strtol(argv[1], nullptr, 10) : 0;
  start = argc > 2 ? (int)strtol(argv[2], nullptr, 10) : 0;
  rounding = argc > 3 ? 1 + 0x1p-51 : 1;
  for (int y_at = WIDTH; y_at >= 0; y_at -= WIDTH) {
    Outputs along[DIRECTIONS];
    for (int which = 0; which < DIRECTIONS; which++)
      print_forward(along[which] = evaluate(program, which, y_at));
    for (int k = 0; k < WEIGHTINGS * DIRECTIONS; k++)
      print_reverse(along[k % DIRECTIONS], k / DIRECTIONS, y_at);
    double values[2 * WIDTH];
    for (int i = 0; i < 2 * WIDTH; i++)
      values[i] = along[0].memory[i].value;
    for (int k = 0; k < DIRECTIONS + WEIGHTINGS; k++)
      print("value", values, 2 * WIDTH);
  }
}
