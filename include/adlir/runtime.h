/* What generated code calls. ad-cc adds it to every link; programs have no need to include this. */
#ifndef ADLIR_RUNTIME_H
#define ADLIR_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Prints the message and aborts. */
// NOLINTNEXTLINE(readability-redundant-declaration): adlir.h does not include runtime.h.
__attribute__((noreturn)) void __adlir_fail(const char *message);

/* The arena of one request. Generated code bumps `top` itself, in multiples of 8 bytes. It starts
 * in a buffer on the stack, and goes on in blocks that the thread keeps for its next request. */
typedef struct AdTapeBlock AdTapeBlock;
typedef struct AdRelease AdRelease;
typedef struct {
  char *top, *end;
  AdTapeBlock *used, *spare;
  AdRelease *releases, *last_release;
  size_t capacity : 63, lent : 1; /* A lent one belongs to a member of a team. */
} AdTape;
enum { AD_TAPE_FIRST_BYTES = 1024 };

void __adlir_tape_open(AdTape *tape, char *buffer, size_t bytes);
/* Starts a block with room for `bytes`, and gives its first address. */
char *__adlir_tape_grow(AdTape *tape, size_t bytes);
/* Gives back the blocks after the one that ends at `end`. */
void __adlir_tape_rewind(AdTape *tape, char *end);
/* Has the close call `deallocate` with the next three, of which it may take fewer. */
typedef void AdDeallocator(void *, size_t, size_t);
void __adlir_tape_release(AdDeallocator *deallocate, void *address, size_t first, size_t second,
                          AdTape *tape);
/* Writes the lowest `size` bytes of `bits`. The close makes its calls in the order asked for. */
void __adlir_store_again(void *address, size_t bits, size_t size);
void __adlir_tape_close(AdTape *tape);

/* What a derivative that is differentiated again has in place of the bump and the release. */
void *__adlir_tape_allocate(size_t bytes, size_t alignment, AdTape *tape);
void __adlir_tape_defer(void *address, size_t first, size_t second, AdDeallocator *deallocate,
                        AdTape *tape);

/* Split mode. An AdSplit starts with its AdTape. The fingerprint stands for the function, the
 * activities and the shadows, which both halves must agree on. */
typedef struct AdSplit AdSplit;
typedef void AdResume(void *frame, double seed, void *adjoints);
AdSplit *__adlir_split_open(void);
void __adlir_split_suspend(AdSplit *split, void *frame, AdResume *resume, size_t fingerprint);
void __adlir_split_resume(AdSplit *split, size_t fingerprint, double seed, void *adjoints,
                          const char *position);
void __adlir_split_close(AdSplit *split);

/* Computes linear arithmetic with its tests for zero, on an array that starts with its inputs. A
 * step is a letter, a width, and the places of its operands; its result follows the last one.
 *   +  adds two    *  scales the first by the second    ?  chooses by the first    =  copies
 * A number is two bytes, the low one first, each a digit in base 255 plus one. */
void __adlir_compute_masked(const char *steps, double *values, size_t inputs);

/* The union of two sets of inputs, while a sparsity pattern is traced. Zero is the empty set. */
float __adlir_join(float first, float second);

/* Takes back a copy or a fill. */
void __adlir_copy_back(void *address, const void *copy, size_t bytes);

/* A set of bytes that have been touched, with what they held at the first touch. It starts with a
 * table of the numbers of some granules whose bytes are all in it. */
typedef struct AdState AdState;
enum { AD_GRANULE_SHIFT = 9, AD_KNOWN_GRANULES = 2048 };
void __adlir_touch(AdState *state, char *begin, ptrdiff_t bytes);
/* The words that a pattern, described below, gives as pointers. */
void __adlir_touch_pointers(AdState *state, char *begin, size_t bytes, const char *pattern);

/* A request that has a budget or a journal. It lives on its tape. `budget` is the flag's, or 0. In
 * split mode each sweep is between an opening or an entry, and a leaving. */
