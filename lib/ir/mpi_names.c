#include "ir/mpi_names.h"

#include "support/arena.h"

#include <string.h>
#include <strings.h>

/* Fortran's bindings add an ending, which starts with an underscore. */
static bool is_named(const char *name, const char *stem) {
  name += *name == 'p' || *name == 'P';
  if (strncasecmp(name, "MPI_", strlen("MPI_")) != 0)
    return false;
  name += strlen("MPI_");
  if (strncasecmp(name, stem, strlen(stem)) != 0)
    return false;
  name += strlen(stem);
  return !*name || !strcmp(name, "_") || !strcmp(name, "_f08_");
}

bool is_window_function(const char *name) {
  // clang-format off
  static const char *const stems[] = {
      "Get", "Put", "Accumulate", "Get_accumulate", "Fetch_and_op", "Compare_and_swap",
      "Rget", "Rput", "Raccumulate", "Rget_accumulate",
      "Win_fence", "Win_post", "Win_start", "Win_complete", "Win_wait", "Win_test", "Win_sync",
      "Win_lock", "Win_lock_all", "Win_unlock", "Win_unlock_all",
      "Win_flush", "Win_flush_all", "Win_flush_local", "Win_flush_local_all", "Win_free"};
  // clang-format on
  for (int i = 0; i < COUNT_OF(stems); i++)
    if (is_named(name, stems[i]))
      return true;
  return false;
}

bool is_start_function(const char *name) {
  return is_named(name, "Start") || is_named(name, "Startall");
}
