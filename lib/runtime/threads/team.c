/* Runs a function in each thread of an OpenMP team, and keeps the order of a team's two sweeps.
 * Only programs whose derivatives use OpenMP link this file, and with it libomp. */
#include "runtime/core/thread.h"

#include <limits.h>
#include <sched.h>
#include <stdatomic.h>
#include <strings.h>
#include <unistd.h>

typedef struct {
  int32_t reserved, flags, more[2];
  const char *source;
} OpenMpPlace;

int32_t __kmpc_global_thread_num(const OpenMpPlace *place);
void __kmpc_push_num_threads(const OpenMpPlace *place, int32_t thread, int32_t count);
void __kmpc_fork_call(const OpenMpPlace *place, int32_t count, void (*run)(void), ...);
void __kmpc_barrier(const OpenMpPlace *place, int32_t thread);
void __kmpc_critical(const OpenMpPlace *place, int32_t thread, void *name);
void __kmpc_end_critical(const OpenMpPlace *place, int32_t thread, void *name);
int omp_get_thread_num(void), omp_get_num_threads(void), omp_get_max_threads(void);
int omp_get_active_level(void), omp_get_max_active_levels(void), omp_get_thread_limit(void);
int omp_get_dynamic(void), omp_get_level(void), omp_get_num_procs(void), kmp_get_library(void);
int omp_get_team_size(int level), omp_get_ancestor_thread_num(int level);
void omp_set_dynamic(int on), omp_set_max_active_levels(int levels);

static const OpenMpPlace nowhere = {.flags = 2, .source = ";unknown;unknown;0;0;;"};
enum { SPINS = 200, USAGES = 61 };

typedef struct {
  int size;
  AdTeamBody *body;
  void *record;
  const char *position;
  AdThread *requester;
  AdTape *tape;
  pthread_mutex_t tape_lock;
  pthread_mutex_t *turn;   /* Held by the one thread that runs; null if all do. */
  AdLedger *ledger;        /* Null unless the team has one of its own. */
  AdShare *borrowed;       /* A nested team adds as the thread that made it does. */
  _Atomic uint64_t *clock; /* The number of events that have not been reversed. */
  bool owns_clock;
  bool dynamic; /* What the program has set, which the members inherit. */
  bool started;
} Team;

typedef struct {
  Team *team;
  int rank;
  AdShare *share;
} Member;

/* How much tape this thread took when it last ran a body. */
typedef struct {
  AdTeamBody *body;
  size_t bytes;
} Usage;

static _Thread_local Usage usages[USAGES];
static _Thread_local Member member;
static _Thread_local int wanted_size;

static _Noreturn void fail_at(const char *position, const char *text) {
  __adlir_failf("%s: error: %s [ad-unsupported]", position, text);
}

void __adlir_team_want(int size) { wanted_size = size; }

static int device_limit = INT_MAX;

/* libomp has no call that tells this limit of its own. */
static void read_device_limit(void) {
  const char *text = getenv("KMP_DEVICE_THREAD_LIMIT");
  text = text ? text : getenv("KMP_ALL_THREADS");
  long limit = !text ? 0 : strcasecmp(text, "all") ? strtol(text, NULL, 10) : omp_get_num_procs();
  device_limit = limit > 0 && limit < INT_MAX ? (int)limit : INT_MAX;
}

static int thread_limit(void) {
  enum { SERIAL_LIBRARY = 1 };
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, read_device_limit);
  int limit = kmp_get_library() == SERIAL_LIBRARY ? 1 : omp_get_thread_limit();
  return limit < device_limit ? limit : device_limit;
}

/* Each team divides its part of the limit among its members. So nested teams never compete, and one
 * that is reversed finds its threads free, whichever others are running by then. */
static int own_part(int limit) {
  for (int level = 1; level <= omp_get_level(); level++) {
    int size = omp_get_team_size(level);
    limit = limit / size + (omp_get_ancestor_thread_num(level) < limit % size);
  }
  return limit > 1 ? limit : 1;
}

/* Both sweeps need the same number of threads, so it is fixed before either runs. */
int __adlir_team_size(int parallel) {
  int size = wanted_size > 0 ? wanted_size : omp_get_max_threads();
  wanted_size = 0;
  if (!parallel || omp_get_active_level() >= omp_get_max_active_levels())
    return 1;
  int most = own_part(thread_limit());
  return size < most ? size : most;
}

int __adlir_team_rank(void) { return member.rank; }

void __adlir_team_pause(void) {
  if (member.team && member.team->turn)
    pthread_mutex_unlock(member.team->turn);
}

void __adlir_team_resume(void) {
  if (member.team && member.team->turn)
    pthread_mutex_lock(member.team->turn);
}

static void wait_a_little(int *spins) {
  if (++*spins < SPINS)
    __builtin_ia32_pause();
  else
    sched_yield();
}

static atomic_bool atomics_lock;

void __adlir_team_lock(void *name) {
  __adlir_team_pause();
  if (name)
    __kmpc_critical(&nowhere, __kmpc_global_thread_num(&nowhere), name);
  for (int spins = 0; !name && (atomics_lock || atomic_exchange(&atomics_lock, true));)
    wait_a_little(&spins);
  __adlir_team_resume();
}

void __adlir_team_unlock(void *name) {
  if (name)
    __kmpc_end_critical(&nowhere, __kmpc_global_thread_num(&nowhere), name);
  else
    atomic_store_explicit(&atomics_lock, false, memory_order_release);
}

void __adlir_team_barrier(void) {
  __adlir_team_pause();
  __kmpc_barrier(&nowhere, __kmpc_global_thread_num(&nowhere));
  __adlir_team_resume();
}

