/* How much memory a request's tape and snapshots may take. */
#include "adlir/checkpoint.h"
#include "request.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static _Atomic size_t called_budget;
static size_t environment_budget;

size_t ad_set_tape_budget(size_t bytes) {
  size_t old = called_budget;
  called_budget = bytes;
  return old;
}

static void read_environment(void) {
  static const char units[] = "KMG";
  const char *text = getenv("ADLIR_TAPE_BUDGET");
  if (!text || !*text)
    return;
  char *end;
  size_t number = strtoull(text, &end, 10);
  const char *unit = *end ? strchr(units, *end) : NULL;
  int shift = unit ? 10 * (int)(unit - units + 1) : 0;
  if (*text < '0' || *text > '9' || end[unit != NULL] || !number || number >= SIZE_MAX >> shift)
    environment_budget = SIZE_MAX;
  else
    environment_budget = number << shift;
}

size_t __adlir_given_budget(size_t flag) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, read_environment);
  if (environment_budget == SIZE_MAX)
    __adlir_failf("error: ADLIR_TAPE_BUDGET is '%s', which is not a size such as 100M",
                  getenv("ADLIR_TAPE_BUDGET"));
  return called_budget ? called_budget : environment_budget ? environment_budget : flag;
}

static size_t least(size_t a, size_t b) { return a < b ? a : b; }
static size_t left_of(size_t limit, size_t used) { return limit > used ? limit - used : 0; }

/* SIZE_MAX for "max", and where there is no such file. */
static size_t read_limit(const char *path) {
  char text[32] = "", *end;
  FILE *file = fopen(path, "re");
  if (file && !fgets(text, sizeof text, file))
    *text = 0;
  if (file)
    fclose(file);
  size_t limit = strtoull(text, &end, 10);
  return end > text ? limit : SIZE_MAX;
}

/* A limit on any of the groups above holds too. */
static size_t limit_along(const char *mount, char *group, const char *name) {
  size_t limit = SIZE_MAX;
  for (char path[PATH_MAX + 64], *end = group + strlen(group); end; end = strrchr(group, '/')) {
    *end = 0;
    snprintf(path, sizeof path, "%s%s/%s", mount, group, name);
    limit = least(limit, read_limit(path));
  }
  return limit;
}

/* Each line is "number:controllers:path". Version 2 names no controllers. */
static size_t cgroup_limit(void) {
  size_t limit = SIZE_MAX;
  FILE *file = fopen("/proc/self/cgroup", "re");
  for (char line[PATH_MAX]; file && fgets(line, sizeof line, file);) {
    line[strcspn(line, "\n")] = 0;
    char *group = strstr(line, ":memory:");
    if (group)
      limit = least(limit, limit_along("/sys/fs/cgroup/memory", group + strlen(":memory:"),
                                       "memory.limit_in_bytes"));
    else if (strncmp(line, "0::", 3) == 0)
      limit = least(limit, limit_along("/sys/fs/cgroup", line + 3, "memory.max"));
  }
  if (file)
    fclose(file);
  return limit;
}

static size_t resource_limit(int resource) {
  struct rlimit limit;
  return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : SIZE_MAX;
}

size_t __adlir_default_budget(size_t own) {
  enum { MAPPED, RESIDENT, DATA = 5, FIELDS, LEAST_BUDGET = 1 << 20 };
  size_t used[FIELDS] = {0}, page = (size_t)sysconf(_SC_PAGESIZE);
  char text[256] = "", *next = text;
  FILE *file = fopen("/proc/self/statm", "re");
  if (file && fgets(text, sizeof text, file))
    for (int i = 0; i < FIELDS; i++)
      used[i] = left_of(strtoull(next, &next, 10) * page, own);
  if (file)
    fclose(file);
  size_t memory = least((size_t)sysconf(_SC_PHYS_PAGES) * page, cgroup_limit());
  size_t left = least(left_of(memory, used[RESIDENT]),
                      least(left_of(resource_limit(RLIMIT_AS), used[MAPPED]),
                            left_of(resource_limit(RLIMIT_DATA), used[DATA])));
  return left / 2 + LEAST_BUDGET;
}
