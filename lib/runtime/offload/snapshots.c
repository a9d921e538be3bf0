/* Has a checkpointed loop's snapshots hold the buffers that its steps use. They are kept on the
 * host, so that a device holds only one chunk's versions. */
#include "internal.h"
#include "runtime/core/loop.h"

bool __adlir_in_steps(void) { return __adlir_running_loop(); }

void __adlir_touch_place(Offload *o, Place place, Block bytes) {
  __adlir_wait(o);
  __adlir_touch_piece(__adlir_loop_state(),
                      is_on_device(place)
                          ? (AdPiece){place.whole.begin, place.whole.size, __adlir_device_copy}
                          : (AdPiece){bytes.begin, bytes.size});
}

void __adlir_device_touch(const void *memory, size_t bytes) {
  if (!__adlir_in_steps())
    return;
  Offload *o = __adlir_enter();
  Place place = __adlir_locate(o, memory);
  __adlir_touch_place(o, place, (Block){place.address, bytes});
  __adlir_leave();
}

void __adlir_count_version(size_t bytes) {
  AdRequest *request = __adlir_requester()->request;
  if (!request || request->running)
    return;
  request->heap_bytes += bytes;
  __adlir_account(request, 0);
}
