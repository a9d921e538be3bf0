// Each function only copies, so all that is known of its memory comes from debug types.
// RUN: %import -I%inputs %s | ad-translate --import-llvm | ad-opt -ad-raise -o %t.mlir
// RUN: ad-opt %t.mlir -ad-print-types -o /dev/null | FileCheck %s
// RUN: ad-opt %t.mlir -ad-forget-debug-types -ad-print-types -o /dev/null | FileCheck %s --check-prefix=OFF
// RUN: not ad-cc --ad-no-debug-types -I%inputs %S/../diff/arguments.c -o %t 2>&1 | grep ad-unknown-type
#include "enzyme.h"

#include <string.h>

#define COPIER(name, Type)                                                                         \
  static void name(Type *to, Type *from, size_t bytes) { memcpy(to, from, bytes); }                \
  void request_##name(void *p, size_t n) { __enzyme_autodiff((void *)name, p, p, p, p, n); }

// CHECK: scalars argument 1: {0: float, every 4}
// OFF: scalars argument 1: {}
typedef float Single;
COPIER(scalars, Single)

// CHECK: bytes argument 1: {}
COPIER(bytes, unsigned char)

// CHECK: complexes argument 1: {0: double, 8: double, every 16}
COPIER(complexes, double _Complex)

// CHECK: lists argument 1: {0: integer, 8: pointer, 16: double, every 24}
struct List {
  enum { A, B } kind;
  struct List *next;
  double value;
};
COPIER(lists, struct List)

// CHECK: large argument 1: {0: integer, 8[8000000000/8]: double, every 8000000008}
struct Large {
  long count;
  double items[1000][1000000];
};
COPIER(large, struct Large)

// CHECK: unions argument 1: {0: double, 8: double|pointer, every 16}
union Either {
  struct {
    double a, b;
  };
  struct {
    double first;
    void *second;
  };
};
COPIER(unions, union Either)

// CHECK: through_variable argument 1: {0: double, every 8}
// OFF: through_variable argument 1: {}
static void through_variable(void *to, void *from, size_t bytes) {
  const double *numbers = from;
  memcpy(to, numbers, bytes);
}
void request(void *p, size_t n) { __enzyme_autodiff((void *)through_variable, p, p, p, p, n); }
