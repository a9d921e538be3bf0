/* The tape's bytes at its peak, and the time of the reverse sweep, by source line. A thread of its
 * own samples the lines, since most loops are too short for a clock. */
#include "heap.h"
#include "loop.h"

#include <search.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { PERIOD_NANOSECONDS = 100000, MOST_ROWS = 20 };

typedef struct Line Line;
struct Line {
  Line *next;
  bool snapshots;
  size_t bytes, peak;
  double seconds;
  char *text;
  int shown; /* The length of the text without a column. */
};

/* Consecutive allocations of one line, from `start` on. */
typedef struct {
  Line *line;
  size_t start, bytes;
} Run;

typedef struct {
  const AdTape *tape;
  Run *runs;
  size_t count, capacity;
} Account;

typedef struct Place Place;
struct Place {
  const char *volatile line;
  Place *next;
};

static struct {
  pthread_mutex_t lock;
  void *tree;
  Line *lines;
  size_t line_count, bytes, peak;
  Account own, chunk; /* The request's tape, and that of a chunk that runs again. */
  Line *snapshots;
  Place *places;
  pthread_t sampler;
  bool started, samples;
  atomic_bool ends;
} profile = {PTHREAD_MUTEX_INITIALIZER};

static int compare_texts(const void *left, const void *right) {
  const Line *a = left, *b = right;
  return a->snapshots != b->snapshots ? a->snapshots - b->snapshots : strcmp(a->text, b->text);
}

static Line *line_of(const char *text, bool snapshots) {
  Line wanted = {.snapshots = snapshots, .text = (char *)text},
       **found = (Line **)tfind(&wanted, &profile.tree, compare_texts);
  if (found)
    return *found;
  Line *line = allocate(1, sizeof *line);
  *line =
      (Line){profile.lines, snapshots, .text = checked(strdup(text)), .shown = (int)strlen(text)};
  checked(tsearch(line, &profile.tree, compare_texts));
  if (snapshots && strrchr(text, ':'))
    line->shown = (int)(strrchr(text, ':') - text);
  profile.line_count++;
  return profile.lines = line;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void *sample(void *unused) {
  for (double before = now(); !profile.ends;) {
    nanosleep(&(struct timespec){0, PERIOD_NANOSECONDS}, NULL);
    double elapsed = now() - before;
    before += elapsed;
    pthread_mutex_lock(&profile.lock);
    for (const Place *place = profile.places; place; place = place->next) {
      const char *text = place->line;
      if (text)
        line_of(text, false)->seconds += elapsed;
    }
    pthread_mutex_unlock(&profile.lock);
  }
  return unused;
}

/* It comes before any bytes are taken away. */
static void note_peak(void) {
  if (profile.bytes <= profile.peak)
    return;
  profile.peak = profile.bytes;
  for (Line *line = profile.lines; line; line = line->next)
    line->peak = line->bytes;
}

static void change_bytes(Line *line, size_t from, size_t to) {
  if (to < from)
    note_peak();
  line->bytes += to - from;
  profile.bytes += to - from;
}

static void give_back(Account *account, size_t from) {
  for (; account->count; account->count--) {
    Run *run = &account->runs[account->count - 1];
    size_t kept = from > run->start ? from - run->start : 0;
    kept = kept < run->bytes ? kept : run->bytes;
    change_bytes(run->line, run->bytes, kept);
    run->bytes = kept;
    if (kept)
      return;
  }
}

typedef struct {
  const Line *line;
  double amount;
} Row;

static int compare_rows(const void *left, const void *right) {
  const Row *a = left, *b = right;
  return (a->amount < b->amount) - (a->amount > b->amount);
}

static void print_table(const char *title, const char *unit, bool times) {
  Row *rows = allocate(profile.line_count, sizeof *rows), *row = rows;
  double total = 0;
  for (const Line *line = profile.lines; line; line = line->next, total += row++->amount)
    *row = (Row){line, times ? 1e3 * line->seconds : (double)line->peak / 1024};
  qsort(rows, profile.line_count, sizeof *rows, compare_rows);
  fprintf(stderr, "%s: %.1f %s\n", title, total, unit);
  for (size_t i = 0; i < profile.line_count && i < MOST_ROWS && rows[i].amount > 0; i++)
    fprintf(stderr, "%12.1f %-3s %5.1f%%  %.*s%s\n", rows[i].amount, unit,
            100 * rows[i].amount / total, rows[i].line->shown, rows[i].line->text,
            rows[i].line->snapshots ? " (snapshots)" : "");
  free(rows);
}

static void print_profile(void) {
  profile.ends = true;
  if (profile.samples)
    pthread_join(profile.sampler, NULL);
  pthread_mutex_lock(&profile.lock);
  note_peak();
  print_table("The tape at its peak", "KiB", false);
  print_table("The loops of the reverse sweep", "ms", true);
  pthread_mutex_unlock(&profile.lock);
}

/* The program's signals stay with its own threads. */
static void start(void) {
  if (profile.started)
    return;
  sigset_t all, old;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &old);
  profile.samples = pthread_create(&profile.sampler, NULL, sample, NULL) == 0;
  pthread_sigmask(SIG_SETMASK, &old, NULL);
  profile.started = true;
  atexit(print_profile);
}

const char *volatile *__adlir_profile_line(void) {
  static _Thread_local Place *own;
  if (!own) {
    own = allocate(1, sizeof *own);
    pthread_mutex_lock(&profile.lock);
    start();
    own->next = profile.places;
    profile.places = own;
    pthread_mutex_unlock(&profile.lock);
  }
  return &own->line;
}

static void count_snapshots(const AdRequest *request) {
  const char *position = request && request->last_untaped ? request->last_untaped->position : NULL;
  Line *line = position ? line_of(position, true) : NULL;
  if (profile.snapshots && profile.snapshots != line)
    change_bytes(profile.snapshots, profile.snapshots->bytes, 0);
  profile.snapshots = line;
  if (line)
    change_bytes(line, line->bytes, request->loop_bytes);
}

/* What a tape has given back shows in where it goes on. A team's members draw on their lender's. */
void __adlir_profile_bytes(const char *text, const AdTape *tape, size_t bytes) {
  const AdRequest *request = __adlir_requester()->request;
  pthread_mutex_lock(&profile.lock);
  start();
  Account *account = request && request->running ? &profile.chunk : &profile.own;
  const Run *last = account->count ? &account->runs[account->count - 1] : NULL;
  size_t from = !tape->lent ? __adlir_tape_bytes(tape) : last ? last->start + last->bytes : 0;
  if (account == &profile.own)
    give_back(&profile.chunk, 0);
  if (!tape->lent)
    give_back(account, tape == account->tape ? from : 0);
  account->tape = tape->lent ? account->tape : tape;
  count_snapshots(request);
  Line *line = line_of(text, false);
  account->runs = reserve(account->runs, &account->capacity, account->count + 1, sizeof(Run));
  Run *run = &account->runs[account->count];
  if (account->count && run[-1].line == line && run[-1].start + run[-1].bytes == from)
    run--;
  else
    account->runs[account->count++] = (Run){line, from};
  bytes = (bytes + 7) & ~(size_t)7;
  run->bytes += bytes;
  change_bytes(line, 0, bytes);
  pthread_mutex_unlock(&profile.lock);
}
