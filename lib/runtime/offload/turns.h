/* A gradient's barriers, for GPU and CPU. Before this comes `bool any_in_sweep(bool)`, a barrier
 * that tells whether any thread has come to it with true. */

void __adlir_wait_in_sweep(void) { any_in_sweep(true); }

/* A thread that has returned early must not start its reverse sweep before the others have added
 * to its adjoints. It joins each barrier that they still reach, and then that one's reverse. */
void __adlir_wait_at_turn(void) {
  size_t missed = 0;
  while (any_in_sweep(false))
    missed++;
  for (; missed; missed--)
    any_in_sweep(true);
}
