/* The slow path of ad-unmask. As data, it costs no compile time. */
#include "platform.h"

enum { BASE = 255 };

static size_t read_number(const unsigned char **text) {
  const unsigned char *digits = *text;
  *text += 2;
  return digits[0] - 1U + BASE * (digits[1] - 1U);
}

void __adlir_compute_masked(const char *steps, double *values, size_t inputs) {
  double *next = values + inputs;
  for (const unsigned char *text = (const unsigned char *)steps; *text;) {
    int letter = *text++;
    size_t width = read_number(&text);
    const double *a = values + read_number(&text),
                 *b = letter == '=' ? a : values + read_number(&text);
    if (letter == '?') {
      const double *otherwise = values + read_number(&text);
      a = *a != 0 ? b : otherwise;
    }
    for (size_t lane = 0; lane < width; lane++)
      *next++ = letter == '+'             ? a[lane] + b[lane]
                : letter != '*'           ? a[lane]
                : a[lane] == 0 || *b == 0 ? 0
                                          : a[lane] * *b;
  }
}
