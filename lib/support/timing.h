/* With ADLIR_TIMING in the environment, each stage prints the processor time that it took. */
#pragma once

/* Seconds so far, of this process and of the children that it has waited for. */
double processor_time(void);
/* Reports the time since `*start`, which it sets to now. */
void end_stage(const char *name, double *start);
