/* Other ranks read and write a window without this one's knowledge, so no derivative can pass
 * through it. A request that uses any window therefore begins by looking at all of them. */
#include "objects.h"

typedef intptr_t Window, Group;
int MPI_Win_get_attr(Window, int, void *, int *), MPI_Win_get_group(Window, Group *);
int MPI_Win_shared_query(Window, int, ptrdiff_t *, int *, void *);
int MPI_Group_size(Group, int *), MPI_Group_free(Group *);
__attribute__((weak)) Window MPI_Win_f2c(int);

enum { CREATED_WINDOW = 1, DYNAMIC_WINDOW = 3, SHARED_WINDOW = 4 };
#define WINDOW_BASE (is_open_mpi() ? 7 : 0x66000001)
#define WINDOW_SIZE (is_open_mpi() ? 8 : 0x66000003)
#define WINDOW_FLAVOUR (is_open_mpi() ? 10 : 0x66000007)

static void *attribute(Window window, int key) {
  void *value = NULL;
  MPI_Win_get_attr(window, key, &value, &(int){0});
  return value;
}

/* This rank may store to any rank's part. */
static bool shares_derivative(Window window) {
  Group group = 0;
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

static void check_window(Window window, const char *position) {
  if (shows_derivative(window))
    __adlir_message_fail(&(Attachment){.position = position},
                         "a window may hold a derivative, which cannot pass through it; send "
                         "messages, or wrap the calls on windows in ad_no_diff() if they move "
                         "none [ad-unsupported]");
}

/* Open MPI gives each new window the lowest free Fortran handle, after that of MPI_WIN_NULL. */
static void check_numbered(const char *position) {
  enum { LONGEST_GAP = 1 << 12 };
  for (int handle = 1, last = 0; handle - last < LONGEST_GAP; handle++) {
    Window window = MPI_Win_f2c(handle);
    last = window ? handle : last;
    if (window)
      check_window(window, position);
  }
}

/* MPICH cannot list its windows, so the functions that make and free them have stand-ins. */
static struct {
  pthread_mutex_t lock;
  int *handles;
  size_t count, capacity;
  bool is_told;
} made = {PTHREAD_MUTEX_INITIALIZER};

static int note_window(int error, const int *window) {
  if (error || is_open_mpi())
    return error;
  pthread_mutex_lock(&made.lock);
  made.handles = reserve(made.handles, &made.capacity, made.count + 1, sizeof *made.handles);
  made.handles[made.count++] = *window;
  made.is_told = true;
  pthread_mutex_unlock(&made.lock);
  return 0;
}

#define MAKER(name, parameters, arguments)                                                         \
  int P##name parameters;                                                                          \
  REPLACES int name parameters;                                                                    \
  int name parameters { return note_window(P##name arguments, window); }
#define ALLOCATOR(name)                                                                            \
  MAKER(name, (ptrdiff_t bytes, int unit, intptr_t info, intptr_t comm, void *base, int *window),  \
        (bytes, unit, info, comm, base, window))
MAKER(MPI_Win_create,
      (void *base, ptrdiff_t bytes, int unit, intptr_t info, intptr_t comm, int *window),
      (base, bytes, unit, info, comm, window))
MAKER(MPI_Win_create_dynamic, (intptr_t info, intptr_t comm, int *window), (info, comm, window))
ALLOCATOR(MPI_Win_allocate)
ALLOCATOR(MPI_Win_allocate_shared)

int PMPI_Win_free(int *window);
REPLACES int MPI_Win_free(int *window);
int MPI_Win_free(int *window) {
  pthread_mutex_lock(&made.lock);
  for (size_t i = made.count; i--;)
    if (made.handles[i] == *window)
      made.handles[i] = made.handles[--made.count];
  pthread_mutex_unlock(&made.lock);
  return PMPI_Win_free(window);
}

void __adlir_check_windows(const char *position) {
  __adlir_messages()->window_place = position;
  __adlir_messages()->check_windows = __adlir_check_windows;
  if (is_open_mpi())
    check_numbered(position);
  else if (!made.is_told)
    __adlir_message_fail(&(Attachment){.position = position},
                         "no window has been made where Adlir could see it; wrap the calls on "
                         "windows in ad_no_diff() if they move no derivative [ad-unsupported]");
  for (size_t i = 0; i < made.count; i++)
    check_window(made.handles[i], position);
}
