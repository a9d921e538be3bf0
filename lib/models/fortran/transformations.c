/* The intrinsics that only rearrange elements. */
#include "derived.h"

INLINE void put(const Array *out, int64_t index, const Array *from, int64_t source) {
  __builtin_memcpy(out->base + (size_t)index * out->size, element(from, source), out->size);
}

void MODEL(_FortranAReshape)(Array *out, const Array *from, const Array *shape, const Array *pad,
                             const Array *order, WHERE) {
  describe(out, from, (int)count(shape));
  for (int axis = 0; axis < out->rank; axis++)
    set_axis(out, axis, 1, integer_at(shape, axis));
  allocate(out);
  if (count(out) > count(from) && !(pad && count(pad)))
    STOP("RESHAPE has too few elements, and no PAD");
  if (!pad && !order)
    gather_into(out->base, from, count(out));
  for (int64_t i = 0; (pad || order) && i < count(out); i++) {
    int64_t offset = 0, rest = i;
    for (int k = 0; k < out->rank; k++) {
      int axis = order ? (int)integer_at(order, k) - 1 : k;
      offset += rest % extent(out, axis) * stride(out, axis);
      rest /= extent(out, axis);
    }
    bool padded = pad && i >= count(from);
    __builtin_memcpy(out->base + offset,
                     padded ? element(pad, (i - count(from)) % count(pad)) : element(from, i),
                     out->size);
  }
  clone(out);
}

INLINE void rotate(Array *out, const Array *from, int axis, int64_t line, int64_t shift) {
  int64_t length = extent(from, axis);
  for (int64_t i = 0; i < length; i++)
    put(out, index_on_line(from, axis, line, i), from,
        index_on_line(from, axis, line, ((i + shift) % length + length) % length));
}

void MODEL(_FortranACshiftVector)(Array *out, const Array *from, int64_t shift, WHERE) {
  allocate_like(out, from, from);
  rotate(out, from, 0, 0, shift);
  clone(out);
}

void MODEL(_FortranACshift)(Array *out, const Array *from, const Array *shift, int dim, WHERE) {
  allocate_like(out, from, from);
  for (int64_t k = 0; k < count_lines(from, dim - 1); k++)
    rotate(out, from, dim - 1, k, integer_at(shift, k));
  clone(out);
}

INLINE void shift_line(Array *out, const Array *from, int axis, int64_t line, int64_t shift,
                       const Array *boundary) {
  for (int64_t i = 0; i < extent(from, axis); i++) {
    int64_t index = index_on_line(from, axis, line, i);
    if (i + shift >= 0 && i + shift < extent(from, axis))
      put(out, index, from, index_on_line(from, axis, line, i + shift));
    else if (boundary)
      put(out, index, boundary, line);
    else if (is_text(from))
      fill_with_blanks(out->base + (size_t)index * out->size, out->size, from->type);
    else
      __builtin_memset(out->base + (size_t)index * out->size, 0, out->size);
  }
}

void MODEL(_FortranAEoshiftVector)(Array *out, const Array *from, int64_t shift,
                                   const Array *boundary, WHERE) {
  allocate_like(out, from, from);
  shift_line(out, from, 0, 0, shift, boundary);
  clone(out);
}

void MODEL(_FortranAEoshift)(Array *out, const Array *from, const Array *shift,
                             const Array *boundary, int dim, WHERE) {
  allocate_like(out, from, from);
  for (int64_t k = 0; k < count_lines(from, dim - 1); k++)
    shift_line(out, from, dim - 1, k, integer_at(shift, k), boundary);
  clone(out);
}

void MODEL(_FortranATranspose)(Array *out, const Array *from, WHERE) {
  describe(out, from, 2);
  set_axis(out, 0, 1, extent(from, 1));
  set_axis(out, 1, 1, extent(from, 0));
  allocate(out);
  for (int64_t j = 0; j < extent(out, 1); j++)
    for (int64_t i = 0; i < extent(out, 0); i++)
      __builtin_memcpy(out->base + i * stride(out, 0) + j * stride(out, 1),
                       from->base + j * stride(from, 0) + i * stride(from, 1), from->size);
  clone(out);
}

void MODEL(_FortranASpread)(Array *out, const Array *from, int dim, int64_t copies, WHERE) {
  describe(out, from, from->rank + 1);
  for (int axis = 0; axis < out->rank; axis++)
    set_axis(out, axis, 1,
             axis == dim - 1 ? copies
             : axis < dim    ? extent(from, axis)
                             : extent(from, axis - 1));
  allocate(out);
  for (int64_t i = 0; i < count(from); i++)
    for (int64_t copy = 0; copy < copies; copy++)
      put(out, index_on_line(out, dim - 1, i, copy), from, i);
  clone(out);
}

void MODEL(_FortranAPack)(Array *out, const Array *from, const Array *mask, const Array *vector,
                          WHERE) {
  int64_t length = 0;
  for (int64_t i = 0; i < count(from); i++)
    length += selects(mask, i);
  if (vector && count(vector) < length)
    STOP("the VECTOR of PACK is too short");
  allocate_vector(out, from, vector ? count(vector) : length);
  for (int64_t i = 0, next = 0; i < count(from); i++)
    if (selects(mask, i))
      put(out, next++, from, i);
  for (int64_t i = length; vector && i < count(vector); i++)
    put(out, i, vector, i);
  clone(out);
}

void MODEL(_FortranAUnpack)(Array *out, const Array *vector, const Array *mask, const Array *field,
                            WHERE) {
  allocate_like(out, vector, mask);
  for (int64_t i = 0, next = 0; i < count(mask); i++)
    if (!selects(mask, i))
      put(out, i, field, i);
    else if (next < count(vector))
      put(out, i, vector, next++);
    else
      STOP("the VECTOR of UNPACK is too short");
  clone(out);
}

INLINE void transfer(Array *out, const Array *from) {
  char *packed = gather(from, count(from));
  __builtin_memcpy(out->base, packed,
                   bytes_of(out) < bytes_of(from) ? bytes_of(out) : bytes_of(from));
  free(packed);
}

void MODEL(_FortranATransferSize)(Array *out, const Array *from, const Array *mold, WHERE,
                                  int64_t length) {
  allocate_vector(out, mold, length);
  transfer(out, from);
}

void MODEL(_FortranATransfer)(Array *out, const Array *from, const Array *mold, WHERE) {
  describe(out, mold, mold->rank > 0);
  if (mold->rank)
    set_axis(out, 0, 1, mold->size ? (int64_t)((bytes_of(from) + mold->size - 1) / mold->size) : 0);
  allocate(out);
  transfer(out, from);
}
