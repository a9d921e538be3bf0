/* What the compiler says of the buffers of MPI's next call. */
#include "calls.h"
#include "runtime/blas/kept.h"
#include "session.h"

enum { THREAD_MULTIPLE = 3 };
int MPI_Query_thread(int *level);
double MPI_Wtime(void);
/* Fortran's MPI_BOTTOM, in Open MPI and in MPICH. */
extern __attribute__((weak)) char mpi_fortran_bottom_[], mpipriv1_[];

/* Below MPI_THREAD_MULTIPLE, the program itself has its threads call one at a time. */
static void require_turn(const char *position) {
  int level = 0;
  if (__adlir_part() == AD_WORKER && !MPI_Query_thread(&level) && level == THREAD_MULTIPLE)
    __adlir_message_fail(&(Attachment){.position = position},
                         "under MPI_THREAD_MULTIPLE, only a team's master may pass messages in a "
                         "derivative [ad-unsupported]");
}

/* Called once for each lane. */
static void attach(bool target, const AdOperands *operands) {
  require_turn(operands->position);
  AdMessages *m = __adlir_messages();
  Attachment *to = target ? &m->target : &m->source;
  to->shared = operands->shared;
  to->position = operands->position;
  to->muted = operands->muted;
  const AdMatrix *buffer = &operands->matrices[0];
  to->absolute = buffer->rows > 0 && (!buffer->values || buffer->values == mpi_fortran_bottom_ ||
                                      buffer->values == mpipriv1_);
  if (!has_shadow(operands->matrices[0]))
    return;
  if (!to->shadows)
    to->shadows = allocate(m->lanes, sizeof *to->shadows);
  if (to->found < m->lanes)
    to->shadows[to->found++] = operands->matrices[0].shadow;
}

void __adlir_source_attach(const AdOperands *o) { attach(false, o); }
void __adlir_target_attach(const AdOperands *o) { attach(true, o); }
void __adlir_bytes_attach(const AdOperands *o, int target) {
  if (target || !o->muted)
    attach(target, o);
}

/* The runtime finds the shadows itself. */
void __adlir_unnamed_attach(const AdOperands *o) {
  __adlir_messages()->source = (Attachment){.position = o->position, .muted = o->muted};
}

Attachment __adlir_take_attachment(bool target) {
  AdMessages *m = __adlir_messages();
  if (!m)
    return (Attachment){0};
  require_turn(NULL);
  Attachment *place = target ? &m->target : &m->source, taken = *place;
  *place = (Attachment){0};
  if (taken.shadows && taken.found != m->lanes)
    __adlir_message_fail(&taken, "this buffer has a shadow in some lanes but not in others "
                                 "[ad-bad-request]");
  return taken;
}

/* The threads of a team would race for the log. */
double __adlir_MPI_time(void) {
  double time = 0;
  return __adlir_part() == AD_ALONE ? LOGGED(time, MPI_Wtime()) : MPI_Wtime();
}