typedef struct AdRequest AdRequest;
AdRequest *__adlir_request_open(AdTape *tape, size_t budget, const char *position);
void __adlir_request_enter(AdRequest *request);
void __adlir_request_leave(AdRequest *request);
/* What the reverse sweep has changed. Leaving puts it back as the forward sweep left it. */
AdState *__adlir_journal(void);
/* Says where the tape grows from here on, and why that loop is not checkpointed. */
void __adlir_note_place(const char *position, const char *reason);

/* A loop that runs in chunks of steps. They are taped for as long as the budget allows, and the
 * rest are run again from snapshots. `steps` is 0 if their number is not known. */
typedef struct AdLoop AdLoop;
AdLoop *__adlir_loop_open(size_t steps, size_t first_length, const char *position);
/* For ad_checkpoint: no chunk is taped at first, and the snapshots take these bytes. */
void __adlir_loop_insist(AdLoop *loop, size_t bytes);
/* The same bytes, from within the first chunk. */
void __adlir_limit_snapshots(size_t bytes);
/* Comes before each run of a chunk. Gives the arena for it, or null for the request's tape. */
AdTape *__adlir_loop_begin(AdLoop *loop, size_t chunk);
size_t __adlir_loop_length(const AdLoop *loop);
void __adlir_loop_end(AdLoop *loop);
/* Restores the last snapshot that is not after the chunk, and gives the chunk that follows it.
 * Gives -1 if the chunk has a tape. Otherwise the next two come before and after its reverse sweep.
 */
ptrdiff_t __adlir_loop_seek(AdLoop *loop, size_t chunk);
void __adlir_loop_turn(const AdLoop *loop);
void __adlir_loop_reversed(AdLoop *loop);
AdState *__adlir_loop_state(void);

/* Whether this chunk has run before, so that its effects must not happen again. */
int __adlir_is_replay(void);
/* Logs what an effect has written, or in a replay writes it again. The address may be null. */
void __adlir_replay(void *address, size_t bytes);

/* A block that may outlive its chunk comes from a pool, and has the same address in every run. With
 * null, the caller allocates as it would have, and hands the block over. `site` stands for the
 * call. `pattern` is null but for a shadow, which comes cleared. */
typedef enum { AD_BLOCK_ON_HEAP = 1, AD_BLOCK_ZEROED = 2 } AdBlockFlag;
void *__adlir_reuse_block(size_t site, size_t bytes, size_t alignment, size_t flags,
                          const char *pattern);
void __adlir_adopt_block(void *address, size_t site, size_t bytes, const char *pattern);
/* Gives whether the caller is to free the block as it would have. */
int __adlir_drop_block(AdDeallocator *deallocate, void *address, size_t first, size_t second);

/* The snapshots of one run of a loop of ad.checkpointed steps. `steps` is 0 if their number is not
 * known. */
typedef struct AdCheckpoints AdCheckpoints;
AdCheckpoints *__adlir_checkpoints_open(size_t steps, size_t budget);
/* Changes the budget, until the first step has ended. */
void __adlir_checkpoints_limit(AdCheckpoints *checkpoints, size_t budget);
/* Makes these bytes part of the state, before the loop changes them. */
void __adlir_checkpoints_touch(AdCheckpoints *checkpoints, char *begin, ptrdiff_t bytes);
/* Comes before each step that runs without a tape, and may take a snapshot. */
void __adlir_checkpoints_step(AdCheckpoints *checkpoints, size_t step);
/* Restores the last snapshot that is not after `step`, and gives the step that follows it. */
size_t __adlir_checkpoints_rewind(AdCheckpoints *checkpoints, size_t step);
/* Puts the state back as the first rewind found it. */
void __adlir_checkpoints_finish(AdCheckpoints *checkpoints);
AdDeallocator __adlir_checkpoints_close;

/* For --ad-profile, which prints as the program ends. A line is "file:number". The first comes
 * before each allocation; the second gives the place for the line that this thread is reversing. */
