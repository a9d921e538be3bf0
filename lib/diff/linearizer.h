/* What the files of the linearizer share.
 *
 * Beside each value run its channels: a tangent for every float in it that varies, and a shadow
 * address for every pointer in it that leads to a shadow. A channel that is missing is a zero
 * tangent, or a pointer that stands for its own shadow. An aggregate's channels are scalars, so
 * packing and unpacking values costs no linear op. */
#pragma once

#include "analysis/activity/shortcuts.h"
#include "analysis/activity/stability.h"
#include "ir/forms.h"

typedef VEC(Part) Parts;

typedef struct {
  Ir *ir;
  const Program *p;
  Stability stability;
  Shortcuts shortcuts;
  Map tied;             /* The test of a shortcut -> whether its sides are equal. */
  Map values;           /* Value -> its copy. */
  Map channels;         /* Value -> Channels. */
  Map active;           /* The functions that need a linearized version. */
  Map functions;        /* Function -> that version. */
  Map twins;            /* Global -> its shadow. */
  Map spaces;           /* Node -> its number. */
  Map sharing;          /* In a kernel or a team, what analysis/loops/races.h finds. */
  Map *tests;           /* Shadow -> whether it differs from its pointer. */
  Op function;          /* The one being linearized. */
  Values heap_shadows;  /* Of its large stack variables, to free when it returns. */
  Map owners;           /* Of a kernel's accesses. */
  Map histories;        /* Observed variable -> which derivatives it has. */
  int64_t mirror_level; /* See adlir/runtime.h. */
  struct Bindings *bindings;
} Linearizer;

Value primal(const Linearizer *l, Value value);
Parts needed_parts(const Linearizer *l, Value value);
Type channel_type(const Linearizer *l, Value value, Part part);
/* Null if it is missing. */
Value find_channel(const Linearizer *l, Value value, Part part);
/* Never missing. */
Value channel(const Linearizer *l, const Builder *b, Value value, Part part);
void set_channel(Linearizer *l, Value value, Part part, Value to);
Value shadow_of(const Linearizer *l, Value pointer);
void set_shadow(Linearizer *l, Value pointer, Value shadow);
/* Marks a new shadow, or the address of one, as something that no two lanes may share. */
Value own_in_lane(const Linearizer *l, Value value);
/* Sets the shadow of a pointer that came out of memory or an integer. `found` may be missing,
 * null or the pointer itself when the memory that it points to came from outside. */
void set_found_shadow(Linearizer *l, const Builder *b, Value pointer, Value found);

/* The linearized version of a function; its body may not be there yet. */
Op linearized(Linearizer *l, Op function);
void linearize_functions(Linearizer *l);

/* Drops what only a higher order would need of the slopes that models give. */
void settle_slopes(Ir *ir);

/* Each builds the op's copy and what goes beside it. */
void linearize_primitive(Linearizer *l, const Builder *b, Op op);
void linearize_load(Linearizer *l, const Builder *b, Op op);
void linearize_store(Linearizer *l, const Builder *b, Op op);
void linearize_copy(Linearizer *l, const Builder *b, Op op);
void linearize_global(Linearizer *l, const Builder *b, Op op);
void linearize_alloca(Linearizer *l, const Builder *b, Op op);
void linearize_allocate(Linearizer *l, const Builder *b, Op op);
void linearize_free(Linearizer *l, const Builder *b, Op op);
void linearize_measure(Linearizer *l, const Builder *b, Op op);
void linearize_inspect(Linearizer *l, const Builder *b, Op op);
void linearize_guard(Linearizer *l, const Builder *b, Op op);
void linearize_unwind(Linearizer *l, const Builder *b, Op op);
void linearize_opaque(Linearizer *l, const Builder *b, Op op);
void linearize_launch(Linearizer *l, const Builder *b, Op op);
void linearize_access(Linearizer *l, const Builder *b, Op op);
void linearize_routine(Linearizer *l, const Builder *b, Op op);
void linearize_shuffle(Linearizer *l, const Builder *b, Op op);
void linearize_atomic(Linearizer *l, const Builder *b, Op op);
/* These follow the copy of a comparison, of a primitive and of any op. */
void linearize_comparison(Linearizer *l, const Builder *b, Op op);
void note_kink(const Linearizer *l, const Builder *b, Op op, Op copy);
void apply_pins(Linearizer *l, const Builder *b, Op op);
/* Room on the stack for what a rule or a launch writes, and one of those as a derivative. */
Value build_doubles(const Builder *b, int count);
Value wrap_double(const Builder *b, Value doubles, int at, Type type);
Value allocated_bytes(const Linearizer *l, const Builder *b, Op allocation);
/* `target` is the primal address; `places` are its shadow and, unless it is a fill, the source's.
 */
Op build_shadow_copy(const Linearizer *l, const Builder *b, Value target, Values places,
                     Value bytes, const char *pattern);
/* Has the reverse sweep leave no adjoint in a new object, so that it can run again. */
void forget_adjoints(Linearizer *l, const Builder *b, Value object, Value bytes);
void set_space_of(Linearizer *l, Op op, Value address, bool shadow);
void mark_passing(const Linearizer *l, Op op, Value address);
/* Gives the copy of an op that reads or writes at a primal address its hints. */
void describe_access(Linearizer *l, Op op, Op copy, Value address);
/* The same in a function that is not copied. */
void describe_inactive_access(Linearizer *l, Step step);
bool may_have_shadow(const Linearizer *l, Value address);
/* Null when the pointer is known to have a shadow. */
Value shadow_test(const Linearizer *l, const Builder *b, Value address);
/* Stops the program if the value has a derivative on the path that has been taken. */
void guard_value(const Linearizer *l, const Builder *b, Value value, const char *text);
#define LOST_STORE                                                                                 \
  "derivative is lost in this store to memory that has no shadow [ad-lost-derivative]"
/* These go around the code of a request that may pass messages; the first gives null for another.
 */
Value open_messages(const Linearizer *l, const Builder *b, Values given);
void leave_messages(const Linearizer *l, const Builder *b, Value messages);
/* The first call that uses one of MPI's windows, or null. */
Op find_window_call(const Program *p);
/* Describes the memory that was there before the request, if MPI may reach it unasked. */
void tell_roots(const Linearizer *l, const Builder *b, Values given);
/* Whether a pointer may turn out to have none. */
bool lacks_shadow(const Program *p, Value pointer);
void trace_sets(Ir *ir, Op function);

/* Integer arithmetic on a word that may hold a float or a pointer is checked at run time. */
void guard_bit_manipulation(Linearizer *l, const Builder *b, Op op);
/* What an index of a primal address is for its shadow; the guard serves where that cannot tell. */
Value shadow_offset(const Linearizer *l, const Builder *b, Op gep, int at);
void guard_distance(const Linearizer *l, const Builder *b, Op op);
/* Stops the program unless the shadow of an integer is zero, or a copy of it. */
void require_no_shadow(const Builder *b, Value word, Value shadow);

/* Adds to `active` the functions whose barriers and events the reverse sweep has to mirror. */
void activate_waits(Linearizer *l, Ops calls);
/* Whether all the request's teams run one thread at a time, so that no shadow is contended. */
bool takes_turns(const Program *p);
void mark_nested_teams(const Program *p);
void mark_turns(const Linearizer *l);

/* Also settles `mirror_level`. */
void create_twins(Linearizer *l);
Value build_mirror(const Linearizer *l, const Builder *b, Value address);
/* Clears the shadows of the request's globals. The runtime does so in the mirror that a split
 * request `resumes` with. */
void prepare_globals(Linearizer *l, const Builder *b, bool resumes);