void __adlir_team_reverse_barrier(const char *position) {
  if (!member.team && omp_get_num_threads() > 1)
    fail_at(position, "this barrier waits for threads outside the derivative; differentiate the "
                      "function that holds the parallel region");
  if (member.team && member.team->ledger)
    __adlir_settle(member.share, __adlir_team_barrier);
  else
    __adlir_team_barrier();
}

/* A thread that polls must let the others have their turns. */
uint64_t __adlir_team_event(void) {
  const Team *team = member.team;
  if (team && team->turn) {
    __adlir_team_pause();
    sched_yield();
    __adlir_team_resume();
  }
  return team && team->clock ? ++*team->clock : 0;
}

void __adlir_team_recall(uint64_t event) {
  if (!event)
    return;
  _Atomic uint64_t *clock = member.team->clock;
  if (*clock != event) {
    __adlir_team_pause();
    for (int spins = 0; *clock != event;)
      wait_a_little(&spins);
    __adlir_team_resume();
  }
  atomic_store_explicit(clock, event - 1, memory_order_release);
}

void __adlir_team_recall_last(uint64_t event) {
  const Team *team = member.team;
  if (team->owns_clock) {
    for (uint64_t seen = *team->clock;
         seen < event && !atomic_compare_exchange_weak(team->clock, &seen, event);)
      continue;
    __adlir_team_barrier();
  }
  __adlir_team_recall(event);
}

/* The frees that it deferred to the end of the request. */
static void hand_over_releases(Team *team, const AdTape *own) {
  if (!own->releases)
    return;
  pthread_mutex_lock(&team->tape_lock);
  __adlir_tape_adopt(team->tape, own);
  pthread_mutex_unlock(&team->tape_lock);
}

static void run_member(const int32_t *thread, const int32_t *bound, Team *team) {
  (void)thread;
  (void)bound;
  if (omp_get_num_threads() != team->size)
    return;
  if (team->dynamic)
    omp_set_dynamic(true);
  Member outer = member;
  int rank = omp_get_thread_num();
  if (!rank)
    team->started = true;
  member = (Member){team, rank,
                    team->ledger ? __adlir_ledger_share(team->ledger, rank) : team->borrowed};
  AdShare *outer_share = __adlir_use_share(member.share);
  AdThread *outer_requester = __adlir_work_for(team->requester);
  Usage *usage = &usages[(uintptr_t)team->body / sizeof(Usage) % USAGES];
  AdLentTape own = {{.lent = true},
                    team->tape,
                    &team->tape_lock,
                    usage->body == team->body ? usage->bytes : 0,
                    team->ledger};
  __adlir_team_resume();
  team->body(team->record, rank, team->size > 1 ? &own.tape : team->tape);
  __adlir_team_pause();
  if (team->ledger)
    __adlir_settle(member.share, __adlir_team_barrier);
  *usage = (Usage){team->body, own.tape.capacity - (size_t)(own.tape.end - own.tape.top)};
  hand_over_releases(team, &own.tape);
  __adlir_work_for(outer_requester);
  __adlir_use_share(outer_share);
  member = outer;
}

/* Asks for all its threads, whatever the program has allowed since their number was chosen. */
static void try_team(Team *team) {
  int levels = omp_get_max_active_levels();
  bool too_deep = team->size > 1 && omp_get_active_level() >= levels;
  if (team->dynamic)
    omp_set_dynamic(false);
  if (too_deep)
    omp_set_max_active_levels(omp_get_active_level() + 1);
  __kmpc_push_num_threads(&nowhere, __kmpc_global_thread_num(&nowhere), team->size);
  __kmpc_fork_call(&nowhere, 1, (void (*)(void))run_member, team);
  if (too_deep)
    omp_set_max_active_levels(levels);
  if (team->dynamic)
    omp_set_dynamic(true);
}

/* Teams outside the derivative may be holding the threads for a while. */
static void fork_team(Team *team) {
  enum { PAUSE_MICROSECONDS = 1000, ATTEMPTS = 10000 };
  team->dynamic = omp_get_dynamic();
  try_team(team);
  for (int attempt = 0; !team->started; attempt++) {
    if (attempt == ATTEMPTS)
      fail_at(team->position, "OpenMP keeps giving this region fewer threads than its limits "
                              "promised; set OMP_THREAD_LIMIT to the number that it has");
    usleep(PAUSE_MICROSECONDS);
    try_team(team);
  }
}

void __adlir_team_run(int size, unsigned flags, AdTeamBody *body, void *record, AdTape *tape,
                      const char *position) {
  pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
  _Atomic uint64_t clock = 0;
  Team team = {size, body, record, position, __adlir_requester(), tape, PTHREAD_MUTEX_INITIALIZER};
  const Team *outer = flags & AD_TEAM_NESTED ? member.team : NULL;
  if (outer) {
    team.turn = outer->turn;
    team.clock = outer->clock;
    team.borrowed = member.share;
  }
  bool shares_turn = team.turn;
  if (!shares_turn && size > 1 && ((flags & AD_TEAM_TURNS) || team.borrowed))
    team.turn = &turn;
  team.owns_clock = !team.clock && (flags & AD_TEAM_EVENTS);
  team.clock = team.owns_clock ? &clock : team.clock;
  if (!team.turn && size > 1 && (flags & AD_TEAM_ADDS))
    team.ledger = __adlir_ledger_open(size);
  if (shares_turn)
    __adlir_team_pause();
  fork_team(&team);
  if (shares_turn)
    __adlir_team_resume();
  if (team.ledger)
    __adlir_keep_ledger(team.ledger);
}
