/* A proof takes the term with the innermost atom and cancels it against a fact, until a number is
 * left. For a loop index that puts in its bound, as in Blume and Eigenmann's range test. */
#include "analysis/ranges.h"

#include "ir/calls.h"
#include "ir/control.h"

#include <stdlib.h>

enum { PROOF_DEPTH = 7, PROOF_STEPS = 200, FACT_LIMIT = 40 };

typedef struct {
  Arena *arena;
  Polynomials facts;
  int steps;
} Proof;

static int nesting(Value value) {
  int depth = 0;
  for (Op op = mlirBlockGetParentOperation(defining_block(value)); op.ptr; op = parent_op(op))
    depth++;
  return depth;
}

static Monomial innermost_term(Polynomial goal) {
  Monomial best = {0};
  int deepest = -1;
  EACH (term, goal.terms)
    for (int i = 0; i < term.degree; i++) {
      int depth = MAX_DEGREE * nesting(term.atoms[i]) + term.degree;
      best = depth > deepest ? term : best;
      deepest = depth > deepest ? depth : deepest;
    }
  return best;
}

static bool prove(Proof *p, Polynomial goal, int depth);

static bool cancels(Proof *p, Polynomial goal, Monomial term, Polynomial fact, int depth) {
  EACH (own, fact.terms) {
    Monomial rest;
    if (!own.degree || (own.factor > 0) != (term.factor > 0) || !divide_atoms(term, own, &rest))
      continue;
    Polynomial cofactor = monomial_polynomial(p->arena, rest);
    Polynomial left = add_multiple(p->arena, scaled(p->arena, goal, llabs(own.factor)),
                                   multiply(p->arena, cofactor, fact), -llabs(term.factor));
    if (prove(p, cofactor, depth - 1) && prove(p, left, depth - 1))
      return true;
  }
  return false;
}

static bool prove(Proof *p, Polynomial goal, int depth) {
  int64_t number;
  if (is_number(goal, &number))
    return number >= 0;
  if (goal.unknown || !depth || p->steps++ > PROOF_STEPS)
    return false;
  EACH (fact, p->facts)
    if (is_number(add_multiple(p->arena, goal, fact, -1), &number) && number >= 0)
      return true;
  Monomial term = innermost_term(goal);
  EACH_REVERSED (fact, p->facts)
    if (!fact.unknown && cancels(p, goal, term, fact, depth))
      return true;
  return false;
}

/* Short proofs are tried first, so that a long dead end cannot use up the steps. */
bool proves_order(const Ranges *r, Polynomials facts, Polynomial low, Polynomial high) {
  Arena arena = {0};
  Polynomial goal = add_multiple(r->ir->arena, high, low, -1);
  bool proved = false;
  for (int depth = 1; depth <= PROOF_DEPTH && !proved; depth += 2)
    proved = prove(&(Proof){&arena, facts}, goal, depth);
  arena_free(&arena);
  return proved;
}

Polynomials with_fact(const Ranges *r, Polynomials facts, Polynomial fact) {
  int dropped = facts.count >= FACT_LIMIT;
  Polynomials more = {facts.items ? facts.items + dropped : NULL, facts.count - dropped, 0};
  PUSH(r->ir->arena, more, fact);
  return more;
}

static Polynomials with_order(const Ranges *r, Polynomials facts, Polynomial low, Polynomial high,
                              bool strict) {
  Arena *arena = r->ir->arena;
  return with_fact(r, facts, add_number(arena, add_multiple(arena, high, low, -1), -(int)strict));
}

static Polynomials with_test(const Ranges *r, Polynomials facts, IntegerTest test, Polynomial a,
                             Polynomial b) {
  if (test == EQ)
    return with_order(r, with_order(r, facts, a, b, false), b, a, false);
  if (test == NE)
    return proves_order(r, facts, a, b)   ? with_order(r, facts, a, b, true)
           : proves_order(r, facts, b, a) ? with_order(r, facts, b, a, true)
                                          : facts;
  bool less = is_less_test(test);
  Polynomial low = less ? a : b, high = less ? b : a;
  if (test >= ULT && !proves_order(r, facts, (Polynomial){0}, high))
    return facts;
  facts = test >= ULT ? with_fact(r, facts, low) : facts;
  return with_order(r, facts, low, high, is_strict_test(test));
}

