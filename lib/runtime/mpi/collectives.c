/* A collective is a linear map from the ranks' sources to their targets, or is locally linear.
 * Tangents take the same map, and adjoints its transpose. The ranks first agree on whether any
 * source has a shadow, and those without one then take part with zeros. */
#include "internal.h"

#include <limits.h>

typedef enum { SPREAD, SUM, EXCHANGE } Map;

typedef struct {
  Record record;
  Map map;
  Comm comm;
  int rank, ranks, root;
  bool varies;
  Side source, target;
  double *weights;      /* For a reduction that is no sum: its partials by this rank's floats. */
  int *sent, *received; /* For an exchange: the doubles for each rank, then their offsets. */
} Collective;

static void apply_weights(const Collective *c, double *values) {
  for (size_t i = 0; c->weights && i < c->source.count * c->source.lanes; i++)
    if (values[i] != 0)
      values[i] =
          c->weights[i / c->source.lanes] == 0 ? 0 : values[i] * c->weights[i / c->source.lanes];
}

static int doubles_in(const Side *side) {
  return __adlir_short_count(side, side->count * side->lanes);
}

/* Gives the derivatives of `to` in a new block. */
static double *apply_map(const Collective *c, double *given, const Side *from, const Side *to) {
  bool transposed = to == &c->source;
  int count = doubles_in(from->count ? from : to);
  double *result =
      allocate(c->map == EXCHANGE ? (size_t)doubles_in(to) : (size_t)count, sizeof *result);
  if (c->map == EXCHANGE) {
    const int *out = transposed ? c->received : c->sent, *in = transposed ? c->sent : c->received;
    MPI_Alltoallv(given, out, out + c->ranks, NAMED_TYPE(_double), result, in, in + c->ranks,
                  NAMED_TYPE(_double), c->comm);
  } else if (c->root == EVERY_RANK) {
    MPI_Allreduce(given, result, count, NAMED_TYPE(_double), OP_SUM, c->comm);
  } else if ((c->map == SUM) != transposed) {
    MPI_Reduce(from->count ? given : IN_PLACE, result, count, NAMED_TYPE(_double), OP_SUM, c->root,
               c->comm);
  } else {
    for (int i = 0; i < count && from->count; i++)
      result[i] = given[i];
    MPI_Bcast(result, count, NAMED_TYPE(_double), c->root, c->comm);
  }
  return result;
}

static void push_tangents(const Collective *c) {
  double *given = c->varies ? __adlir_read_shadows(&c->source, c->source.count) : NULL;
  if (given)
    apply_weights(c, given);
  double *result = given ? apply_map(c, given, &c->source, &c->target) : NULL;
  __adlir_write_shadows(&c->target, c->target.count, result);
  free(given);
  free(result);
}

static void pull_adjoints(const Record *record) {
  const Collective *c = (const Collective *)record;
  double *given = c->varies ? __adlir_read_shadows(&c->target, c->target.count) : NULL;
  __adlir_write_shadows(&c->target, c->target.count, NULL);
  if (!given)
    return;
  double *result = apply_map(c, given, &c->target, &c->source);
  apply_weights(c, result);
  __adlir_add_to_shadows(&c->source, c->source.count, result);
  free(given);
  free(result);
}

static void discard_collective(Record *record) {
  Collective *c = (Collective *)record;
  __adlir_free_side(&c->source);
  __adlir_free_side(&c->target);
  free(c->weights);
  free(c->sent);
  free(c->received);
  free(c);
}

/* Its sides have only their attachments. */
static Collective *new_collective(Map map, int root, Comm comm) {
  __adlir_note_ranks(comm);
  Collective *c = allocate(1, sizeof *c);
  *c = (Collective){{pull_adjoints, discard_collective}, map, comm, .root = root};
  c->source.attached = __adlir_take_attachment(false);
  c->target.attached = __adlir_take_attachment(true);
  if (!__adlir_messages() || __adlir_replays())
    return c;
  c->source.lanes = c->target.lanes = __adlir_messages()->lanes;
  MPI_Comm_rank(comm, &c->rank);
  MPI_Comm_size(comm, &c->ranks);
  return c;
}

static bool runs_afresh(const Collective *c) { return c->ranks; }

static const Attachment *place_of(const Collective *c) {
  return c->source.attached.position ? &c->source.attached : &c->target.attached;
}

static bool spans_two_groups(const Collective *c) {
  int inter = 0;
  MPI_Comm_test_inter(c->comm, &inter);
  if (inter && (c->source.attached.shadows || c->target.attached.shadows))
    __adlir_message_fail(place_of(c), "a collective on an intercommunicator cannot carry a "
                                      "derivative [ad-unsupported]");
  return inter;
}

