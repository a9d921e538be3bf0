#include "verify.h"

Objective slices, objects;
int rt_init(void), rt_term(void);

int main(void) {
  rt_init();
  VERIFY(slices);
  VERIFY(objects);
  rt_term();
  return failures;
}
