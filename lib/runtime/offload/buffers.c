/* Buffers, which have a host and a device copy, given a GPU.
 *
 * The host's pages are protected while its copy is stale, or equal to the device's. So its first
 * read or write faults, and the handler fetches the contents or notes that the device's are stale.
 * Programs, and the reverse sweeps made of them, need not declare accesses to a buffer. */
#include "internal.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static struct {
  Buffer **items; /* By address. */
  size_t count, capacity;
} buffers;
static struct sigaction outer_handler;

/* The number of buffers that start at or before the pointer. */
static size_t place_of(const void *pointer) {
  size_t low = 0, high = buffers.count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if ((uintptr_t)buffers.items[middle]->host <= (uintptr_t)pointer)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

/* A spare byte keeps a pointer past one buffer out of the next. */
static size_t room_for(size_t size) { return size + 1; }

Buffer *__adlir_find_buffer(const void *pointer) {
  size_t at = place_of(pointer);
  Buffer *buffer = at ? buffers.items[at - 1] : NULL;
  return buffer && (uintptr_t)pointer - (uintptr_t)buffer->host <= buffer->size ? buffer : NULL;
}

static void set_fresh(Offload *o, Buffer *buffer, Whereabouts fresh) {
  static const int access[] = {
      [ON_HOST] = PROT_READ | PROT_WRITE, [ON_BOTH] = PROT_READ, [ON_DEVICE] = PROT_NONE};
  if (buffer->host && buffer->fresh != fresh &&
      mprotect(buffer->host, room_for(buffer->size), access[fresh]))
    __adlir_stop(o, "cannot protect a buffer: %s", strerror(errno));
  buffer->fresh = fresh;
  if (fresh != ON_BOTH) {
    __adlir_release_buffer(o, buffer->snapshot);
    buffer->snapshot = NULL;
  }
}

void __adlir_read_buffer(Offload *o, Buffer *buffer, void *to) {
  if (!o->report.on_gpu) {
    memcpy(to, buffer->host, buffer->size);
    return;
  }
  __adlir_require(o, o->cuda.to_host(to, buffer->device, buffer->size),
                  "running it or an earlier one");
  o->report.bytes_to_host += buffer->size;
}

static void fetch(Offload *o, Buffer *buffer) {
  __adlir_read_buffer(o, buffer, buffer->alias);
  set_fresh(o, buffer, ON_BOTH);
}

static void pass_on(int number, siginfo_t *info, void *context) {
  if (outer_handler.sa_flags & SA_SIGINFO)
    outer_handler.sa_sigaction(number, info, context);
  else if (outer_handler.sa_handler != SIG_DFL && outer_handler.sa_handler != SIG_IGN)
    outer_handler.sa_handler(number);
  else if (signal(number, SIG_DFL) != SIG_ERR)
    raise(number);
}

/* It runs only in place of the access that faulted, so it may call what that code could. */
static void handle_fault(int number, siginfo_t *info, void *context) {
  int error = errno;
  Offload *o = __adlir_enter();
  Buffer *buffer = info->si_code == SEGV_ACCERR ? __adlir_find_buffer(info->si_addr) : NULL;
  if (buffer && buffer->fresh == ON_DEVICE)
    fetch(o, buffer);
  else if (buffer)
    set_fresh(o, buffer, ON_HOST);
  __adlir_leave();
  errno = error;
  if (!buffer)
    pass_on(number, info, context);
}

static void watch_faults(void) {
  struct sigaction handler = {.sa_sigaction = handle_fault, .sa_flags = SA_SIGINFO}, present;
  sigaction(SIGSEGV, NULL, &present);
  if (present.sa_sigaction != handle_fault)
    sigaction(SIGSEGV, &handler, &outer_handler);
}

static char *map_file(int file, size_t bytes) {
  void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  return pages == MAP_FAILED ? NULL : pages;
}

/* Other threads must not see the contents half copied, so they are written via a second mapping. */
static bool map_twice(Buffer *buffer) {
  int file = memfd_create("adlir-buffer", MFD_CLOEXEC);
  size_t bytes = room_for(buffer->size);
  if (file >= 0 && !ftruncate(file, (off_t)bytes) && (buffer->alias = map_file(file, bytes)))
    buffer->host = map_file(file, bytes);
  if (file >= 0)
    close(file);
  return buffer->host;
}

static Buffer *new_buffer(size_t size) {
  Buffer *buffer = allocate(1, sizeof *buffer);
  *buffer = (Buffer){.size = size, .users = 1};
  return buffer;
}

void __adlir_release_buffer(Offload *o, Buffer *buffer) {
  if (!buffer || --buffer->users)
    return;
  __adlir_release_buffer(o, buffer->snapshot);
  if (buffer->device)
    __adlir_require(o, o->cuda.free(buffer->device), "running it or an earlier one");
  if (buffer->alias) {
    munmap(buffer->alias, room_for(buffer->size));
    munmap(buffer->host, room_for(buffer->size));
  } else {
    free(buffer->host);
  }
  free(buffer);
}

static void add_buffer(Buffer *buffer) {
  size_t at = place_of(buffer->host);
  buffers.items = (Buffer **)reserve((void *)buffers.items, &buffers.capacity, buffers.count + 1,
                                     sizeof(Buffer *));
  for (size_t i = buffers.count++; i > at; i--)
    buffers.items[i] = buffers.items[i - 1];
  buffers.items[at] = buffer;
}

void *ad_alloc(size_t bytes) {
  Offload *o = __adlir_enter();
  Buffer *buffer = new_buffer(bytes);
  if (bytes < SIZE_MAX / 4 && o->report.on_gpu && map_twice(buffer))
    watch_faults();
  else if (bytes < SIZE_MAX / 4 && !o->report.on_gpu)
    buffer->host = calloc(room_for(bytes), 1);
  void *memory = buffer->host;
  if (memory)
    add_buffer(buffer);
  else
    __adlir_release_buffer(o, buffer);
  __adlir_leave();
  return memory;
}

void ad_free(void *memory) {
  if (!memory)
    return;
  Offload *o = __adlir_enter();
  Buffer *buffer = __adlir_find_buffer(memory);
  if (!buffer || buffer->host != memory)
    __adlir_fail("error: ad_free was given a pointer that is not from ad_alloc");
  for (size_t i = place_of(memory); i < buffers.count; i++)
    buffers.items[i - 1] = buffers.items[i];
  buffers.count--;
  __adlir_release_buffer(o, buffer);
  __adlir_leave();
}

void ad_to_host(const void *memory) {
  Offload *o = __adlir_enter();
  Buffer *buffer = o->report.on_gpu ? __adlir_find_buffer(memory) : NULL;
  if (buffer && buffer->fresh == ON_DEVICE)
    fetch(o, buffer);
  if (buffer)
    set_fresh(o, buffer, ON_HOST);
  __adlir_leave();
}

static void allocate_on_device(Offload *o, Buffer *buffer) {
  if (!buffer->device)
    __adlir_require(o, o->cuda.allocate(&buffer->device, buffer->size ? buffer->size : 1),
                    "allocating a buffer");
}

uintptr_t __adlir_use_buffer(Offload *o, Buffer *buffer, bool written) {
  if (!o->report.on_gpu)
    return (uintptr_t)buffer->host;
  allocate_on_device(o, buffer);
  if (buffer->fresh == ON_HOST) {
    set_fresh(o, buffer, ON_BOTH);
    __adlir_require(o, o->cuda.to_device(buffer->device, buffer->alias, buffer->size),
                    "copying a buffer");
    o->report.bytes_to_device += buffer->size;
  }
  if (written)
    set_fresh(o, buffer, ON_DEVICE);
  return buffer->device;
}

void __adlir_overwrite_buffer(Offload *o, Buffer *buffer, Buffer *from) {
  uintptr_t source = __adlir_use_buffer(o, from, false);
  if (o->report.on_gpu)
    __adlir_require(o, o->cuda.copy(buffer->device, source, buffer->size), "copying a buffer");
  else
    memcpy(buffer->host, from->host, buffer->size);
}

Buffer *__adlir_private_buffer(Offload *o, Buffer *model, size_t size) {
  Buffer *buffer = new_buffer(size);
  buffer->fresh = ON_DEVICE;
  if (o->report.on_gpu)
    allocate_on_device(o, buffer);
  else
    buffer->host = allocate(size, 1);
  if (model)
    __adlir_overwrite_buffer(o, buffer, model);
  else if (o->report.on_gpu)
    __adlir_require(o, o->cuda.fill(buffer->device, 0, size), "clearing a buffer");
  return buffer;
}

/* Without a GPU writes are not tracked, so the contents are compared. */
Buffer *__adlir_snapshot(Offload *o, Buffer *buffer) {
  if (!buffer->snapshot ||
      (!o->report.on_gpu && memcmp(buffer->snapshot->host, buffer->host, buffer->size) != 0)) {
    __adlir_release_buffer(o, buffer->snapshot);
    buffer->snapshot = NULL;
    buffer->snapshot = __adlir_private_buffer(o, buffer, buffer->size);
  }
  buffer->snapshot->users++;
  return buffer->snapshot;
}
