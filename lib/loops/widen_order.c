/* In lanes, an access of one iteration may pass any access of the others in its vector, and a
 * serial one may pass the later ones of its own. Two that may meet are proved apart, are found
 * apart at run time, or both become serial. */
#include "ir/motion.h"
#include "loops/widen.h"

#include <stdlib.h>

enum { MOST_CHECKS = 40 };

bool is_known_before(const WidePlan *p, Value value) {
  return find_hoisted(p->ir, value, p->loop.op, NULL, &(Map){0});
}

/* Gives how many indices of inner loops it has; the last, and its coefficient. */
static int count_indices(const WidePlan *p, Polynomial a, Polynomial *coefficient) {
  Map indices = {0};
  Polynomial rest;
  EACH (term, a.terms)
    for (int i = 0; i < term.degree; i++)
      if (indexed_loop(&p->nest, term.atoms[i]).ptr &&
          map_add(p->ir->arena, &indices, term.atoms[i].ptr))
        split_linear(p->ir->arena, a, term.atoms[i], &rest, coefficient);
  return indices.entries.count;
}

static bool is_checkable(const WidePlan *p, const Site *site) {
  return site->base.ptr && is_known_before(p, site->base) && can_bound(&p->nest, site->start, 1) &&
         can_bound(&p->nest, site->stride, 0);
}

static bool known_distance(const WidePlan *p, const Site *a, const Site *b, int64_t *bytes) {
  return a->base.ptr && SAME(a->base, b->base) && are_equal(p->ir->arena, a->stride, b->stride) &&
         is_number(add_multiple(p->ir->arena, b->start, a->start, -1), bytes);
}

typedef VEC(Band *) Bands;

static const Band *band_of(const WidePlan *p, Bands *bands, const Site *site) {
  int64_t bytes;
  EACH (band, *bands)
    if (known_distance(p, band->site, site, &bytes)) {
      band->begin = bytes < band->begin ? bytes : band->begin;
      band->end = bytes + site->access.size > band->end ? bytes + site->access.size : band->end;
      return band;
    }
  Band *band = NEW(p->ir->arena, Band);
  *band = (Band){site, 0, site->access.size};
  PUSH(p->ir->arena, *bands, band);
  return band;
}

bool runs_once(const WidePlan *p, const Site *site) {
  return SAME(enclosing_scope(p->ir, site->access.op), p->loop.op);
}

/* Both stay in one place during an iteration. All lanes of `a` run before those of `b`, so it may
 * read what later iterations overwrite, as in v[i] = v[i] + v[i + 1]. */
static bool are_surely_apart(const WidePlan *p, const Site *a, const Site *b, int64_t distance,
                             int64_t stride, bool may_coincide) {
  bool reads_first =
      may_coincide && !(a->access.traits & WRITES) && runs_once(p, a) && runs_once(p, b);
  for (int lane = 1 - p->lanes; lane < (reads_first ? 0 : p->lanes); lane++) {
    int64_t gap = distance + lane * stride;
    if ((lane || !may_coincide) && gap < a->access.size && -gap < b->access.size)
      return false;
  }
  return true;
}

/* An inner loop steps into what the next lanes use, as in a[i + j]. */
static bool runs_into_lanes(const WidePlan *p, const Site *site) {
  Polynomial inner;
  int64_t own, other;
  if (!site->stride.terms.count || !count_indices(p, site->start, &inner))
    return !site->stride.terms.count;
  return are_equal(p->ir->arena, inner, site->stride) ||
         (is_number(site->stride, &own) && is_number(inner, &other) && llabs(other) >= llabs(own) &&
          llabs(other) < p->lanes * llabs(own));
}

static bool keep_apart(WidePlan *p, Bands *bands, const Site *a, const Site *b, bool may_coincide) {
  int64_t distance, stride;
  bool alike = known_distance(p, a, b, &distance);
  if (alike && is_number(a->stride, &stride) && can_bound(&p->nest, a->start, 0))
    return are_surely_apart(p, a, b, distance, stride, may_coincide);
  if (!is_checkable(p, a) || !is_checkable(p, b) ||
      (alike && (!may_coincide || runs_into_lanes(p, a))))
    return false;
  Check check = {band_of(p, bands, a), NULL, may_coincide};
  check.b = band_of(p, bands, b);
  EACH (known, p->checks)
    if ((known.a == check.a && known.b == check.b) || (known.a == check.b && known.b == check.a)) {
      p->checks.items[known_at].may_coincide &= may_coincide;
      return true;
    }
  PUSH(p->ir->arena, p->checks, check);
  return p->checks.count <= MOST_CHECKS;
}

