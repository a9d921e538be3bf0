/* What the caller of a request tells of its arguments. This needs no MPI. */
#include "calls.h"
#include "objects.h"

enum { MOST_EXTENTS = 64 }; /* Others count as unknown. */

static _Thread_local Extent extents[MOST_EXTENTS];
static _Thread_local size_t extent_count;
static _Thread_local AdCall arrays;

void __adlir_MPI_forget_extents(void) { extent_count = 0; }

void __adlir_MPI_extent(char *begin, size_t bytes) {
  if (extent_count < MOST_EXTENTS)
    extents[extent_count++] = (Extent){begin, bytes};
}

void __adlir_MPI_arrays(const void *call) { arrays = *(const AdCall *)call; }

Extent __adlir_told_extent(const char *address) {
  for (size_t i = 0; i < extent_count; i++)
    if (covers(extents[i], address, 1))
      return extents[i];
  return (Extent){0};
}

AdCall __adlir_told_arrays(void) { return arrays; }

/* Outside a derivative, as where ad_check() takes differences, a copy has no shadow to tell of. */
void __adlir_kept(const void *copy, ptrdiff_t size, ptrdiff_t rows, ptrdiff_t columns,
                  ptrdiff_t down, ptrdiff_t across, const void *original) {
  (void)copy, (void)size, (void)rows, (void)columns, (void)down, (void)across, (void)original;
}
