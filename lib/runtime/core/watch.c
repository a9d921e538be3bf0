/* The check that --ad-trap-nan puts after each step of a derivative. */
#include "platform.h"

#ifdef __NVPTX__
int vprintf(const char *format, void *arguments);
#define SAY(pattern, ...) say(pattern, (Word[]){__VA_ARGS__})
#define NUMBER(value) {.number = (value)}
#define WHOLE(value) {.whole = (value)}
#define TEXT(value) {.text = (value)}
enum { SAID_BYTES = 1 }; /* It prints as it goes. */
typedef union {
  double number;
  long whole;
  const char *text;
} Word;
static void say(const char *pattern, Word *words) { vprintf(pattern, words); }
#else
#include <stdio.h>
#include <string.h>
#define SAY(...) snprintf(said + strlen(said), sizeof said - strlen(said), __VA_ARGS__)
#define NUMBER(value) (value)
#define WHOLE(value) (value)
#define TEXT(value) (value)
enum { SAID_BYTES = 8192 };
#endif

/* `by` counts the operands from 1, and is 0 where there is no partial. A lane of -1 is none. */
void __adlir_watch(const char *message, long lane, long by, long count, double product,
                   double derivative, double partial, double x, double y, double z);

void __adlir_watch(const char *message, long lane, long by, long count, double product,
                   double derivative, double partial, double x, double y, double z) {
  static const char *const names[] = {"x", "y", "z"};
  if (derivative == 0 || __builtin_isfinite(product))
    return;
  char said[SAID_BYTES] = "";
  const double operands[] = {x, y, z};
  SAY("%s\n", TEXT(message));
  for (long i = 0; i < count; i++)
    SAY("  %s = %.9g\n", TEXT(names[i]), NUMBER(operands[i]));
  if (by)
    SAY("  the derivative %.9g meets the partial %.9g by %s\n", NUMBER(derivative), NUMBER(partial),
        TEXT(names[by - 1]));
  SAY("  the result is %g", NUMBER(product));
  if (lane >= 0)
    SAY(" in lane %ld", WHOLE(lane));
  __adlir_fail(said);
}
