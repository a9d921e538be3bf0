/* Starting a persistent request is a send or a receive with the arguments that it was made with.
 * One that is made inside a derivative is given its buffer's shadows then. For an older one they
 * are found from the buffer's address, when it is first started. */
#include "pairs.h"

#include <search.h>
#include <string.h>

/* A persistent request, as one derivative sees it. */
typedef struct {
  Persistent made;
  Attachment attached;
  size_t bytes;
  const char *obstacle; /* To starting it. */
} Binding;

/* Replays may need a binding, and the handle that leads to it, until the derivative ends. */
typedef struct {
  Record record;
  Binding *binding;
  Request request; /* To be freed; may be null. */
} Retired;

static void discard_retired(Record *record) {
  Retired *retired = (Retired *)record;
  if (retired->request)
    MPI_Request_free(&retired->request);
  if (retired->binding)
    free(retired->binding->attached.shadows);
  free(retired->binding);
  free(retired);
}

static void retire(Binding *binding, Request request) {
  if (binding)
    __adlir_free_own_type(&binding->made);
  Retired *retired = allocate(1, sizeof *retired);
  *retired = (Retired){{.discard = discard_retired}, binding, request};
  __adlir_keep_record(&retired->record);
}

static void retire_binding(void *binding) { retire(binding, 0); }

static void unbind_all(AdMessages *m) {
  tdestroy(m->bindings, retire_binding);
  m->bindings = NULL;
}

static Binding *find_binding(Request handle) {
  AdMessages *m = __adlir_messages();
  Binding **entry = m ? tfind(&handle, &m->bindings, __adlir_compare_handles) : NULL;
  return entry ? *entry : NULL;
}

static Binding *take_binding(Request handle) {
  Binding *binding = find_binding(handle);
  if (binding)
    tdelete(binding, &__adlir_messages()->bindings, __adlir_compare_handles);
  return binding;
}

static Binding *add_binding(Persistent made) {
  AdMessages *m = __adlir_messages();
  if (find_binding(made.handle))
    retire(take_binding(made.handle), 0);
  Binding *binding = allocate(1, sizeof *binding);
  binding->made = made;
  binding->made.peer.persistent = true;
  binding->bytes = made.peer.rank == PROC_NULL ? 0 : __adlir_span(made.count, made.type);
  checked(tsearch(binding, &m->bindings, __adlir_compare_handles));
  m->unbind = unbind_all;
  return binding;
}

int __adlir_MPI_persist(const void *buffer, int count, Datatype type, int rank, int tag, Comm comm,
                        Request *request, SendMode mode) {
  static BeginSend *const makers[] = {MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init,
                                      MPI_Rsend_init};
  Attachment attached = __adlir_take_attachment(mode == RECEIVING);
  bool replays = __adlir_replays();
  int error = replays ? 0
              : mode == RECEIVING
                  ? MPI_Recv_init((void *)buffer, count, type, rank, tag, comm, request)
                  : makers[mode](buffer, count, type, rank, tag, comm, request);
  Binding *binding = NULL;
  if (!replays && !error && __adlir_messages())
    binding = add_binding(
        __adlir_with_own_type((Persistent){*request, NULL, count, type, {rank, tag, comm}, mode}));
  __adlir_log(request, sizeof *request);
  __adlir_log(&binding, sizeof binding);
  free(binding ? binding->attached.shadows : attached.shadows);
  if (binding) {
    binding->made.buffer = (char *)buffer;
    binding->attached = attached;
  }
  return __adlir_end_call(error, NULL);
}

static void find_shadows(Binding *binding) {
  unsigned contents = __adlir_contents(binding->made.type);
  binding->attached.absolute = !binding->made.buffer;
  if (contents == HOLDS_INTEGERS || !binding->bytes || binding->attached.absolute)
    return;
  Location found =
      __adlir_locate_held(binding->made.buffer, binding->bytes, binding->made.mode == RECEIVING);
  binding->made.buffer = found.buffer;
  binding->attached.shadows = found.shadows;
  if (found.unsure && has_floats(contents))
    binding->obstacle = "cannot tell which argument, if any, holds the buffer of this persistent "
                        "request; make the request inside the function that is differentiated "
                        "[ad-unsupported]";
}

static Binding *find_or_bind(Request handle) {
  Binding *binding = find_binding(handle);
  Persistent made;
  if (binding || !__adlir_messages())
    return binding;
  if (__adlir_find_persistent(handle, &made)) {
    binding = add_binding(made);
    find_shadows(binding);
  }
  return binding;
}

static const Binding *binding_of(Request handle) {
  Binding *binding = NULL;
  return LOGGED(binding, find_or_bind(handle));
}

void *__adlir_MPI_awaited(Request request) {
  const Binding *binding = binding_of(request);
  return binding ? binding->made.buffer : NULL;
}

ptrdiff_t __adlir_MPI_awaited_bytes(Request request) {
  const Binding *binding = binding_of(request);
  return binding && binding->made.mode == RECEIVING ? (ptrdiff_t)binding->bytes : 0;
}

/* Each message has its own copy. */
static Attachment attachment_for(const Binding *binding, Attachment place) {
  size_t lanes = __adlir_messages()->lanes;
  place.muted |= binding->attached.muted;
  place.absolute = binding->attached.absolute;
  place.shared = __adlir_part() != AD_ALONE;
  if (binding->attached.shadows && (!place.muted || binding->made.mode == RECEIVING))
    place.shadows = memcpy(allocate(lanes, sizeof *place.shadows), binding->attached.shadows,
                           lanes * sizeof *place.shadows);
  return place;
}

int __adlir_MPI_start(Request request) {
  Attachment place = __adlir_take_attachment(false);
  const Binding *binding = binding_of(request);
  if (!binding && __adlir_messages() && !place.muted)
    __adlir_message_fail(&place, "this persistent request is a collective's, or was made where "
                                 "Adlir could not see it; wrap the call in ad_no_diff() if it has "
                                 "no derivative [ad-unsupported]");
  if (!binding)
    return __adlir_end_call(__adlir_replays() ? 0 : MPI_Start(&request), NULL);
  if (binding->obstacle && !place.muted)
    __adlir_message_fail(&place, binding->obstacle);
  Persistent made = binding->made;
  Attachment attached = attachment_for(binding, place);
  return made.mode == RECEIVING
             ? __adlir_receive(attached, made.buffer, made.count, made.type, made.peer, &request)
             : __adlir_send(attached, made.buffer, made.count, made.type, made.peer, &request,
                            made.mode);
}

int __adlir_MPI_free_request(Request request) {
  if (!__adlir_replays())
    retire(take_binding(request), __adlir_disown(request) ? 0 : request);
  return __adlir_end_call(0, NULL);
}
