/* What binary.h takes from MPICH, whose binary interface Intel MPI, Cray MPICH and MVAPICH share.
 */
#pragma once

#include "mpich_names.h"

/* Handles are integers, and the same in Fortran. */
typedef int Comm, Datatype, Operator, Request, Message;
enum { COMM_WORLD = 0x44000000, COMM_SELF = 0x44000001, COMM_NULL = 0x04000000 };
enum { REQUEST_NULL = 0x2c000000, MESSAGE_NO_PROC = 0x6c000000 };
enum { OP_MAX = 0x58000001, OP_MIN, OP_SUM, OP_PROD };

#define NAMED_TYPE(name) TYPE##name
// clang-format off
enum {
  TYPE_double = 0x4c00080b, TYPE_dblprec = 0x4c00081f, TYPE_real8 = 0x4c000829,
  TYPE_float = 0x4c00040a, TYPE_real = 0x4c00041c, TYPE_real4 = 0x4c000427, TYPE_int = 0x4c000405,
  TYPE_unsigned = 0x4c000406, TYPE_long = 0x4c000807, TYPE_unsigned_long = 0x4c000808,
  TYPE_long_long_int = 0x4c000809, TYPE_unsigned_long_long = 0x4c000819, TYPE_short = 0x4c000203,
  TYPE_unsigned_short = 0x4c000204, TYPE_int16_t = 0x4c000238, TYPE_uint16_t = 0x4c00023c,
  TYPE_int32_t = 0x4c000439, TYPE_uint32_t = 0x4c00043d, TYPE_int64_t = 0x4c00083a,
  TYPE_uint64_t = 0x4c00083e, TYPE_2int = 0x4c000816, TYPE_c_bool = 0x4c00013f,
  TYPE_cxx_bool = 0x4c000133, TYPE_aint = 0x4c000843, TYPE_integer = 0x4c00041b,
  TYPE_integer8 = 0x4c000831, TYPE_logical = 0x4c00041d, TYPE_byte = 0x4c00010d,
  TYPE_packed = 0x4c00010f, TYPE_char = 0x4c000101, TYPE_signed_char = 0x4c000118,
  TYPE_unsigned_char = 0x4c000102, TYPE_int8_t = 0x4c000137, TYPE_uint8_t = 0x4c00013b,
  TYPE_character = 0x4c00011a, TYPE_long_double = 0x4c00100c, TYPE_double_int = (int)0x8c000001,
  TYPE_float_int = (int)0x8c000000, TYPE_c_float_complex = 0x4c000840,
  TYPE_c_double_complex = 0x4c001041, TYPE_cplex = 0x4c00081e, TYPE_dblcplex = 0x4c001022,
  TYPE_cxx_cplex = 0x4c000834, TYPE_cxx_dblcplex = 0x4c001035, TYPE_2real = 0x4c000821,
  TYPE_2dblprec = 0x4c001023
};
// clang-format on

#define IN_PLACE ((void *)-1)
#define STATUS_IGNORE ((Status *)1)
enum { ANY_SOURCE = -2, PROC_NULL = -1, ROOT = -3, TAG_UB = 0x64400001, COMBINER_NAMED = 1 };
#define TYPE_NULL_COPY NULL

typedef struct {
  unsigned low_bytes, cancelled : 1, high_bytes : 31;
  int source, tag, error;
} Status;

static inline size_t bytes_in(const Status *status) {
  return (size_t)status->high_bytes << 32 | status->low_bytes;
}

static inline void set_bytes(Status *status, size_t bytes) {
  status->low_bytes = (unsigned)bytes;
  status->high_bytes = (unsigned)(bytes >> 32);
}

enum { FORTRAN_COMM_NULL = COMM_NULL, FORTRAN_REQUEST_NULL = REQUEST_NULL };
enum { FORTRAN_MESSAGE_NULL = REQUEST_NULL, FORTRAN_BYTE = TYPE_byte };
enum { FORTRAN_INTEGER = TYPE_integer, FORTRAN_REAL = TYPE_real };
enum { FORTRAN_DOUBLE_PRECISION = TYPE_dblprec };
/* The common blocks of mpif.h. The first begins with MPI_BOTTOM. */
extern int mpipriv1_[7], mpipriv2_[6];
#define FORTRAN_IN_PLACE (mpipriv1_ + 1)
#define FORTRAN_STATUS_IGNORE (mpipriv1_ + 2)
#define FORTRAN_STATUSES_IGNORE mpipriv2_
#define MPI_Comm_f2c(handle) (handle)
#define MPI_Type_f2c(handle) (handle)
#define MPI_Op_f2c(handle) (handle)
#define MPI_Request_f2c(handle) (handle)
#define MPI_Message_f2c(handle) (handle)
#define MPI_Request_c2f(handle) (handle)
#define MPI_Message_c2f(handle) (handle)