Polynomials with_condition(Ranges *r, Polynomials facts, Value condition, bool holds) {
  Op compare = defined_by(r->ir, condition, OP_ICMP);
  if (IS_NULL(compare) || !is_integer(operand(compare, 0)))
    return facts;
  IntegerTest test = (IntegerTest)integer_attr(compare, "predicate");
  return with_test(r, facts, holds ? test : negated_test(test),
                   polynomial_of(r, operand(compare, 0)), polynomial_of(r, operand(compare, 1)));
}

static Polynomials with_index(Ranges *r, Polynomials facts, Op op) {
  Loop loop = loop_of(r->ir, op);
  Polynomial index = atom_polynomial(r->ir->arena, loop.index);
  if (IS_NULL(loop.proceed)) {
    Polynomial count = polynomial_of(r, loop.count);
    facts = with_order(r, with_order(r, facts, (Polynomial){0}, count, true), index, count, true);
  }
  return with_fact(r, facts, index);
}

Polynomials facts_in(Ranges *r, Block block) {
  Polynomials *facts = map_get(&r->facts, block.ptr);
  if (facts)
    return *facts;
  facts = RECORD(r->ir->arena, &r->facts, block.ptr, Polynomials);
  Op op = mlirBlockGetParentOperation(block);
  bool first = SAME(block, region_block(op, 0));
  if (kind_of(r->ir, op) == OP_IF)
    *facts = with_condition(r, facts_in(r, mlirOperationGetBlock(op)), operand(op, 0), first);
  else if (is_loop(r->ir, op) && first && is_canonical_loop(r->ir, op))
    *facts = with_index(r, facts_in(r, mlirOperationGetBlock(op)), op);
  else if (kind_of(r->ir, op) == OP_PARALLEL && !is_closure(r->ir, op))
    *facts = facts_in(r, mlirOperationGetBlock(op));
  return *facts;
}

/* `chosen`, where the facts show that `otherwise` is the same whenever it is taken. */
static Polynomial unless_different(const Ranges *r, Polynomials facts, Polynomial chosen,
                                   Polynomial otherwise) {
  bool same =
      proves_order(r, facts, chosen, otherwise) && proves_order(r, facts, otherwise, chosen);
  return same ? chosen : (Polynomial){.unknown = true};
}

static Polynomial expand_choice(Ranges *r, Op op) {
  Polynomials facts = facts_in(r, mlirOperationGetBlock(op));
  if (kind_of(r->ir, op) == OP_SELECT)
    return unless_different(r, with_condition(r, facts, operand(op, 0), false),
                            polynomial_of(r, operand(op, 1)), polynomial_of(r, operand(op, 2)));
  Polynomial a = polynomial_of(r, operand(op, 0)), b = polynomial_of(r, operand(op, 1));
  return proves_order(r, facts, b, a)   ? a
         : proves_order(r, facts, a, b) ? b
                                        : (Polynomial){.unknown = true};
}

static Polynomial expand_cast(Ranges *r, Op op, OpKind kind) {
  Polynomial from = polynomial_of(r, operand(op, 0));
  if (r->modular && mlirIntegerTypeGetWidth(type_of(result(op, 0))) >= 32 &&
      mlirIntegerTypeGetWidth(type_of(operand(op, 0))) >= 32)
    return from;
  if (kind == OP_ZEXT)
    from.unknown |= !has_attr(op, "nonNeg") &&
                    !proves_order(r, facts_in(r, mlirOperationGetBlock(op)), (Polynomial){0}, from);
  from.unknown |= kind == OP_TRUNC && !bridge_has_no_signed_wrap(op);
  return from;
}

