/* PTX has as many registers as it likes. Only ptxas knows how many a kernel would take on a GPU. */
#include "state.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* A thread's registers come in eights, and a warp takes them from one of four banks. */
enum { MOST_REGISTERS = 256, REGISTER_UNIT = 8, BANKS = 4 };

static void assemble(const Module *module, const Function *kernel, FILE *source, FILE *log) {
  Arena arena = {0};
  char *words[] = {"ptxas",
                   "-v",
                   format(&arena, "-arch=sm_%d", COMPUTE_CAPABILITY),
                   format(&arena, "--entry=%s", kernel->name),
                   format(&arena, "--maxrregcount=%u",
                          module->register_limit ? module->register_limit : MOST_REGISTERS - 1),
                   "--output-file=/dev/null",
                   "/dev/stdin",
                   NULL};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fileno(source), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, fileno(log), STDERR_FILENO);
  pid_t child;
  if (!posix_spawnp(&child, words[0], &actions, NULL, words, environ))
    waitpid(child, NULL, 0);
  posix_spawn_file_actions_destroy(&actions);
  arena_free(&arena);
}

/* One, where ptxas is not on the PATH. */
static unsigned count_registers(const Module *module, const Function *kernel) {
  FILE *source = tmpfile(), *log = tmpfile();
  char text[1 << 14] = "";
  if (source && log && fputs(module->text, source) >= 0 && !fflush(source)) {
    assemble(module, kernel, source, log);
    if (pread(fileno(log), text, sizeof text - 1, 0) < 0)
      *text = 0;
  }
  if (source)
    fclose(source);
  if (log)
    fclose(log);
  const char *used = strstr(text, "Used ");
  return used ? (unsigned)strtoul(used + strlen("Used "), NULL, 10) : 1;
}

static unsigned round_up(unsigned count, unsigned unit) { return (count + unit - 1) / unit * unit; }

bool has_registers(const Module *module, Function *kernel, unsigned threads) {
  threads = round_up(threads, BANKS * WARP_SIZE);
  if (threads * MOST_REGISTERS <= BLOCK_REGISTERS)
    return true;
  if (!kernel->real_registers)
    kernel->real_registers = count_registers(module, kernel);
  return threads * round_up(kernel->real_registers, REGISTER_UNIT) <= BLOCK_REGISTERS;
}
