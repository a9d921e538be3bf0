/* Turns the processor's faults in hosted code, such as a bad address, into errors of the call. Any
 * other fault goes to the handler that the process had before. */
#include "recovery.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum { HANDLER_STACK_BYTES = 256 << 10, FIRST_PAGE = 4096, NEAR_STACK = 1 << 16 };

static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
static struct sigaction outer_handlers[NSIG];
static pthread_key_t stack_key;
static _Thread_local bool has_stack;

static const char *cause_of(const siginfo_t *info, greg_t stack) {
  if (info->si_signo == SIGFPE)
    return "an integer division by zero, or one that overflows";
  if (info->si_signo == SIGILL || info->si_signo == SIGTRAP)
    return "a trap or an illegal instruction";
  if (info->si_code > 0 && info->si_code != SI_KERNEL && (size_t)info->si_addr < FIRST_PAGE)
    return "an access through a null pointer";
  if (labs((greg_t)info->si_addr - stack) < NEAR_STACK)
    return "a stack overflow";
  return "an access to memory that it does not own; check the lengths of the arrays";
}

static void pass_on(int number, siginfo_t *info, void *context) {
  const struct sigaction *outer = &outer_handlers[number];
  if (outer->sa_flags & SA_SIGINFO)
    outer->sa_sigaction(number, info, context);
  else if (outer->sa_handler != SIG_DFL && outer->sa_handler != SIG_IGN)
    outer->sa_handler(number);
  else if (signal(number, SIG_DFL) != SIG_ERR)
    (void)raise(number);
}

static void handle_fault(int number, siginfo_t *info, void *context) {
  const ucontext_t *before = context;
  if (info->si_code != SI_USER && __adlir_is_in_call()) {
    char message[160];
    snprintf(message, sizeof message, "error: the code stopped at %s",
             cause_of(info, before->uc_mcontext.gregs[REG_RSP]));
    pthread_sigmask(SIG_SETMASK, &before->uc_sigmask, NULL);
    __adlir_recover(message);
  }
  pass_on(number, info, context);
}

static void free_stack(void *memory) {
  sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
  free(memory);
}

void __adlir_prepare_for_faults(void) {
  if (has_stack)
    return;
  has_stack = true;
  stack_t stack;
  if (sigaltstack(NULL, &stack) || !(stack.ss_flags & SS_DISABLE))
    return;
  stack = (stack_t){.ss_sp = malloc(HANDLER_STACK_BYTES), .ss_size = HANDLER_STACK_BYTES};
  pthread_setspecific(stack_key, stack.ss_sp);
  if (stack.ss_sp)
    sigaltstack(&stack, NULL);
}

__attribute__((constructor)) static void watch_faults(void) {
  pthread_key_create(&stack_key, free_stack);
  struct sigaction handler = {.sa_sigaction = handle_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
    sigaction(faults[i], &handler, &outer_handlers[faults[i]]);
}
