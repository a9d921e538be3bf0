/* Errors at source lines. */
#pragma once

#include "ir/ir.h"

typedef VEC(BridgeNote) Notes;
#define NOTES(...) LIST(Notes, BridgeNote, __VA_ARGS__)

/* Reports once for each place and text, and marks the pass as failed. */
void report_with_notes(Ir *ir, Location location, const char *text, Notes notes);
void report(Ir *ir, Op op, const char *pattern, ...) __attribute__((format(printf, 3, 4)));
/* Says what an optimisation did or why it could not, if the module asks for that. */
void remark(Ir *ir, Op op, const char *pattern, ...) __attribute__((format(printf, 3, 4)));
void warn(Ir *ir, Op op, const char *pattern, ...) __attribute__((format(printf, 3, 4)));
void ask_for_remarks(Ir *ir);

/* The innermost file position in the user's own code, else in any; null if there is none. */
Location source_position(Location location);
bool has_line(Location location);
/* The text, with the names that the language at that place has for what adlir.h offers. */
const char *advice_at(const Ir *ir, Location location, const char *text);
typedef VEC(Location) Locations;
/* Those in the user's own code: the innermost first, then the calls that it was inlined through. */
Locations user_positions(Arena *arena, Location location);
/* Those as one location without scopes; source_position where there are none. */
Location call_chain(Location location);
/* "file:line:column". */
const char *position_text(const Ir *ir, Location location);
/* Equal pointers for locations on the same line of the same file. */
const char *source_line(const Ir *ir, Location location);
/* Prints this context's diagnostics as clang would. */
void print_diagnostics(MlirContext context);
