/* The ties that derivatives have met. Each place is printed once, and listed until it is taken. */
#include "adlir/results.h"
#include "thread.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

typedef struct Tie Tie;
struct Tie {
  Tie *next;
  bool listed;
  char place[];
};

/* A loop may meet the same tie all the time, so the listed ones' messages are cached by address. */
enum { CACHED = 127 };
static const char *_Atomic cache[CACHED];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Tie *ties;

static Tie *find_or_print(const char *message) {
  size_t length = (size_t)(strstr(message, ": warning: ") - message);
  Tie **link = &ties;
  for (; *link; link = &(*link)->next)
    if (strlen((*link)->place) == length && memcmp((*link)->place, message, length) == 0)
      return *link;
  fprintf(stderr, "%s\n", message);
  *link = calloc(1, sizeof **link + length + 1);
  if (*link)
    memcpy((*link)->place, message, length);
  return *link;
}

static void list_tie(const char *message, const char *_Atomic *cached) {
  pthread_mutex_lock(&lock);
  Tie *tie = find_or_print(message);
  if (tie)
    tie->listed = true;
  if (cached)
    atomic_store(cached, message);
  pthread_mutex_unlock(&lock);
}

void __adlir_tie(const char *message) {
  const char *_Atomic *cached = &cache[(uintptr_t)message % CACHED];
  if (atomic_load_explicit(cached, memory_order_relaxed) != message)
    list_tie(message, cached);
}

void __adlir_doubt(const char *message) { list_tie(message, NULL); }

size_t ad_take_ties(const char **places, size_t room) {
  size_t count = 0;
  pthread_mutex_lock(&lock);
  for (Tie *tie = ties; tie; tie = tie->next) {
    if (tie->listed && count < room)
      places[count] = tie->place;
    count += tie->listed;
    tie->listed = false;
  }
  for (int i = 0; i < CACHED; i++)
    atomic_store(&cache[i], NULL);
  pthread_mutex_unlock(&lock);
  return count;
}