void __adlir_profile_bytes(const char *text, const AdTape *tape, size_t bytes);
const char *volatile *__adlir_profile_line(void);

/* The addresses at which a recursion has enough stack left. Each module has one for each thread. */
typedef struct {
  uintptr_t floor, size;
} AdRoom;
/* For a frame outside them: gives the top of the stack to go on in, or null to stay. */
char *__adlir_find_stack(AdRoom *room, const char *frame);

/* An operand of a library's routine; vectors and scalars are matrices too. `values` is the element
 * in row and column 0, and has `size` bytes. `down` and `across` are the signed distances, in
 * elements, to the next row and the next column. */
typedef struct {
  char *values;
  ptrdiff_t size, rows, columns, down, across;
  char *shadow; /* Null, or equal to `values`, if there is none. */
  /* A copy of the values without gaps; null if they are still there. If it is `values`, they are
   * their own tangents. */
  char *kept;
} AdMatrix;
/* Which entries of a product's first factor exist, or of its sums. Each row of a lower triangle is
 * longer by one, and the last is whole; each of an upper one starts later by one. */
typedef enum { AD_BAND_NONE, AD_BAND_LOWER = 1, AD_BAND_UPPER = 2, AD_BAND_OF_SUMS = 4 } AdBand;
/* Of a product's sums. The first is for derivatives, where a zero times an infinity is zero. The
 * others add each term to its entry in turn, as a plain loop does, and so take no entries that
 * coincide. They round the term first, or, on a processor with AVX2, only the sum. */
typedef enum { AD_IN_ANY_ORDER, AD_IN_ORDER, AD_FUSED_IN_ORDER } AdRounding;
/* What the derivative of a routine gets, before its integers. */
typedef struct {
  const char *position;
  ptrdiff_t muted;
  ptrdiff_t shared; /* A bit for each matrix whose shadow other threads of a team may add to. */
  AdMatrix matrices[4];
  AdMatrix stand_ins[4]; /* For those shadows. Their `values` are null where there is none. */
} AdOperands;
/* Around an adjoint that has shared matrices. The last of the `count` is the output. */
void __adlir_stand_in(AdOperands *operands, size_t count);
void __adlir_hand_back(AdOperands *operands, size_t count);
/* `copy` has room for the elements and AD_KEPT_HEADER more bytes. Gives what `kept` will be. */
enum { AD_KEPT_HEADER = 32 };
char *__adlir_keep(char *copy, const char *values, ptrdiff_t size, ptrdiff_t rows,
                   ptrdiff_t columns, ptrdiff_t down, ptrdiff_t across);
/* Whether what that gave earlier, or null, will serve again. */
int __adlir_is_kept(const char *kept, const char *values, ptrdiff_t size, ptrdiff_t rows,
                    ptrdiff_t columns, ptrdiff_t down, ptrdiff_t across);

/* The messages of one request. It leaves them whenever it returns to its caller. */
typedef struct AdMessages AdMessages;
AdMessages *__adlir_messages_open(size_t reverse, size_t lanes);
/* An argument or a global, once for each lane in which it has a shadow. */
void __adlir_messages_root(size_t number, char *address, char *shadow, const char *map);
/* Stops the program if one of MPI's windows may show a derivative behind those. */
void __adlir_check_windows(const char *position);
void __adlir_messages_leave(void);
AdDeallocator __adlir_messages_close;

/* The two halves of a copy in reverse mode. `source` is null if it has no derivative.
 *
 * A pattern has a letter for each thing in the copied bytes, in order:
 *   f  a float      d  a double      p  a pointer      m  a double or a pointer
 *   .  a byte without a derivative   b  a byte to clear      e  the 10 bytes of a long double
 * `N(...)` stands for its letters N times over. What follows `|` repeats to the end. The pattern
 * `w` is `m` at every aligned word, and `u` is doubles at unknown places among other bytes.
 *
 * Those that try give 0 if they would have to add to a part of a float. */
