/* What the files of the transposer share. */
#pragma once

#include "ir/control.h"
#include "ir/teams.h"

typedef struct {
  Value sum, variable;
} Adjoint;

/* A function is split between its sweeps, runs both at once, or runs only the forward one. In an
 * untaped chunk of steps it also says what it touches. */
typedef enum { SPLIT, JOINT, FORWARD_ONLY, UNTAPED, FORM_COUNT } Form;

typedef struct {
  Op function, version;
  Form form;
  bool in_team; /* It is all that the threads of a team run. */
} Version;

typedef struct {
  VEC(Version) all;
  Map untaped;        /* The versions of that form. */
  Map runners;        /* An ad.steps -> the function that runs it without a tape. */
  Map of[FORM_COUNT]; /* Linearized function -> its transposed version. */
} Versions;

typedef struct {
  Ir *ir;
  Versions *versions;
  Form form;
  Values seeds; /* Known from the start, in a joint function. */
  Map taken;    /* Early store -> its adjoint. */
  Map forward;  /* Value -> its copy in the forward sweep. */
  Map restored; /* Value -> its copy in the reverse sweep. */
  Map adjoints; /* Linear value -> Adjoint. */
  Map mirrors;  /* Block -> the Builder at the end of its mirror. */
  Map frames;   /* Split call -> the frame that its forward half gave. */
  Map linear;   /* The ops that have a transpose, or hold one that has. */
  Block block;  /* The one being reversed. */
  Builder entry, variables;
} Transposer;

Values linear_only(const Ir *ir, Values all);
Values others_only(const Ir *ir, Values all);
Values forward_values(const Transposer *t, Values all);
Value recall(Transposer *t, const Builder *b, Value value);
Values recall_all(Transposer *t, const Builder *b, Values values);
Value adjoint_variable(Transposer *t, Value value, const Builder *start);
void add_adjoints(Transposer *t, const Builder *b, Values values, Values terms);
Values adjoints_or_zeros(const Transposer *t, const Builder *b, Values values);

/* The version of what a call runs; its body may not be there yet. */
Op called_version(const Transposer *t, Op call, Form form);
/* For an ad.call, an ad.rule_call or a closure. */
void forward_call(Transposer *t, const Builder *b, Op op);
void reverse_call(Transposer *t, const Builder *b, Op op);
void reverse_only_call(Transposer *t, const Builder *b, Op op);
/* Has what an untaped version calls be untaped too. */
void redirect_untaped_calls(const Transposer *t, Op version);
/* For an ad.steps. */
void forward_steps(Transposer *t, const Builder *b, Op op);
void reverse_steps(Transposer *t, const Builder *b, Op op);
static inline bool has_reverse(Form form) { return form == SPLIT || form == JOINT; }
bool has_events(const Ir *ir, Op function);
