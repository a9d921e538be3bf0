/* Each pass adds a suffix to the symbol of a function that it copies. A user sees those that say
 * what the function is for: f.primal.own.linear.sweeps.reverse is f_reverse. */
#include "debug/describer.h"

#include <ctype.h>
#include <string.h>

static bool says_nothing(const char *suffix) {
  static const char *const silent[] = {"local", "primal", "own", "bound", "call", "driver", "wide"};
  for (int i = 0; i < COUNT_OF(silent); i++)
    if (same_text(suffix, silent[i]))
      return true;
  return !*suffix || isdigit((unsigned char)*suffix);
}

/* The symbol table makes a name unique with a number. */
static const char *without_numbers(Arena *arena, const char *suffix, size_t length) {
  while (length && (isdigit((unsigned char)suffix[length - 1]) || suffix[length - 1] == '_'))
    length--;
  return arena_string(arena, suffix, length);
}

static void drop_last(Strings *roles, const char *role) {
  EACH_REVERSED (one, *roles)
    if (same_text(one, role)) {
      for (int i = one_at + 1; i < roles->count; i++)
        roles->items[i - 1] = roles->items[i];
      roles->count--;
      return;
    }
}

static void add_role(Arena *arena, Strings *roles, const char *suffix) {
  /* A suffix, the role that it takes the place of, and its own. */
  static const char *const rows[][3] = {
      {"linear", "", "tangent"},         {"gradient", "tangent", "gradient"},
      {"joint", "tangent", "gradient"},  {"sweeps", "tangent", "forward"},
      {"forward", "tangent", "forward"}, {"reverse", "forward", "reverse"},
      {"resume", "tangent", "resume"}};
  for (int i = 0; i < COUNT_OF(rows); i++)
    if (same_text(suffix, rows[i][0])) {
      drop_last(roles, rows[i][1]);
      suffix = rows[i][2];
      break;
    }
  if (!says_nothing(suffix))
    PUSH(arena, *roles, suffix);
}

/* "double space::f<int>(double)" gives "f". */
static const char *bare_name(Arena *arena, const char *name) {
  const char *end = name + strcspn(name, "<("), *start = end;
  while (start > name && start[-1] != ':' && start[-1] != ' ')
    start--;
  if (starts_with(start, "operator"))
    return "call";
  return start == end ? "function" : arena_string(arena, start, (size_t)(end - start));
}

const char *readable_name(Arena *arena, const char *symbol, Metadata home) {
  Strings roles = {0};
  for (const char *dot = strchr(symbol, '.'); dot; dot = strchr(dot + 1, '.'))
    add_role(arena, &roles, without_numbers(arena, dot + 1, strcspn(dot + 1, ".")));
  const char *name = home ? bridge_debug_node(home).name : source_name(arena, symbol);
  if (!roles.count && home && *name)
    return name;
  const char *anonymous = strstr(name, "(anonymous namespace)::");
  name = bare_name(arena, anonymous ? strchr(anonymous, ')') + 1 : name);
  EACH (role, roles)
    name = format(arena, "%s_%s", name, role);
  return name;
}