void __adlir_copy_pointers(char *target, const char *source, size_t bytes, const char *pattern);
void __adlir_copy_adjoints(char *target, char *source, size_t bytes, const char *pattern);
int __adlir_try_copy_adjoints(char *target, char *source, size_t bytes, const char *pattern);

/* A shadow word that may hold an adjoint or a pointer. An address, read as a double, is below the
 * least normal number, so these take such words for pointers and all others for adjoints. */
void __adlir_store_mixed(void *word, void *pointer);
void __adlir_add_mixed(void *word, double term);
double __adlir_take_mixed(void *word);

/* The same for a shadow whose floats can be told apart only by tags, in reverse mode on the host.
 */
void __adlir_add_tagged(void *place, double term, size_t size);
/* With a source position, it fails if a double's place holds the adjoint of a float. */
double __adlir_take_tagged(void *place, size_t size, const char *position);
void __adlir_copy_tagged(char *target, char *source, size_t bytes);
/* Tags the floats that a copy by this pattern has just added to. */
void __adlir_tag_pattern(char *source, size_t bytes, const char *pattern);

/* Additions that other threads of a device may be making too. */
void __adlir_add_float(float *sum, float term);
void __adlir_add_double(double *sum, double term);
/* The lanes of a warp are likely to add to the same address. */
void __adlir_add_uniform_float(float *sum, float term);
void __adlir_add_uniform_double(double *sum, double term);
/* When no other thread uses the address; otherwise the access is atomic. The first three also ask
 * for a launch that is one row of threads. */
typedef enum {
  AD_WITHIN_BLOCK,
  AD_WITHIN_GRID,
  AD_IF_APART,
  AD_NOT_OWN,
  AD_OWN,
  AD_OWN_IF_APART
} AdExclusion;
void __adlir_add_exclusive_float(float *sum, float term, AdExclusion exclusion);
void __adlir_add_exclusive_double(double *sum, double term, AdExclusion exclusion);
/* These leave zero there. */
float __adlir_take_float(float *adjoint, AdExclusion exclusion);
double __adlir_take_double(double *adjoint, AdExclusion exclusion);
/* Makes all of these atomic on this thread of the host, while it runs a kernel. */
void __adlir_set_contended(bool on);
/* Every thread of a block must call it. */
void __adlir_clear_shared(char *memory, size_t bytes);
/* A block's barriers within a gradient's sweeps, and between the two. */
void __adlir_wait_in_sweep(void);
void __adlir_wait_at_turn(void);

/* Teams of OpenMP threads. Each member runs `body`, with a tape that draws on the caller's. */
typedef void AdTeamBody(void *record, int rank, AdTape *tape);
typedef enum {
  AD_TEAM_ADDS = 1,   /* It runs a reverse sweep. */
  AD_TEAM_TURNS = 2,  /* Only one member may run at a time. */
  AD_TEAM_EVENTS = 4, /* Its events are numbered. */
  AD_TEAM_NESTED = 8  /* Another team of the same request may be running it. */
} AdTeamFlag;
void __adlir_team_run(int size, unsigned flags, AdTeamBody *body, void *record, AdTape *tape,
                      const char *position);
/* The num_threads and if clauses of the next region, and the number of its threads. */
void __adlir_team_want(int size);
int __adlir_team_size(int parallel);
int __adlir_team_rank(void);
/* These stand around a call that may wait for another member. */
void __adlir_team_pause(void);
void __adlir_team_resume(void);
/* A critical section's name, or null for the one that atomic accesses share. */
void __adlir_team_lock(void *name);
void __adlir_team_unlock(void *name);
void __adlir_team_barrier(void);
void __adlir_team_reverse_barrier(const char *position);
/* A recall waits for those of all later events. Each member's reverse sweep starts with its last.
 */
uint64_t __adlir_team_event(void);
void __adlir_team_recall(uint64_t event);
void __adlir_team_recall_last(uint64_t event);

