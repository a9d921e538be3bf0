/* What the runtime overwrites loses its derivative. So the runtime fills a buffer, from which the
 * model copies. An item that a READ skips keeps its value, and the buffer a NaN that marks it. */
#include "arrays.h"

void MODEL(_FortranARandomNumber)(const Array *a, WHERE) {
  char *drawn = malloc(bytes_of(a) + 1);
  __adlir_fortran_draw(drawn, bytes_of(a), a->size, a->type);
  scatter(a, drawn);
}

INLINE bool read_floats(void *unit, const Array *a) {
  static const int64_t skipped = -1;
  char *given = malloc(bytes_of(a) + 1);
  __builtin_memset(given, 0xff, bytes_of(a));
  bool done = __adlir_fortran_read(given, bytes_of(a), a->size, a->type, unit);
  for (int64_t i = 0; i < count(a); i++)
    if (__builtin_memcmp(given + (size_t)i * a->size, &skipped, a->size < 8 ? a->size : 8) != 0)
      __builtin_memcpy(element(a, i), given + (size_t)i * a->size, a->size);
  free(given);
  return done;
}

#define READ_SCALAR(name, code, bytes)                                                             \
  bool MODEL(name)(void *unit, char *item) {                                                       \
    Array scalar;                                                                                  \
    scalar.base = item;                                                                            \
    scalar.size = bytes;                                                                           \
    scalar.rank = 0;                                                                               \
    scalar.type = code;                                                                            \
    return read_floats(unit, &scalar);                                                             \
  }
READ_SCALAR(_FortranAioInputReal32, TYPE_FLOAT, 4)
READ_SCALAR(_FortranAioInputReal64, TYPE_DOUBLE, 8)
READ_SCALAR(_FortranAioInputComplex32, TYPE_FLOAT_COMPLEX, 8)
READ_SCALAR(_FortranAioInputComplex64, TYPE_DOUBLE_COMPLEX, 16)

bool MODEL(_FortranAioInputDescriptor)(void *unit, const Array *a) {
  if (a->type >= TYPE_HALF && a->type < TYPE_BOOL)
    return read_floats(unit, a);
  char *given = gather(a, count(a));
  bool done = __adlir_fortran_read(given, bytes_of(a), a->size, a->type, unit);
  scatter(a, given);
  return done;
}
