#include "verify.h"

Objective slices, objects, defaults, joined;
int rt_init(void), rt_term(void);

int main(int count, char **arguments) {
  (void)arguments;
  rt_init();
  VERIFY(slices);
  VERIFY(objects);
  VERIFY(defaults);
  if (count > 1)
    VERIFY(joined);
  rt_term();
  return failures;
}
