/* Files, child processes and messages that belong to no source line. */
#pragma once

#include "support/arena.h"

/* Prints "adlir: error: ..." and returns false. */
bool complain(const char *pattern, ...) __attribute__((format(printf, 1, 2)));
/* Prints an error at a source position, with the line and a caret if the file can be read. */
void print_located(const char *file, unsigned line, unsigned column, const char *severity,
                   const char *text);

/* The contents, followed by a zero byte that `size` leaves out; null with errno set. */
char *read_file(Arena *arena, const char *path, size_t *size);
/* The same, but it complains, also of a file above the limit for inputs. */
char *read_input(Arena *arena, const char *path, size_t *size);
/* Replaces the file whole or not at all, and complains on failure. "-" is standard output. */
bool write_file(const char *path, const void *data, size_t size);
bool file_exists(const char *path);
bool is_empty_file(const char *path);
/* A path under the prefix that this library is installed in. */
const char *installed_path(Arena *arena, const char *relative);

/* Lets the passes, which recurse over nested control flow, go as deep as real programs do. */
void enlarge_stack(void);

/* A new private folder, or null after complaining. */
const char *make_temporary_folder(Arena *arena);
void remove_folder(const char *path);

/* Runs a command and gives its exit status. A non-null path takes the place of that stream. */
int run_command(Arena *arena, Strings command, const char *output_path, const char *error_path);
/* The same in two steps. The first gives the process, or 0 after complaining. */
int start_command(Arena *arena, Strings command, const char *input_path);
enum { ANY_COMMAND = -1 };
int finish_command(int child, const char *program);
/* Those that this process may run on. */
int count_cores(void);
