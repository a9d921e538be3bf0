// What generated code uses of adlir/runtime.h, offload.h and results.h: each function links, with
// the type that it had, and the structs that such code reads and writes keep their layout.
// RUN: ad-cc %strict -I%root/include %s -fopenmp -lm -o %t && %t
#include <adlir/offload.h>
#include <adlir/results.h>
#include <adlir/runtime.h>
#include <assert.h>
#include <math.h>
#include <string.h>

#define LINKS(name, Result, ...) Result (*const released_##name)(__VA_ARGS__) = name
#define AT(Struct, member, offset) _Static_assert(offsetof(Struct, member) == (offset), #member)

LINKS(__adlir_fail, void, const char *);
LINKS(__adlir_tape_open, void, AdTape *, char *, size_t);
LINKS(__adlir_tape_grow, char *, AdTape *, size_t);
LINKS(__adlir_tape_rewind, void, AdTape *, char *);
LINKS(__adlir_tape_release, void, AdDeallocator *, void *, size_t, size_t, AdTape *);
LINKS(__adlir_store_again, void, void *, size_t, size_t);
LINKS(__adlir_tape_close, void, AdTape *);
LINKS(__adlir_tape_allocate, void *, size_t, size_t, AdTape *);
LINKS(__adlir_tape_defer, void, void *, size_t, size_t, AdDeallocator *, AdTape *);
LINKS(__adlir_split_open, AdSplit *, void);
LINKS(__adlir_split_suspend, void, AdSplit *, void *, AdResume *, size_t);
LINKS(__adlir_split_resume, void, AdSplit *, size_t, double, void *, const char *);
LINKS(__adlir_split_close, void, AdSplit *);
LINKS(__adlir_join, float, float, float);
LINKS(__adlir_checkpoints_open, AdCheckpoints *, size_t, size_t);
LINKS(__adlir_checkpoints_limit, void, AdCheckpoints *, size_t);
LINKS(__adlir_checkpoints_touch, void, AdCheckpoints *, char *, ptrdiff_t);
LINKS(__adlir_checkpoints_step, void, AdCheckpoints *, size_t);
LINKS(__adlir_checkpoints_rewind, size_t, AdCheckpoints *, size_t);
LINKS(__adlir_checkpoints_finish, void, AdCheckpoints *);
LINKS(__adlir_checkpoints_close, void, void *, size_t, size_t);
LINKS(__adlir_stand_in, void, AdOperands *, size_t);
LINKS(__adlir_hand_back, void, AdOperands *, size_t);
LINKS(__adlir_keep, char *, char *, const char *, ptrdiff_t, ptrdiff_t, ptrdiff_t, ptrdiff_t,
      ptrdiff_t);
LINKS(__adlir_is_kept, int, const char *, const char *, ptrdiff_t, ptrdiff_t, ptrdiff_t, ptrdiff_t,
      ptrdiff_t);
LINKS(__adlir_copy_pointers, void, char *, const char *, size_t, const char *);
LINKS(__adlir_copy_adjoints, void, char *, char *, size_t, const char *);
LINKS(__adlir_store_mixed, void, void *, void *);
LINKS(__adlir_add_mixed, void, void *, double);
LINKS(__adlir_take_mixed, double, void *);
LINKS(__adlir_add_tagged, void, void *, double, size_t);
LINKS(__adlir_take_tagged, double, void *, size_t, const char *);
LINKS(__adlir_copy_tagged, void, char *, char *, size_t);
LINKS(__adlir_tag_pattern, void, char *, size_t, const char *);
LINKS(__adlir_add_float, void, float *, float);
LINKS(__adlir_add_double, void, double *, double);
LINKS(__adlir_add_uniform_float, void, float *, float);
LINKS(__adlir_add_uniform_double, void, double *, double);
LINKS(__adlir_add_exclusive_float, void, float *, float, AdExclusion);
LINKS(__adlir_add_exclusive_double, void, double *, double, AdExclusion);
LINKS(__adlir_set_contended, void, bool);
LINKS(__adlir_clear_shared, void, char *, size_t);
LINKS(__adlir_wait_in_sweep, void, void);
LINKS(__adlir_wait_at_turn, void, void);
LINKS(__adlir_team_run, void, int, unsigned int, AdTeamBody *, void *, AdTape *, const char *);
LINKS(__adlir_team_want, void, int);
LINKS(__adlir_team_size, int, int);
LINKS(__adlir_team_rank, int, void);
LINKS(__adlir_team_pause, void, void);
LINKS(__adlir_team_resume, void, void);
LINKS(__adlir_team_lock, void, void *);
LINKS(__adlir_team_unlock, void, void *);
LINKS(__adlir_team_barrier, void, void);
LINKS(__adlir_team_reverse_barrier, void, const char *);
LINKS(__adlir_team_event, uint64_t, void);
LINKS(__adlir_team_recall, void, uint64_t);
LINKS(__adlir_team_recall_last, void, uint64_t);
LINKS(__adlir_recent_claims, AdClaims *, void);
LINKS(__adlir_claim, uintptr_t, uintptr_t, size_t);
LINKS(__adlir_gather, void, void *, size_t);
LINKS(__adlir_has_windows, bool, uintptr_t, size_t);
LINKS(__adlir_copy_shared_adjoints, void, char *, char *, size_t, const char *);
LINKS(__adlir_mirror, void *, void *);
LINKS(__adlir_clear_mirror, void, void);
LINKS(__adlir_owned_shadow, void *, void *, void *);
LINKS(__adlir_usable_size, size_t, void *, void *);
LINKS(adlir_digamma, double, double);
LINKS(adlir_digammaf, float, float);
LINKS(adlir_polygamma, double, double, double);
LINKS(adlir_polygammaf, float, float, float);