static void open_side(Collective *c, bool target, Datatype type) {
  Side *side = target ? &c->target : &c->source;
  *side = __adlir_begin_side(side->attached, type, target);
}

/* Every rank's `type` has the same contents. */
static void agree(Collective *c, Datatype type) {
  if (!has_floats(__adlir_contents(type)))
    return;
  int mode = (int)(2 * c->source.lanes) + __adlir_messages()->reverse;
  int facts[] = {c->source.attached.shadows && c->source.count, mode, -mode};
  MPI_Allreduce(IN_PLACE, facts, 3, NAMED_TYPE(_int), OP_MAX, c->comm);
  if (facts[1] != -facts[2])
    __adlir_message_fail(place_of(c), MODES_DIFFER);
  c->varies = facts[0];
  if (c->varies && c->target.count)
    __adlir_require_shadow(&c->target);
}

/* A replayed step has shadows at new addresses. */
static int end_collective(Collective *c, int error) {
  bool afresh = runs_afresh(c);
  if (afresh && !__adlir_messages()->reverse)
    push_tangents(c);
  error = __adlir_end_call(error, afresh ? c : NULL);
  if (afresh) {
    __adlir_keep_record(&c->record);
    return error;
  }
  Collective *first = (Collective *)__adlir_MPI_latest();
  __adlir_reattach(first ? &first->source : NULL, c->source.attached);
  __adlir_reattach(first ? &first->target : NULL, c->target.attached);
  free(c);
  return error;
}

int __adlir_MPI_broadcast(void *buffer, int count, Datatype type, int root, Comm comm) {
  Collective *c = new_collective(SPREAD, root, comm);
  if (runs_afresh(c) && !spans_two_groups(c)) {
    open_side(c, c->rank != root, type);
    __adlir_add_items(c->rank == root ? &c->source : &c->target, type, 0, count);
    agree(c, type);
  }
  return end_collective(c, __adlir_replays() ? 0 : MPI_Bcast(buffer, count, type, root, comm));
}

/* Reductions. */

static void reduce_in_place(const Collective *c, double *values, Operator operation) {
  MPI_Allreduce(IN_PLACE, values, (int)c->source.count, NAMED_TYPE(_double), operation, c->comm);
}

/* Of equal values, the lowest rank's counts. */
static void weigh_extremes(const Collective *c, const double *own, double *work, Operator extreme) {
  size_t count = c->source.count;
  for (size_t i = 0; i < count; i++)
    work[i] = own[i];
  reduce_in_place(c, work, extreme);
  for (size_t i = 0; i < count; i++)
    work[i] = own[i] == work[i] ? c->rank : INT_MAX;
  reduce_in_place(c, work, OP_MIN);
  for (size_t i = 0; i < count; i++)
    c->weights[i] = work[i] == c->rank;
}

static void weigh_factors(const Collective *c, const double *own, double *zeros) {
  size_t count = c->source.count;
  for (size_t i = 0; i < count; i++) {
    zeros[i] = own[i] == 0;
    c->weights[i] = own[i] == 0 ? 1 : own[i];
  }
  reduce_in_place(c, zeros, OP_SUM);
  reduce_in_place(c, c->weights, OP_PROD);
  for (size_t i = 0; i < count; i++)
    c->weights[i] = zeros[i] > (own[i] == 0) ? 0 : c->weights[i] / (own[i] == 0 ? 1 : own[i]);
}

static void find_weights(Collective *c, const void *values, Operator operation) {
  if (operation != OP_PROD && operation != OP_MAX && operation != OP_MIN)
    __adlir_message_fail(place_of(c), "this reduction has no derivative; use MPI_SUM, MPI_PROD, "
                                      "MPI_MAX or MPI_MIN [ad-unsupported]");
  size_t count = c->source.count;
  double *own = allocate(2 * count, sizeof *own);
  for (size_t i = 0; i < count; i++)
    own[i] = c->source.size == sizeof(float) ? ((float *)values)[i] : ((double *)values)[i];
  c->weights = allocate(count, sizeof *c->weights);
  if (operation == OP_PROD)
    weigh_factors(c, own, own + count);
  else
    weigh_extremes(c, own, own + count, operation);
  free(own);
}

int __adlir_MPI_reduce(const void *source, void *target, int count, Datatype type,
                       Operator operation, int root, Comm comm) {
  Collective *c = new_collective(SUM, root, comm);
  if (runs_afresh(c) && !spans_two_groups(c)) {
    open_side(c, false, type);
    open_side(c, true, type);
    __adlir_add_items(&c->source, type, 0, count);
    __adlir_add_items(&c->target, type, 0, root == EVERY_RANK || root == c->rank ? count : 0);
    agree(c, type);
    if (c->varies && operation != OP_SUM)
      find_weights(c, source == IN_PLACE ? target : source, operation);
  }
  int error = __adlir_replays()    ? 0
              : root == EVERY_RANK ? MPI_Allreduce(source, target, count, type, operation, comm)
                                   : MPI_Reduce(source, target, count, type, operation, root, comm);
  return end_collective(c, error);
}

