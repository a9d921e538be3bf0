#include "support/source.h"

#include "support/limits.h"
#include "support/system.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static bool has_magic(Source source, const char *magic) {
  return source.size >= strlen(magic) && memcmp(source.data, magic, strlen(magic)) == 0;
}

bool is_bitcode(Source source) {
  return has_magic(source, "BC\xC0\xDE") || has_magic(source, "\xDE\xC0\x17\x0B");
}

bool is_mlir_bytecode(Source source) { return has_magic(source, "ML\xEFR"); }

/* Where the string or comment that starts at `at` ends; else `at`. Both end with their line. */
static const char *skip_inert(const char *at, const char *end) {
  bool string = *at == '"';
  if (!string && *at != ';' && !(*at == '/' && at + 1 < end && at[1] == '/'))
    return at;
  for (at++; at < end && *at != '\n' && !(string && *at == '"'); at++)
    at += string && *at == '\\' && at + 1 < end;
  return at;
}

/* Neither MLIR's "->" nor its "<=" is a bracket. */
static bool check_brackets(Source source) {
  int depth = 0, line = 1;
  const char *end = source.data + source.size;
  for (const char *at = source.data; at < end && (at = skip_inert(at, end)) < end; at++) {
    line += *at == '\n';
    if (*at == '(' || *at == '[' || *at == '{' || (*at == '<' && at + 1 < end && at[1] != '='))
      depth++;
    else if (depth && (*at == ')' || *at == ']' || *at == '}' || (*at == '>' && at[-1] != '-')))
      depth--;
    if (depth > MAX_BRACKET_DEPTH)
      return complain("cannot read '%s': brackets nest more than %d deep in line %d", source.name,
                      MAX_BRACKET_DEPTH, line);
  }
  return true;
}

bool screen_source(Source *source) {
  if (has_magic(*source, "\xEF\xBB\xBF")) {
    source->data += 3;
    source->size -= 3;
  }
  if (!source->size)
    return complain("cannot read '%s': it is empty", source->name);
  if (is_bitcode(*source) || is_mlir_bytecode(*source))
    return true;
  if (has_magic(*source, "\xFF\xFE") || has_magic(*source, "\xFE\xFF"))
    return complain("cannot read '%s': it is UTF-16; save it as UTF-8", source->name);
  if (memchr(source->data, 0, source->size))
    return complain("cannot read '%s': it is neither text nor binary IR", source->name);
  enlarge_stack();
  return check_brackets(*source);
}

bool read_source(Arena *arena, const char *path, Source *source) {
  *source = (Source){same_text(path, "-") ? "<stdin>" : path};
  source->data = read_input(arena, path, &source->size);
  return source->data && screen_source(source);
}

static void lower_limit(int resource, rlim_t value) {
  struct rlimit limit;
  if (getrlimit(resource, &limit) == 0 && value < limit.rlim_cur)
    setrlimit(resource, &(struct rlimit){value, value});
}

/* Sound input takes under 50 bytes of memory for each of its own, and a second for 5 MB. */
static void limit_reader(size_t size) {
  Arena arena = {0};
  size_t length;
  const char *pages = read_file(&arena, "/proc/self/statm", &length);
  if (pages)
    lower_limit(RLIMIT_AS,
                strtoull(pages, NULL, 10) * (rlim_t)getpagesize() + (512 << 20) + 200 * size);
  lower_limit(RLIMIT_CPU, 10 + size / (256 << 10));
  lower_limit(RLIMIT_CORE, 0);
  arena_free(&arena);
  static const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGXCPU};
  for (int i = 0; i < COUNT_OF(crashes); i++)
    signal(crashes[i], SIG_DFL);
}

enum { ACCEPTED = 0, REFUSED = 100 };

static int run_reader(Source source, bool (*read)(Source, void *), void *data, FILE *messages) {
  fflush(NULL);
  pid_t child = fork();
  if (child == 0) {
    dup2(fileno(messages), STDERR_FILENO);
    limit_reader(source.size);
    _exit(read(source, data) ? ACCEPTED : REFUSED);
  }
  int status = 0;
  return child > 0 && waitpid(child, &status, 0) == child ? status : -1;
}

/* What MLIR says of damaged bytecode is about the text that it had inside. */
static bool pass_on(FILE *messages, Source source) {
  char *line = NULL;
  size_t capacity = 0;
  bool named = fseek(messages, 0, SEEK_SET) == 0 && getline(&line, &capacity, messages) > 0 &&
               strstr(line, source.name);
  for (bool more = named; more; more = getline(&line, &capacity, messages) > 0)
    fputs(line, stderr);
  free(line);
  return named;
}

bool probe_source(Source source, bool (*read)(Source, void *), void *data) {
  enlarge_stack();
  FILE *messages = tmpfile();
  int status = messages ? run_reader(source, read, data, messages) : -1;
  if (status < 0)
    complain("cannot check '%s': %s", source.name, strerror(errno));
  else if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
    complain("cannot read '%s': it takes too much time or memory, and may be damaged", source.name);
  else if (status != ACCEPTED &&
           !(WIFEXITED(status) && WEXITSTATUS(status) == REFUSED && pass_on(messages, source)))
    complain("cannot read '%s': it is damaged", source.name);
  if (messages)
    fclose(messages);
  return status == ACCEPTED;
}
