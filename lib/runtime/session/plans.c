/* Finds the arrays that a plan of FFTW's holds, as objects.c does the buffers that MPI holds. It
 * needs neither library. */
#include "objects.h"

#include <search.h>

/* Generated code calls these. */
void __adlir_plan_holds_attach(const AdOperands *o);
void *__adlir_plan_array(const void *plan, int side, char *address, size_t bytes, int is_inner);
void *__adlir_plan_shadow(const char *position, int side, char *address, size_t bytes,
                          int has_mirror, size_t lane);

/* An array that the request itself has planned with. */
typedef struct {
  char *address;
  size_t next_lane;
  char *shadows[];
} Planned;

/* Any thread of a team may execute a plan. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int compare_addresses(const void *a, const void *b) {
  uintptr_t first = (uintptr_t)*(char *const *)a, second = (uintptr_t)*(char *const *)b;
  return (first > second) - (first < second);
}

static Planned *find_planned(AdMessages *m, char *address) {
  Planned **found = (Planned **)tfind((void *)&address, &m->planned, compare_addresses);
  return found ? *found : NULL;
}

/* Called once for each lane, or only once for an array that has no shadow. */
void __adlir_plan_holds_attach(const AdOperands *o) {
  AdMessages *m = __adlir_messages();
  const AdMatrix *array = &o->matrices[0];
  pthread_mutex_lock(&lock);
  Planned *known = find_planned(m, array->values);
  if (!known) {
    known = allocate(1, sizeof *known + m->lanes * sizeof(char *));
    known->address = array->values;
    checked(tsearch(known, &m->planned, compare_addresses));
  }
  for (size_t i = 0; i < (array->shadow ? 1 : m->lanes); i++)
    known->shadows[known->next_lane++ % m->lanes] = array->shadow ? array->shadow : array->values;
  pthread_mutex_unlock(&lock);
}

static Location locate(AdMessages *m, char *address, size_t bytes, int side, size_t lane,
                       char **shadow) {
  pthread_mutex_lock(&lock);
  const Planned *known = find_planned(m, address);
  Location found =
      known ? (Location){address, .is_argument = true} : __adlir_locate_held(address, bytes, side);
  *shadow = known ? known->shadows[lane] : found.shadows ? found.shadows[lane] : NULL;
  pthread_mutex_unlock(&lock);
  free((void *)found.shadows);
  return found;
}

/* An inner request looks only in its mirror, which has what globals and constant arguments reach.
 */
void *__adlir_plan_array(const void *plan, int side, char *address, size_t bytes, int is_inner) {
  (void)plan;
  AdMessages *m = __adlir_messages();
  if (!m)
    return address;
  char *shadow;
  Location found = locate(m, address, bytes, side, 0, &shadow);
  AdCall told = __adlir_told_arrays();
  if (is_inner &&
      (found.is_argument || covers((Extent){(char *)told.x, told.n * sizeof(double)}, address, 1)))
    __adlir_fail("error: a higher order cannot find the arrays of this plan of FFTW's; name them, "
                 "with fftw_execute_dft() or its kin [ad-unsupported]");
  return found.buffer;
}

void *__adlir_plan_shadow(const char *position, int side, char *address, size_t bytes,
                          int has_mirror, size_t lane) {
  char *shadow;
  Location found = locate(__adlir_messages(), address, bytes, side, lane, &shadow);
  if (found.unsure)
    __adlir_failf("%s: error: cannot tell which argument holds an array of this plan; name the "
                  "arrays, with fftw_execute_dft() or its kin [ad-unsupported]",
                  position);
  if (shadow)
    return shadow;
  return has_mirror && !found.is_argument ? __adlir_mirror_in(address, 0, lane) : found.buffer;
}