static bool may_conflict(const Site *a, const Site *b) {
  return ((a->access.traits | b->access.traits) & WRITES) && a->pace != PACE_PRIVATE &&
         !has_attr(a->access.op, MARK_STABLE) && !has_attr(b->access.op, MARK_STABLE) &&
         may_overlap(a->access, b->access);
}

bool settle_order(WidePlan *p) {
  Bands bands = {0};
  int before = p->serial.entries.count;
  p->checks.count = 0;
  EACH (a, p->sites)
    for (int i = a_at; i < p->sites.count; i++) {
      const Site *b = p->sites.items[i];
      bool waits = map_get(&p->serial, a->top.ptr);
      if ((waits && map_get(&p->serial, b->top.ptr)) || !may_conflict(a, b) ||
          keep_apart(p, &bands, a, b, !waits))
        continue;
      map_add(p->ir->arena, &p->serial, a->top.ptr);
      map_add(p->ir->arena, &p->serial, b->top.ptr);
    }
  return p->serial.entries.count != before;
}

/* The addresses of the first iteration, up to just past the last. */
static Bounds build_band_hull(const WidePlan *p, const Builder *b, const Band *band) {
  return build_hull(&p->nest, b, (Address){band->site->base, band->site->start}, band->begin,
                    band->end);
}

static Value build_distance(const WidePlan *p, const Builder *b, Polynomial a) {
  Value value = build_bounds(&p->nest, b, a).low;
  return build_extreme(b, SGT, value, build_binary(b, OP_SUB, build_size(b, 0), value));
}

/* As in c[k * n + lane], where each step of the one inner loop passes all lanes. */
static Value build_interlaced(const WidePlan *p, const Builder *b, const Band *band) {
  Polynomial inner;
  if (count_indices(p, band->site->start, &inner) != 1)
    return build_integer(b, p->ir->i1, 0);
  Value stride = build_distance(p, b, band->site->stride);
  Value fits = build_compare(b, SLE, build_size(b, band->end - band->begin), stride);
  Value all = build_binary(b, OP_MUL, stride, build_size(b, p->lanes));
  return build_binary(b, OP_AND, fits, build_compare(b, SGE, build_distance(p, b, inner), all));
}

/* Bands that move alike need only stay apart within one vector. */
static Value build_check(const WidePlan *p, const Builder *b, Check check) {
  const Band *bands[] = {check.a, check.b};
  bool alike = are_equal(p->ir->arena, check.a->site->stride, check.b->site->stride);
  Value most = alike ? build_size(b, p->lanes - 1)
                     : build_binary(b, OP_SUB, p->loop.count, build_size(b, 1));
  Bounds hulls[2], swept[2];
  for (int i = 0; i < 2; i++) {
    hulls[i] = build_band_hull(p, b, bands[i]);
    swept[i] =
        build_sweep(b, hulls[i], build_bounds(&p->nest, b, bands[i]->site->stride).low, most);
  }
  Value apart = build_apart(b, swept[0], swept[1]);
  if (!alike || !check.may_coincide)
    return apart;
  Value width = build_joint_width(b, hulls[0], hulls[1]);
  Value narrow = build_compare(b, SLE, width, build_distance(p, b, check.a->site->stride));
  return build_binary(b, OP_OR, narrow,
                      check.a == check.b ? build_interlaced(p, b, check.a) : apart);
}

/* An address that no iteration uses may be poison. */
Value build_checks(const WidePlan *p, const Builder *b) {
  Value all = build_integer(b, p->ir->i1, 1);
  EACH (check, p->checks)
    all = build_binary(b, OP_AND, all,
                       build_value(b, OP_FREEZE, p->ir->i1, VALUES(build_check(p, b, check))));
  return p->checks.count ? build_unanimous(b, p->scope, all) : all;
}
