#include "analysis/polynomial.h"

#include "ir/motion.h"

enum { MAX_TERMS = 24 };
#define MAX_FACTOR (INT64_C(1) << 31)

static bool is_small(int64_t number) { return number > -MAX_FACTOR && number < MAX_FACTOR; }

bool divide_atoms(Monomial term, Monomial divisor, Monomial *quotient) {
  for (int i = 0; i < divisor.degree; i++) {
    int at = 0;
    while (at < term.degree && !SAME(term.atoms[at], divisor.atoms[i]))
      at++;
    if (at == term.degree)
      return false;
    term.atoms[at] = term.atoms[--term.degree];
  }
  term.factor = 1;
  *quotient = term;
  return true;
}

/* `sum` must own its terms. */
static void add_term(Arena *arena, Polynomial *sum, Monomial term) {
  sum->unknown |= !is_small(term.factor) || sum->terms.count > MAX_TERMS;
  Monomial quotient;
  EACH (known, sum->terms)
    if (!sum->unknown && known.degree == term.degree && divide_atoms(known, term, &quotient)) {
      term.factor += known.factor;
      sum->terms.items[known_at] = LAST(sum->terms);
      sum->terms.count--;
      break;
    }
  sum->unknown |= !is_small(term.factor);
  if (term.factor && !sum->unknown)
    PUSH(arena, sum->terms, term);
}

Polynomial monomial_polynomial(Arena *arena, Monomial term) {
  Polynomial a = {0};
  add_term(arena, &a, term);
  return a;
}

Polynomial number_polynomial(Arena *arena, int64_t number) {
  return monomial_polynomial(arena, (Monomial){number});
}

Polynomial atom_polynomial(Arena *arena, Value atom) {
  return monomial_polynomial(arena, (Monomial){1, 1, {atom}});
}

Polynomial add_multiple(Arena *arena, Polynomial a, Polynomial b, int64_t factor) {
  Polynomial sum = {.unknown = a.unknown || b.unknown || !is_small(factor)};
  APPEND(arena, sum.terms, a.terms);
  EACH (term, b.terms) {
    term.factor *= sum.unknown ? 0 : factor;
    add_term(arena, &sum, term);
  }
  return sum;
}

Polynomial add_number(Arena *arena, Polynomial a, int64_t number) {
  return add_multiple(arena, a, number_polynomial(arena, number), 1);
}

Polynomial scaled(Arena *arena, Polynomial a, int64_t factor) {
  return add_multiple(arena, (Polynomial){0}, a, factor);
}

Polynomial multiply(Arena *arena, Polynomial a, Polynomial b) {
  Polynomial product = {.unknown = a.unknown || b.unknown};
  EACH (left, a.terms)
    EACH (right, b.terms) {
      if (left.degree + right.degree > MAX_DEGREE)
        return (Polynomial){.unknown = true};
      right.factor *= left.factor;
      for (int i = 0; i < left.degree; i++)
        right.atoms[right.degree++] = left.atoms[i];
      add_term(arena, &product, right);
    }
  return product;
}

bool is_number(Polynomial a, int64_t *number) {
  *number = a.terms.count ? a.terms.items[0].factor : 0;
  return !a.unknown && (!a.terms.count || (a.terms.count == 1 && !a.terms.items[0].degree));
}

bool are_equal(Arena *arena, Polynomial a, Polynomial b) {
  int64_t difference;
  return is_number(add_multiple(arena, a, b, -1), &difference) && !difference;
}

bool split_linear(Arena *arena, Polynomial a, Value atom, Polynomial *start, Polynomial *stride) {
  Monomial divisor = {1, 1, {atom}}, quotient, again;
  *start = *stride = (Polynomial){0};
  EACH (term, a.terms) {
    if (!divide_atoms(term, divisor, &quotient)) {
      add_term(arena, start, term);
      continue;
    }
    if (divide_atoms(quotient, divisor, &again))
      return false;
    quotient.factor = term.factor;
    add_term(arena, stride, quotient);
  }
  return !a.unknown;
}

bool varies_inside(Polynomial a, Op op) {
  EACH (term, a.terms)
    for (int i = 0; i < term.degree; i++)
      if (is_defined_inside(term.atoms[i], op))
        return true;
  return a.unknown;
}

Value build_polynomial(const Builder *b, Polynomial a) {
  Value sum = build_size(b, 0);
  EACH (term, a.terms) {
    Value product = build_size(b, term.factor);
    for (int i = 0; i < term.degree; i++)
      product = build_binary(b, OP_MUL, product, build_resize(b, term.atoms[i], b->ir->i64, true));
    sum = build_binary(b, OP_ADD, sum, product);
  }
  return sum;
}