/* Exchanges: each rank sends a piece to some others. */

typedef struct {
  void *buffer;
  int count;
  const int *counts, *places;
  Datatype type;
} Pieces;

typedef struct {
  int pattern, root;
  Pieces from, to;
} Exchange;

static int exchange_values(int pattern, Pieces s, Pieces t, int root, Comm comm) {
  switch (pattern) {
  case GATHER:
    return MPI_Gather(s.buffer, s.count, s.type, t.buffer, t.count, t.type, root, comm);
  case SCATTER:
    return MPI_Scatter(s.buffer, s.count, s.type, t.buffer, t.count, t.type, root, comm);
  case ALLGATHER:
    return MPI_Allgather(s.buffer, s.count, s.type, t.buffer, t.count, t.type, comm);
  case ALLTOALL:
    return MPI_Alltoall(s.buffer, s.count, s.type, t.buffer, t.count, t.type, comm);
  case GATHER | UNEVEN:
    return MPI_Gatherv(s.buffer, s.count, s.type, t.buffer, t.counts, t.places, t.type, root, comm);
  case SCATTER | UNEVEN:
    return MPI_Scatterv(s.buffer, s.counts, s.places, s.type, t.buffer, t.count, t.type, root,
                        comm);
  case ALLGATHER | UNEVEN:
    return MPI_Allgatherv(s.buffer, s.count, s.type, t.buffer, t.counts, t.places, t.type, comm);
  default:
    return MPI_Alltoallv(s.buffer, s.counts, s.places, s.type, t.buffer, t.counts, t.places, t.type,
                         comm);
  }
}

/* In place, a rank's own piece stays where it is. */
static bool flows(Exchange e, int sender, int receiver) {
  if (sender == receiver && (e.from.buffer == IN_PLACE || e.to.buffer == IN_PLACE))
    return false;
  return e.pattern == GATHER ? receiver == e.root : e.pattern != SCATTER || sender == e.root;
}

/* Gives its doubles. A buffer that has a piece for each rank is asked for that of `rank`. */
static int add_piece(Side *side, Pieces pieces, bool for_each, int rank) {
  bool uneven = for_each && pieces.counts;
  ptrdiff_t first = uneven ? pieces.places[rank] : for_each ? (ptrdiff_t)rank * pieces.count : 0;
  size_t count =
      __adlir_add_items(side, pieces.type, first, uneven ? pieces.counts[rank] : pieces.count);
  return side->size > 1 ? __adlir_short_count(side, count * side->lanes) : 0;
}

static void plan_exchange(Collective *c, Exchange e) {
  bool in_place = e.from.buffer == IN_PLACE, leads = c->rank == e.root;
  bool sends = e.pattern == SCATTER ? leads : !(e.pattern == GATHER && in_place);
  bool receives = e.pattern == GATHER ? leads : e.to.buffer != IN_PLACE;
  Pieces from = in_place ? e.to : e.from;
  if (sends)
    open_side(c, false, from.type);
  if (receives)
    open_side(c, true, e.to.type);
  c->sent = allocate(2 * (size_t)c->ranks, sizeof *c->sent);
  c->received = allocate(2 * (size_t)c->ranks, sizeof *c->received);
  for (int peer = 0; peer < c->ranks; peer++) {
    c->sent[c->ranks + peer] = doubles_in(&c->source);
    c->received[c->ranks + peer] = doubles_in(&c->target);
    if (flows(e, c->rank, peer))
      c->sent[peer] =
          add_piece(&c->source, from, in_place || e.pattern == SCATTER || e.pattern == ALLTOALL,
                    e.pattern == ALLGATHER ? c->rank : peer);
    if (flows(e, peer, c->rank))
      c->received[peer] = add_piece(&c->target, e.to, e.pattern != SCATTER, peer);
  }
  agree(c, sends ? from.type : e.to.type);
}

#define PIECES(name) {(void *)name, name##_count, name##_counts, name##_places, name##_type}

int __adlir_MPI_exchange(int pattern, SIDE(source), SIDE(target), int root, Comm comm) {
  Collective *c = new_collective(EXCHANGE, root, comm);
  Exchange e = {pattern & ~UNEVEN, root, PIECES(source), PIECES(target)};
  if (runs_afresh(c) && !spans_two_groups(c))
    plan_exchange(c, e);
  return end_collective(c,
                        __adlir_replays() ? 0 : exchange_values(pattern, e.from, e.to, root, comm));
}
