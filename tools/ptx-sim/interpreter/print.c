/* A device's vprintf. Its arguments lie in one buffer, each aligned to its size. */
#include "machine.h"

#include <string.h>

const char *load_string(Thread *thread, uint64_t address) {
  Bytes text = {0};
  do
    PUSH(&thread->block->arena, text, (char)load_generic(thread, address++, 1));
  while (LAST(text));
  return text.items;
}

static uint64_t take_argument(Thread *thread, uint64_t *cursor, unsigned size) {
  *cursor = (*cursor + size - 1) / size * size + size;
  return load_generic(thread, *cursor - size, size);
}

static const char *convert(Thread *thread, const char *directive, uint64_t *cursor) {
  Arena *arena = &thread->block->arena;
  char letter = directive[strlen(directive) - 1];
  if (strchr("aAeEfFgG", letter))
    return format(arena, directive, real_of_bits(take_argument(thread, cursor, 8), 64));
  if (letter == 's')
    return format(arena, directive, load_string(thread, take_argument(thread, cursor, 8)));
  if (!strchr("cdiouxXp", letter))
    fault(thread, FAULT_OTHER, "unknown conversion '%s' in printf", directive);
  if (letter == 'p' || strpbrk(directive, "lz"))
    return format(arena, directive, take_argument(thread, cursor, 8));
  return format(arena, directive, (unsigned)take_argument(thread, cursor, 4));
}

static size_t piece_length(const char *text) {
  if (*text != '%')
    return strcspn(text, "%");
  size_t length = 1 + strspn(text + 1, "#0123456789-+. hlz");
  return length + (text[length] != 0);
}

/* Gives the number of arguments, not of characters. */
uint64_t print_formatted(Thread *thread, const uint64_t *arguments) {
  Launch *launch = thread->block->launch;
  uint64_t cursor = arguments[1], count = 0;
  for (const char *text = load_string(thread, arguments[0]); *text; text += piece_length(text)) {
    const char *piece = arena_string(&thread->block->arena, text, piece_length(text));
    if (same_text(piece, "%%")) {
      piece++;
    } else if (*piece == '%') {
      piece = convert(thread, piece, &cursor);
      count++;
    }
    append_bytes(launch->arena, &launch->output, piece, strlen(piece));
  }
  return count;
}
