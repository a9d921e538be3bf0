/* Other ranks read and write a window without this one's knowledge, so no derivative can pass
 * through it. A request that uses any window therefore begins by looking at all of them. */
#include "objects.h"

static void *attribute(Window window, int key) {
  void *value = NULL;
  MPI_Win_get_attr(window, key, &value, &(int){0});
  return value;
}

/* This rank may store to any rank's part. */
static bool shares_derivative(Window window) {
  Group group = NULL;
  int ranks = 0;
  MPI_Win_get_group(window, &group);
  MPI_Group_size(group, &ranks);
  MPI_Group_free(&group);
  for (int rank = 0; rank < ranks; rank++) {
    ptrdiff_t bytes = 0;
    char *begin = NULL;
    MPI_Win_shared_query(window, rank, &bytes, &(int){0}, &begin);
    if (bytes && __adlir_may_vary((Extent){begin, (size_t)bytes}, true))
      return true;
  }
  return false;
}

/* MPI does not tell what is attached to a dynamic one. */
static bool shows_derivative(Window window) {
  int flavour = *(int *)attribute(window, WINDOW_FLAVOUR);
  Extent extent = {attribute(window, WINDOW_BASE), *(size_t *)attribute(window, WINDOW_SIZE)};
  if (flavour == SHARED_WINDOW)
    return shares_derivative(window);
  if (flavour == DYNAMIC_WINDOW)
    extent = (Extent){NULL, SIZE_MAX};
  return extent.bytes && __adlir_may_vary(extent, flavour != CREATED_WINDOW);
}

/* Open MPI gives each new window the lowest free Fortran handle, after that of MPI_WIN_NULL. */
void __adlir_check_windows(const char *position) {
  enum { LONGEST_GAP = 1 << 12 };
  __adlir_messages()->window_place = position;
  for (int handle = 1, last = 0; handle - last < LONGEST_GAP; handle++) {
    Window window = MPI_Win_f2c(handle);
    last = window ? handle : last;
    if (window && shows_derivative(window))
      __adlir_message_fail(&(Attachment){.position = position},
                           "a window may hold a derivative, which cannot pass through it; send "
                           "messages, or wrap the calls on windows in ad_no_diff() if they move "
                           "none [ad-unsupported]");
  }
}
