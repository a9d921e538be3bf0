/* What may depend on a request's inputs, and which memory needs a shadow. */
#pragma once

#include "analysis/memory/memory.h"

/* Null, after reporting, if the request's code is not in the raised form. */
Program *analyze_request(Ir *ir, Op request);

/* Whether a derivative may reach such an op. */
bool is_varied_call(const Program *p, Op op);
/* Whether the pointer `part` of `value` may lead to a shadow. */
bool part_has_shadow(const Program *p, Value value, Part part);
/* It may depend on the inputs. */
bool is_varied(const Program *p, Value value);
/* A primitive whose slope may be infinite where its value is not. */
bool is_steep(Ir *ir, Op op);
/* Its tangent, or in reverse mode its adjoint, may have met an infinite slope. */
bool may_be_unbounded(const Program *p, Value value);
/* Gives ad.approximate to the calls of libm on whose last bits no decision depends. */
void mark_approximate(Program *p);
bool holds_varied(const Program *p, Cell cell);
/* The same for the bytes from `cell` on, as far as they can be told from the node's others. */
bool reads_varied(const Program *p, Cell cell, int64_t length);
/* What made a value or a node vary, and so on back to an input. Each is a Value's or Node's key. */
typedef VEC(const void *) Causes;
Causes causes_of(const Program *p, const void *key);
/* A copy in code without a derivative. One that moves pointers has to move their shadows. */
bool is_muted_copy(const Program *p, Op op);
/* It holds such values, or pointers that lead to them. */
bool has_shadow(const Program *p, Cell cell);
/* A double that is an unchanged copy of bytes where a float or a pointer may lie: perhaps a union
 * in transit. */
bool may_hide_floats(const Program *p, Value value);
bool carries_shadow(const Program *p, Value value);

#define MANGLED_MESSAGE                                                                            \
  "derivative is lost in integer arithmetic on the bits of a float or of a pointer to one "        \
  "[ad-bit-manipulation]"
/* An integer computed from the bits of a varied float or of a pointer that has a shadow. */
bool is_mangled(const Program *p, Value value);
/* An integer from which a float or a pointer may be computed. */
bool becomes_float(const Program *p, Value value);
/* An integer that may be added to a pointer that has a shadow. */
bool becomes_offset(const Program *p, Value value);
/* The operands whose floats or pointers an integer op or a move takes apart. */
Values mangled_operands(const Program *p, Op op);
/* The op computes, from mangled bits, something that may be used as a float or a pointer. */
bool forges_result(const Program *p, Op op);
/* A load of a piece of such a thing, or a store of mangled bits over one. */
bool reads_fragment(const Program *p, Op load);
bool writes_fragment(const Program *p, Op store);
