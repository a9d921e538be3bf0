// RUN: %verify
#include "verify.h"

#include <stdarg.h>

static double weigh_list(const char *kinds, va_list list) {
  double sum = 0;
  for (; *kinds; kinds++)
    if (*kinds == 'i')
      sum *= va_arg(list, int);
    else
      sum += sin(*kinds == 'p' ? *va_arg(list, const double *) : va_arg(list, double));
  return sum;
}

static double weigh(const char *kinds, ...) {
  va_list list, again;
  va_start(list, kinds);
  va_copy(again, list);
  double product = weigh_list(kinds, list) * weigh_list("d", again);
  va_end(again);
  va_end(list);
  return product;
}

static int describe(const char *pattern, ...) {
  char text[32];
  va_list list;
  va_start(list, pattern);
  int length = vsnprintf(text, sizeof text, pattern, list);
  va_end(list);
  return length;
}

/* There are more doubles than registers for them. */
static double variadic(const double *x, int n) {
  return describe("%d %.1f", n, x[0]) *
         weigh("dipddddddddd", x[0], n, x + 1, x[2], x[3], x[4], x[5], x[6], x[7], 2.0, x[0], x[1]);
}

int main(void) {
  VERIFY(variadic);
  return failures;
}
