/* The rows of dialects/Rules.td and dialects/Effects.td, and how to find an op's row. */
#pragma once

#include "ir/build.h"

typedef enum {
  TERM_OPERAND,
  TERM_RESULT,
  TERM_NUMBER,
  TERM_RULE,
  TERM_IF_LESS,
  TERM_IF_EQUAL,
  TERM_IF_WHOLE,
  TERM_TO_FLOAT
} TermKind;

/* A partial is an array of terms in prefix order. */
typedef struct {
  TermKind kind;
  int index; /* Of the operand or the rule. */
  double number;
} Term;

typedef struct {
  const char *op, *source, *libm, *intrinsic; /* Empty where there is none. */
  bool cheap, device_only, steep, jumps;
  int arity;
  const Term *partials[3];          /* Null when the primitive cannot be differentiated. */
  const Term *common, *body, *kink; /* Null where there is none. */
} Rule;

const Rule *rule_at(int index);
/* Whether the partial by this operand is the number 0. */
bool is_flat(const Rule *rule, int at);
/* Whether it is a call of libm, and not a few instructions. The rule may be null. */
bool calls_libm(const Rule *rule);
/* The primitive by which a model gives a value a slope. It computes nothing. */
bool is_sloped_rule(const Rule *rule);
/* The rule for a raised op, or null. */
const Rule *rule_of(Ir *ir, Op op);
/* The same for an op that may work on vectors, as those of loops in lanes do. */
const Rule *lanewise_rule(Ir *ir, Op op);
/* The rule for any spelling: an op, an intrinsic, or a function of libm or libdevice. */
const Rule *rule_spelled(Ir *ir, const char *spelling);
/* Whether a function of this name is one of libm's that has a rule. */
bool is_libm_rule(const char *name);
/* `fastmath` is the list between the brackets of a fastmath attribute, or null. */
Value build_primitive(const Builder *b, const Rule *rule, Values inputs, const char *fastmath);
const char *fastmath_of(const Ir *ir, Op op);
/* Over the operands and the result of `primitive`. Each op gets `mark`, unless that is null. */
Value build_expression(const Builder *b, const Term *terms, Op primitive, const char *mark);
/* Whether nothing is decided by the last bits of its result. */
bool may_be_approximate(Op op);
/* Replaces each primitive that has a body by that. */
void expand_parts(Ir *ir);

typedef enum {
  EffectAllocate,
  EffectAllocateZeroed,
  EffectFree,
  EffectMeasure,
  EffectCopy,
  EffectFill,
  EffectInspect,
  EffectQuery,
  EffectTeamwork,
  EffectLock,
  EffectUnwind,
  EffectNative,
  EffectAccess,
  EffectRule,
  EffectMessage,
  EffectReply
} EffectKind;

typedef enum { ReplayAgain, ReplayOnce, ReplayStream, ReplayNever } Replay;

typedef struct {
  const char *name;
  EffectKind kind;
  const char *operands;
  bool overrides; /* A body in the program. */
  Replay replay;
  int written;
} Effect;

/* The row for an intrinsic op or a call of a function without a body, or null. */
const Effect *effect_of(Ir *ir, Op op);
/* A function with this after another's name calls that, and catches what it throws. */
#define CATCHER_SUFFIX ".catcher"
const Effect *effect_named(const char *name);
/* For EffectInspect. */
bool writes_operand(const Effect *effect, int at);
bool may_return_operand(const Effect *effect, int at);
bool finds_existing(const Effect *effect);
char operand_effect(const Effect *effect, int at);

/* Whether the C or C++ library, or the compiler, has a function of this name. */
bool is_system_function(const char *name);
