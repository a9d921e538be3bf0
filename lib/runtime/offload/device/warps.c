/* What the lanes of a GPU's warp do together: shuffles, and additions to one address. */
#include "adlir/offload.h"
#include "runtime/core/platform.h"

enum { WARP = 32 };

AdLaunchState __adlir_launch_state;

static int own_lane(void) { return __nvvm_read_ptx_sreg_laneid(); }

int __adlir_shuffle_int(int value, int lane, unsigned mask) {
  return __nvvm_shfl_sync_idx_i32(mask, value, lane, WARP - 1);
}

float __adlir_shuffle_float(float value, int lane, unsigned mask) {
  return __nvvm_shfl_sync_idx_f32(mask, value, lane, WARP - 1);
}

double __adlir_shuffle_double(double value, int lane, unsigned mask) {
  int halves[2];
  __builtin_memcpy(halves, &value, sizeof value);
  for (int i = 0; i < 2; i++)
    halves[i] = __adlir_shuffle_int(halves[i], lane, mask);
  __builtin_memcpy(&value, halves, sizeof value);
  return value;
}

/* With the lane whose number differs in this bit, in a whole warp. */
static float exchange_float(float value, int bit) {
  return __nvvm_shfl_sync_bfly_f32(~0U, value, bit, WARP - 1);
}
static double exchange_double(double value, int bit) {
  return __adlir_shuffle_double(value, own_lane() ^ bit, ~0U);
}

static bool has_lane(unsigned lanes, int lane) {
  return lane >= 0 && lane < WARP && lanes >> lane & 1;
}

/* The number of the lanes if they are a group that a butterfly stays within, else 0. */
static int aligned_size(unsigned lanes) {
  int size = __builtin_popcount(lanes);
  bool aligned = !(size & (size - 1)) && lanes == ~0U >> (WARP - size) << (own_lane() & -size);
  return aligned ? size : 0;
}

static bool is_one_row(AdExclusion exclusion) {
  return __nvvm_read_ptx_sreg_ntid_y() * __nvvm_read_ptx_sreg_ntid_z() == 1 &&
         (exclusion == AD_WITHIN_BLOCK ||
          __nvvm_read_ptx_sreg_nctaid_y() * __nvvm_read_ptx_sreg_nctaid_z() == 1);
}

static bool is_own(AdExclusion exclusion) {
  bool apart = __nvvm_ldg_ui(&__adlir_launch_state.shadows_apart);
  return exclusion <= AD_IF_APART ? is_one_row(exclusion) && (exclusion != AD_IF_APART || apart)
                                  : exclusion == AD_OWN || (exclusion == AD_OWN_IF_APART && apart);
}

/* A shuffle's transpose takes a round for each distinct lane offset, of which a shift or a
 * butterfly has two. In a uniform addition, the converged lanes that have the same address
 * sum their terms first. */
#define DEFINE_FOR(Real)                                                                           \
  Real __adlir_unshuffle_##Real(Real value, int lane, unsigned mask) {                             \
    Real sum = 0;                                                                                  \
    int distance = lane - own_lane();                                                              \
    for (unsigned left = __nvvm_vote_ballot_sync(mask, true); left;) {                             \
      int now = __adlir_shuffle_int(distance, __builtin_ctz(left), mask), from = own_lane() - now; \
      unsigned senders = __nvvm_vote_ballot_sync(mask, distance == now);                           \
      Real got = __adlir_shuffle_##Real(value, from, mask);                                        \
      sum += has_lane(senders, from) ? got : 0;                                                    \
      left &= ~senders;                                                                            \
    }                                                                                              \
    return sum;                                                                                    \
  }                                                                                                \
                                                                                                   \
  void __adlir_add_uniform_##Real(Real *sum, Real term) {                                          \
    if (__nvvm_isspacep_local(sum)) {                                                              \
      *sum += term;                                                                                \
      return;                                                                                      \
    }                                                                                              \
    unsigned peers = __nvvm_match_any_sync_i64(__nvvm_activemask(), (long long)sum);               \
    if (__builtin_expect(peers == ~0U, true)) {                                                    \
      _Pragma("unroll") for (int bit = WARP / 2; bit; bit /= 2) term +=                            \
          exchange_##Real(term, bit);                                                              \
      if (!own_lane())                                                                             \
        __atomic_fetch_add(sum, term, __ATOMIC_RELAXED);                                           \
      return;                                                                                      \
    }                                                                                              \
    int size = aligned_size(peers);                                                                \
    Real total = size ? term : 0;                                                                  \
    for (int bit = size / 2; bit; bit /= 2)                                                        \
      total += __adlir_shuffle_##Real(total, own_lane() ^ bit, peers);                             \
    for (unsigned left = size ? 0 : peers; left; left &= left - 1)                                 \
      total += __adlir_shuffle_##Real(term, __builtin_ctz(left), peers);                           \
    if (own_lane() == __builtin_ctz(peers))                                                        \
      __atomic_fetch_add(sum, total, __ATOMIC_RELAXED);                                            \
  }                                                                                                \
                                                                                                   \
  void __adlir_add_exclusive_##Real(Real *sum, Real term, AdExclusion exclusion) {                 \
    if (__builtin_expect(is_own(exclusion), true))                                                 \
      *sum += term;                                                                                \
    else                                                                                           \
      __adlir_add_##Real(sum, term);                                                               \
  }

#define DEFINE_TAKE(Real)                                                                          \
  Real __adlir_take_##Real(Real *adjoint, AdExclusion exclusion) {                                 \
    Real zero = 0, taken;                                                                          \
    if (__builtin_expect(exclusion == AD_OWN, true) || __nvvm_isspacep_local(adjoint))             \
      taken = *adjoint, *adjoint = 0;                                                              \
    else                                                                                           \
      __atomic_exchange(adjoint, &zero, &taken, __ATOMIC_RELAXED);                                 \
    return taken;                                                                                  \
  }

DEFINE_TAKE(float)
DEFINE_TAKE(double)
DEFINE_FOR(float)
DEFINE_FOR(double)
