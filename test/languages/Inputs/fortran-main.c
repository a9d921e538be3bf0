#include "verify.h"

Objective evolve, algebra;

int main(void) {
  VERIFY(evolve);
  VERIFY(algebra);
  return failures;
}
