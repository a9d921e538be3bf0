/* The operator of a function that the user has declared linear. */
#include "operator.h"
#include "runtime/core/heap.h"

#include <string.h>

typedef int64_t Runner(const void *arguments, void *in, void *out);

/* Generated code calls these. With `in_place`, the function has one array for both sides. */
size_t __adlir_open_linear(const void *arguments, size_t bytes, Runner *apply, Runner *transposed,
                           size_t n, size_t m, size_t size, size_t in_place, ...);
int64_t __adlir_run_linear(size_t map, void *in, void *out);

typedef struct {
  AdOperator map;
  Runner *apply, *transposed;
  size_t n, m, size;
  bool in_place;
  max_align_t arguments[];
} Function;

/* Gives a new block. The function gets a copy, which it may overwrite. */
static char *applied(const Function *f, Runner *run, const void *given, size_t count) {
  size_t room = ((f->n > f->m ? f->n : f->m) * f->size + 63) / 64 * 64 + 64;
  char *out = checked(aligned_alloc(64, 2 * room)), *in = f->in_place ? out : out + room;
  memset(out, 0, room);
  memcpy(in, given, count * f->size);
  run(f->arguments, in, out);
  return out;
}

static void push(AdOperator *map, void *in, void *out) {
  const Function *f = (Function *)map;
  char *result = in ? applied(f, f->apply, in, f->n) : NULL;
  if (result)
    memcpy(out, result, f->m * f->size);
  else
    memset(out, 0, f->m * f->size);
  free(result);
}

static void pull(AdOperator *map, void *in, void *out) {
  const Function *f = (Function *)map;
  void *terms = in ? applied(f, f->transposed, out, f->m) : NULL;
  memset(out, 0, f->m * f->size);
  for (size_t i = 0; terms && i < f->n; i++)
    if (f->size == sizeof(float))
      ((float *)in)[i] += ((const float *)terms)[i];
    else
      ((double *)in)[i] += ((const double *)terms)[i];
  free(terms);
}

static void destroy(AdOperator *map) { free(map); }

size_t __adlir_open_linear(const void *arguments, size_t bytes, Runner *apply, Runner *transposed,
                           size_t n, size_t m, size_t size, size_t in_place, ...) {
  static const AdOperatorKind kind = {push, pull, NULL, destroy};
  Function *f = allocate(1, sizeof *f + bytes);
  *f = (Function){{.bytes = sizeof *f + bytes}, apply, transposed, n, m, size, in_place};
  memcpy(f->arguments, arguments, bytes);
  return open_operator(&f->map, &kind);
}

int64_t __adlir_run_linear(size_t map, void *in, void *out) {
  const Function *f = (Function *)map;
  return f->apply(f->arguments, in, out);
}
