/* What calls flang's runtime, and so only a Fortran program can link. */
#include "descriptor.h"

void _FortranARandomNumber(const void *harvest, const char *file, int line);
bool _FortranAioInputDescriptor(void *unit, const void *items);

static AnyArray vector_of(void *items, size_t bytes, size_t size, int type) {
  return (AnyArray){items,
                    size,
                    DESCRIPTOR_VERSION,
                    1,
                    (unsigned char)type,
                    .dimensions = {{1, size ? (int64_t)(bytes / size) : 0, (int64_t)size}}};
}

void __adlir_fortran_draw(void *items, size_t bytes, size_t size, int type) {
  AnyArray vector = vector_of(items, bytes, size, type);
  _FortranARandomNumber(&vector, NULL, 0);
}

bool __adlir_fortran_read(void *items, size_t bytes, size_t size, int type, void *unit) {
  AnyArray vector = vector_of(items, bytes, size, type);
  return _FortranAioInputDescriptor(unit, &vector);
}