LINKS(__adlir_coordinate, int, int);
LINKS(__adlir_barrier, void, void);
LINKS(__adlir_shuffle_int, int, int, int, unsigned int);
LINKS(__adlir_shuffle_float, float, float, int, unsigned int);
LINKS(__adlir_shuffle_double, double, double, int, unsigned int);
LINKS(__adlir_unshuffle_float, float, float, int, unsigned int);
LINKS(__adlir_unshuffle_double, double, double, int, unsigned int);
LINKS(__adlir_task_open, AdTask *, const AdImage *, const char *);
LINKS(__adlir_task_set_kernel, void, AdTask *, const char *, const char *);
LINKS(__adlir_task_set_shape, void, AdTask *, long, long, long, long, long, long);
LINKS(__adlir_task_set_value, void, AdTask *, size_t, const void *, size_t);
LINKS(__adlir_task_set_buffer, void, AdTask *, size_t, const void *);
LINKS(__adlir_task_set_shadow, void, AdTask *, size_t, const void *);
LINKS(__adlir_task_set_adjoints, void, AdTask *, size_t, size_t);
LINKS(__adlir_task_launch, void, AdTask *);
LINKS(__adlir_task_keep, void, AdTask *);
LINKS(__adlir_task_resume, void, AdTask *, double *);
LINKS(__adlir_task_free, void, AdTask *);

LINKS(__adlir_pullback, AdPullback *, const AdCall *, void *, double *);
LINKS(__adlir_sparse, void, const AdCall *, AdSweep *, AdSweep *, AdSweep *, AdSparse *);
LINKS(__adlir_check, AdCheck, const AdCall *, AdFunction *, const double *);

AT(AdTape, top, 0);
AT(AdTape, end, 8);
AT(AdMatrix, values, 0);
AT(AdMatrix, size, 8);
AT(AdMatrix, rows, 16);
AT(AdMatrix, columns, 24);
AT(AdMatrix, down, 32);
AT(AdMatrix, across, 40);
AT(AdMatrix, shadow, 48);
AT(AdMatrix, kept, 56);
AT(AdOperands, position, 0);
AT(AdOperands, muted, 8);
AT(AdOperands, shared, 16);
AT(AdOperands, matrices, 24);
AT(AdOperands, stand_ins, 280);
AT(AdClaim, first, 0);
AT(AdClaim, distance, 8);
AT(AdClaims, pages, 0);
AT(AdKernel, name, 0);
AT(AdKernel, title, 8);
AT(AdKernel, uses, 16);
AT(AdKernel, on_host, 24);
AT(AdImage, ptx, 0);
AT(AdImage, kernels, 8);
AT(AdLaunchState, retries, 0);
AT(AdLaunchState, shadows_apart, 4);
AT(AdLaunchState, wanted, 8);
AT(AdCall, x, 0);
AT(AdCall, n, 8);
AT(AdCall, y, 16);
AT(AdCall, m, 24);
AT(AdCall, rest, 32);
_Static_assert(sizeof(AdTape) == 56 && sizeof(AdOperands) == 536, "");

_Static_assert(AD_TAPE_FIRST_BYTES == 1024 && AD_KEPT_HEADER == 32 && AD_SPARSE_LANES == 4, "");
_Static_assert(AD_WITHIN_BLOCK == 0 && AD_WITHIN_GRID == 1 && AD_IF_APART == 2, "");
_Static_assert(AD_TEAM_ADDS == 1 && AD_TEAM_TURNS == 2 && AD_TEAM_EVENTS == 4, "");
_Static_assert((AdTeamFlag)AD_TEAM_NESTED == 8 && AD_LARGEST_TAPE == 480 << 10, "");
_Static_assert(AD_CLAIM_BYTES == 4096 && AD_RECENT_CLAIMS == 4096, "");
_Static_assert(AD_THREAD_ID == 0 && AD_BLOCK_ID == 3 && AD_BLOCK_DIM == 6, "");
_Static_assert(AD_GRID_DIM == 9 && AD_LANE_ID == 12, "");

int main(void) {
  assert(strcmp(AD_TAPE_SIZE_MARK, "/*tape*/") == 0);
  assert(fabs(adlir_digamma(2) - adlir_digammaf(1) - 1) < 1e-6);
  assert(fabs(adlir_polygamma(1, 1) - adlir_polygammaf(2, 1) - 1) < 1e-6);
}
