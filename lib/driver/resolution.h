/* Makes the IR mean by each name what the linker would: the merge and the derivatives then need to
 * know nothing of weak symbols, archives, --wrap or --defsym. */
#pragma once

#include "driver/cc.h"
#include "driver/selection.h"

/* An object or an archive member that has IR. */
typedef struct {
  const char *name; /* As the linker prints it. */
  Modules modules;
  bool has_lost; /* Another file's definition beats one of its own. */
} Contender;
typedef VEC(Contender *) Contenders;

typedef struct {
  Strings wrapped;      /* Whose references the IR has redirected. */
  Strings wrapped_math; /* Those of them that are left to libm. */
  Strings settled;     /* Defined by an object, and perhaps also by an archive that stays unused. */
  Strings wanted;      /* By code that has no IR, or by the loader. */
  Strings overridable; /* By the loader, though derivatives have taken them as they are. */
  Strings warnings;    /* For each of those. */
} Resolution;

/* The job, made to resolve its symbols and stop. */
Strings trial_job(const Driver *d, Strings job);
/* Turns each definition that loses into a declaration, and redirects references. */
bool resolve_symbols(Driver *d, Strings job, Contenders contenders, Resolution *resolution);
/* For a shared library, given what its requests reach. */
void find_overridable(Arena *arena, LlvmValues reached, Resolution *resolution);
/* These keep the real link from resolving the result anew: before it is compiled, and after. */
void protect_symbols(Arena *arena, LLVMModuleRef program, Resolution *resolution);
bool protect_math_calls(Arena *arena, const char *object, Resolution resolution);
