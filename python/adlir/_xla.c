/* The one handler of XLA's FFI, which runs any entry of the Python package on XLA's buffers.
 *
 * Its attribute is an array of words: the entry, the function that guards it, the number of batch
 * axes, and then a pair for each word of the entry's frame. The buffers are the operands and then
 * the results. A buffer may have the extent 1 along a batch axis, and then serves all of it. */
#include "adlir/hosted.h"
#include "xla/ffi/api/c_api.h"

#include <stdlib.h>
#include <string.h>

enum { ENTRY, GUARD, AXES, FIRST_PAIR };
/* The second of a pair is the word, or a buffer. For its contents, the first is their size. */
enum { CONSTANT = -1, ADDRESS = 0 };

typedef const char *Guard(AdEntry *entry, void *frame);

static const XLA_FFI_Buffer *buffer_at(const XLA_FFI_CallFrame *call, int64_t at) {
  return at < call->args.size ? call->args.args[at] : call->rets.rets[at - call->args.size];
}

static size_t element_size(XLA_FFI_DataType type) {
  switch (type) {
  case XLA_FFI_DataType_PRED:
  case XLA_FFI_DataType_S8:
  case XLA_FFI_DataType_U8:
    return 1;
  case XLA_FFI_DataType_S16:
  case XLA_FFI_DataType_U16:
    return 2;
  case XLA_FFI_DataType_S32:
  case XLA_FFI_DataType_U32:
  case XLA_FFI_DataType_F32:
    return 4;
  default:
    return type == XLA_FFI_DataType_C128 ? 16 : 8;
  }
}

/* The part of a buffer that belongs to one item of the batch, whose extents `whole` has. */
static char *item_of(const XLA_FFI_Buffer *buffer, const int64_t *whole, int64_t axes,
                     int64_t item) {
  int64_t offset = 0, stride = (int64_t)element_size(buffer->dtype);
  for (int64_t axis = buffer->rank - 1; axis >= 0; stride *= buffer->dims[axis--])
    if (axis < axes) {
      offset += item % whole[axis] % buffer->dims[axis] * stride;
      item /= whole[axis];
    }
  return (char *)buffer->data + offset;
}

static const char *run_batch(const XLA_FFI_CallFrame *call, const int64_t *layout, size_t words,
                             int64_t *frame) {
  const int64_t *whole = buffer_at(call, call->args.size)->dims, *pairs = layout + FIRST_PAIR;
  int64_t items = 1;
  for (int64_t axis = 0; axis < layout[AXES]; axis++)
    items *= whole[axis];
  const char *message = NULL;
  for (int64_t item = 0; item < items && !message; item++) {
    for (size_t i = 0; i < words; i++) {
      int64_t kind = pairs[2 * i], value = pairs[2 * i + 1];
      char *data =
          kind == CONSTANT ? NULL : item_of(buffer_at(call, value), whole, layout[AXES], item);
      frame[i] = kind == CONSTANT ? value : (int64_t)data;
      if (kind > ADDRESS)
        memcpy(&frame[i], data, (size_t)kind);
    }
    message = ((Guard *)layout[GUARD])((AdEntry *)layout[ENTRY], frame);
  }
  return message;
}

XLA_FFI_Error *handle(XLA_FFI_CallFrame *call) {
  if (call->extension_start && call->extension_start->type == XLA_FFI_Extension_Metadata) {
    XLA_FFI_Metadata *about = ((XLA_FFI_Metadata_Extension *)call->extension_start)->metadata;
    about->api_version = (XLA_FFI_Api_Version){XLA_FFI_Api_Version_STRUCT_SIZE, NULL,
                                               XLA_FFI_API_MAJOR, XLA_FFI_API_MINOR};
    about->traits = 0;
    return NULL;
  }
  const XLA_FFI_Array *layout = call->attrs.attrs[0];
  size_t words = (layout->size - FIRST_PAIR) / 2;
  int64_t *frame = calloc(words + 1, sizeof *frame);
  const char *message = frame ? run_batch(call, layout->data, words, frame) : "out of memory";
  if (!message) {
    free(frame);
    return NULL;
  }
  /* The frame stays, since a thread of the failed call may still read it. */
  return call->api->XLA_FFI_Error_Create(&(XLA_FFI_Error_Create_Args){
      XLA_FFI_Error_Create_Args_STRUCT_SIZE, NULL, message, XLA_FFI_Error_Code_INTERNAL});
}