static Polynomial expand_arithmetic(Ranges *r, Op op, OpKind kind) {
  Arena *arena = r->ir->arena;
  Polynomial a = polynomial_of(r, operand(op, 0)), b = polynomial_of(r, operand(op, 1));
  int64_t number;
  a.unknown |= mlirIntegerTypeGetWidth(type_of(result(op, 0))) < (r->modular ? 32 : 64) &&
               !bridge_has_no_signed_wrap(op);
  if (kind == OP_ADD || kind == OP_ARITH_ADD || kind == OP_SUB || kind == OP_ARITH_SUB)
    return add_multiple(arena, a, b, kind == OP_ADD || kind == OP_ARITH_ADD ? 1 : -1);
  if (kind == OP_MUL || kind == OP_ARITH_MUL)
    return multiply(arena, a, b);
  a.unknown |=
      !is_number(b, &number) || (kind == OP_UDIV ? number != 1 : number < 0 || number > 16);
  return a.unknown || kind == OP_UDIV ? a : scaled(arena, a, INT64_C(1) << number);
}

static Polynomial expand(Ranges *r, Value value) {
  int64_t number;
  Op op = definition(value);
  if (IS_NULL(op) || !is_integer(value) || SAME(type_of(value), r->ir->i1) ||
      mlirIntegerTypeGetWidth(type_of(value)) > 64)
    return (Polynomial){.unknown = true};
  if (constant_integer(r->ir, value, &number))
    return number_polynomial(r->ir->arena, number);
  OpKind kind = kind_of(r->ir, op);
  if (kind == OP_SEXT || kind == OP_ZEXT || kind == OP_TRUNC || kind == OP_ARITH_TRUNC)
    return expand_cast(r, op, kind);
  if (!r->modular && (kind == OP_SELECT || same_text(op_name(op), "llvm.intr.smax")))
    return expand_choice(r, op);
  if (kind == OP_ADD || kind == OP_ARITH_ADD || kind == OP_SUB || kind == OP_ARITH_SUB ||
      kind == OP_MUL || kind == OP_ARITH_MUL || kind == OP_SHL || kind == OP_UDIV)
    return expand_arithmetic(r, op, kind);
  return (Polynomial){.unknown = true};
}

Polynomial polynomial_of(Ranges *r, Value integer) {
  const Polynomial *known = map_get(&r->polynomials, integer.ptr);
  if (known)
    return *known;
  Polynomial a = expand(r, integer);
  if (a.unknown && is_integer(integer) && mlirIntegerTypeGetWidth(type_of(integer)) <= 64)
    a = atom_polynomial(r->ir->arena, integer);
  return *RECORD(r->ir->arena, &r->polynomials, integer.ptr, Polynomial) = a;
}

Address split_address(Ranges *r, Value address) {
  Ir *ir = r->ir;
  Op gep = defined_by(ir, address, OP_GEP), cast = defined_by(ir, address, OP_SPACE_CAST);
  if (IS_NULL(gep))
    return cast.ptr && r->modular ? split_address(r, operand(cast, 0)) : (Address){address};
  Address place = split_address(r, operand(gep, 0));
  EACH_OF (index, gep_indices(ir, gep)) {
    Polynomial steps =
        index.known ? number_polynomial(ir->arena, index.number) : polynomial_of(r, index.value);
    place.offset = add_multiple(ir->arena, place.offset, steps, index.stride);
  }
  return place;
}

int vector_gain(Ranges *r, Value address, Op loop) {
  Polynomial offset = split_address(r, address).offset, start, stride;
  int64_t step = INT64_MAX;
  if (split_linear(r->ir->arena, offset, loop_of(r->ir, loop).index, &start, &stride) &&
      !varies_inside(start, loop))
    is_number(stride, &step);
  return !step ? 0 : step >= -8 && step <= 8 ? 1 : -2;
}