/* A member adds to a shared shadow at the distance that a claim gives. The claim holds until the
 * next barrier, for the floats of that size in AD_CLAIM_BYTES from the address on. Generated code
 * looks among the recent ones first, by size and page. */
enum { AD_CLAIM_BYTES = 4096, AD_RECENT_CLAIMS = 4096 };
typedef struct {
  uintptr_t first; /* The page, and the address's remainder by the size. */
  uintptr_t distance;
} AdClaim;
typedef struct {
  AdClaim pages[2][AD_RECENT_CLAIMS];
} AdClaims;
AdClaims *__adlir_recent_claims(void);
uintptr_t __adlir_claim(uintptr_t address, size_t size);
/* Shared adjoints have to be gathered before they are read, if there may be windows on them. */
void __adlir_gather(void *shadow, size_t bytes);
bool __adlir_has_windows(uintptr_t address, size_t bytes);
/* As __adlir_copy_adjoints, to a shared source. */
void __adlir_copy_shared_adjoints(char *target, char *source, size_t bytes, const char *pattern);
int __adlir_try_copy_shared_adjoints(char *target, char *source, size_t bytes, const char *pattern);

/* The shadow of memory that was there before the request. Zero after a clear. The level is 0, but
 * for an inner request, where it is above that of the requests inside. */
void *__adlir_mirror_in(void *pointer, size_t level, size_t lane);
/* With 0 for both. */
void *__adlir_mirror(void *address);
void __adlir_clear_mirror(void);
void __adlir_clear_inner_mirror(size_t level);
/* The shadow of a new block that such memory may keep. The next clear frees it. */
void *__adlir_mirror_block(size_t bytes);
/* Does nothing for another address. */
void __adlir_free_mirror_block(void *block);
/* Hands the mirror to a tape of split mode. */
void __adlir_keep_mirror(AdSplit *split);
/* `shadow` if it is a heap block to free with `primal`, else null. */
void *__adlir_owned_shadow(void *primal, void *shadow);
/* How many bytes both of them have room for. */
size_t __adlir_usable_size(void *primal, void *shadow);
/* How many a block may grow to in place. Its derivative counts only shadows that are cleared so
 * far. */
size_t __adlir_spare_size(void *block);

/* The place of a function in a table, or `count`. `kept` is the address of a pointer that starts
 * null. */
size_t __adlir_find_target(const void *function, void *const *targets, size_t count, void *kept);
/* Stops the program if this thread holds the pthread_mutex_t, and would wait for itself. */
void __adlir_refuse_held_lock(const void *mutex);
/* The C++ exception that this thread's derivative is passing to a handler. */
void __adlir_hold_exception(void *exception);
int __adlir_has_exception(void);
void *__adlir_take_exception(void);

#ifndef __NVPTX__
long double adlir_lower_powerl(long double x, long double y, long double power);
long double adlir_bessell(long double x, long double order);
long double adlir_neumannl(long double x, long double order), __adlir_lgammal(long double x);
long double adlir_digammal(long double x), adlir_polygammal(long double x, long double order);
#endif

/* Prints the warning, unless its place has had one. */
void __adlir_tie(const char *message);

/* Stops the program unless two Fortran descriptors lay their elements out alike. */
void __adlir_match_descriptors(const void *primal, const void *shadow, const char *name,
                               const char *position);

/* These leave signgam alone. */
double __adlir_lgamma(double x);
float __adlir_lgammaf(float x);

double adlir_digamma(double x);
float adlir_digammaf(float x);
double adlir_polygamma(double x, double order);
float adlir_polygammaf(float x, float order);
double adlir_lower_power(double x, double y, double power);
float adlir_lower_powerf(float x, float y, float power);
double adlir_bessel(double x, double order);
float adlir_besself(float x, float order);
double adlir_neumann(double x, double order);
float adlir_neumannf(float x, float order);

#ifdef __cplusplus
}
#endif

#endif
