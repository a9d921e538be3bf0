#include "support/system.h"

#include "support/limits.h"
#include "support/packages.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

bool complain(const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  fputs("adlir: error: ", stderr);
  vfprintf(stderr, pattern, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  return false;
}

static void print_source_line(const char *text, unsigned line, unsigned column) {
  if (text && starts_with(text, "\xEF\xBB\xBF") && line == 1 && column > 3) {
    text += 3; /* clang counts a byte-order mark in its columns. */
    column -= 3;
  }
  for (; text && line > 1; line--)
    text = strchr(text, '\n') ? strchr(text, '\n') + 1 : NULL;
  if (!text)
    return;
  size_t length = strcspn(text, "\r\n");
  fprintf(stderr, "%.*s\n", (int)length, text);
  for (size_t i = 0; i + 1 < column && i < length; i++)
    if ((text[i] & 0xC0) != 0x80) /* One space for each UTF-8 character. */
      fputc(text[i] == '\t' ? '\t' : ' ', stderr);
  fputs("^\n", stderr);
}

void print_located(const char *file, unsigned line, unsigned column, const char *severity,
                   const char *text) {
  fputs(file, stderr);
  if (line)
    fprintf(stderr, ":%u:%u", line, column);
  fprintf(stderr, ": %s: %s\n", severity, text);
  Arena arena = {0};
  size_t size;
  if (line && !same_text(file, "-"))
    print_source_line(read_file(&arena, file, &size), line, column);
  arena_free(&arena);
}

static char *read_stream(Arena *arena, int file, size_t *size, size_t limit) {
  struct stat status;
  size_t known = fstat(file, &status) ? 0 : (size_t)status.st_size, capacity = known + 4096;
  char *data = known <= limit ? arena_alloc(arena, capacity) : NULL;
  ssize_t got = 0;
  for (*size = 0; data && (got = read(file, data + *size, capacity - *size)) > 0;)
    if ((*size += (size_t)got) == capacity)
      data = *size < limit ? memcpy(arena_alloc(arena, capacity *= 2), data, *size) : NULL;
  if (!data)
    errno = EFBIG;
  return got < 0 ? NULL : data;
}

static char *read_at_most(Arena *arena, const char *path, size_t *size, size_t limit) {
  int file = same_text(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return NULL;
  char *data = read_stream(arena, file, size, limit);
  int error = errno;
  close(file);
  errno = error;
  return data;
}

char *read_file(Arena *arena, const char *path, size_t *size) {
  return read_at_most(arena, path, size, SIZE_MAX);
}

char *read_input(Arena *arena, const char *path, size_t *size) {
  char *data = read_at_most(arena, path, size, MAX_INPUT_BYTES);
  if (!data && errno == EFBIG)
    complain("cannot read '%s': it is larger than the limit of %d MiB", path,
             MAX_INPUT_BYTES >> 20);
  else if (!data)
    complain("cannot read '%s': %s", path, strerror(errno));
  return data;
}

static bool write_stream(FILE *stream, const void *data, size_t size) {
  if (!stream)
    return false;
  bool written = fwrite(data, 1, size, stream) == size;
  return (stream == stdout ? fflush(stream) : fclose(stream)) == 0 && written;
}

static bool replace_file(const char *path, const void *data, size_t size) {
  Arena arena = {0};
  const char *draft = format(&arena, "%s.%d.tmp", path, (int)getpid());
  bool done = write_stream(fopen(draft, "wb"), data, size) && rename(draft, path) == 0;
  int error = errno;
  if (!done)
    remove(draft);
  arena_free(&arena);
  errno = error;
  return done;
}

bool write_file(const char *path, const void *data, size_t size) {
  struct stat status;
  bool done;
  if (same_text(path, "-"))
    done = write_stream(stdout, data, size);
  else if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
    done = write_stream(fopen(path, "wb"), data, size);
  else
    done = replace_file(path, data, size);
  return done || complain("cannot write '%s': %s", path, strerror(errno));
}

bool file_exists(const char *path) { return access(path, F_OK) == 0; }

bool is_empty_file(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISREG(status.st_mode) && !status.st_size;
}

const char *installed_path(Arena *arena, const char *relative) {
  static const char anchor = 0;
  Dl_info library;
  char *path = dladdr(&anchor, &library) ? realpath(library.dli_fname, NULL) : NULL;
  for (int up = 0; path && up < 2 && strrchr(path, '/'); up++)
    *strrchr(path, '/') = 0;
  const char *joined = format(arena, "%s/%s", path ? path : ".", relative);
  free(path);
  return joined;
}

void enlarge_stack(void) {
  enum { WANTED = 120 << 20 }; /* What Linux leaves free below the stack in any case. */
  struct rlimit limit;
  if (getrlimit(RLIMIT_STACK, &limit) == 0 && limit.rlim_cur < WANTED) {
    limit.rlim_cur = limit.rlim_max < WANTED ? limit.rlim_max : WANTED;
    setrlimit(RLIMIT_STACK, &limit);
  }
}

const char *make_temporary_folder(Arena *arena) {
  const char *parent = getenv("TMPDIR");
  char *path = format(arena, "%s/adlir-XXXXXX", parent && *parent ? parent : "/tmp");
  if (mkdtemp(path))
    return path;
  complain("cannot create '%s': %s", path, strerror(errno));
  return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
  (void)status, (void)type, (void)walk;
  return remove(path);
}

void remove_folder(const char *path) { nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

static int spawn(Arena *arena, Strings command, const char *const streams[3]) {
  command.capacity = 0;
  PUSH(arena, command, NULL);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int i = STDIN_FILENO; i <= STDERR_FILENO; i++)
    if (streams[i])
      posix_spawn_file_actions_addopen(&actions, i, streams[i],
                                       i ? O_WRONLY | O_CREAT | O_TRUNC : O_RDONLY, 0600);
  pid_t child;
  const char *program = command.items[0];
  int error = posix_spawnp(&child, program, &actions, NULL, (char *const *)command.items, environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error && require_program(arena, program))
    complain("cannot run '%s': %s", program, strerror(error));
  return error ? 0 : child;
}

int finish_command(int child, const char *program) {
  int status = 0;
  if (waitpid(child, &status, 0) < 0)
    return !complain("cannot run '%s': %s", program, strerror(errno));
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGPIPE)
    return 1;
  if (WIFSIGNALED(status))
    return !complain("'%s' was stopped by: %s", program, strsignal(WTERMSIG(status)));
  return WEXITSTATUS(status);
}

int run_command(Arena *arena, Strings command, const char *output_path, const char *error_path) {
  int child = spawn(arena, command, (const char *[]){NULL, output_path, error_path});
  return child ? finish_command(child, command.items[0]) : 1;
}

int start_command(Arena *arena, Strings command, const char *input_path) {
  return spawn(arena, command, (const char *[]){input_path, NULL, NULL});
}

int count_cores(void) {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : CPU_COUNT(&allowed);
}
