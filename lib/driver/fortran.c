#include "driver/fortran.h"

#include "support/system.h"

/* A module file suits only the flang that made it, which need not be there when Adlir is built. */
const char *provide_module(Driver *d) {
  Strings command =
      LIST(Strings, const char *, d->front_end, "-fc1", "-fsyntax-only", "-module-dir", d->folder,
           installed_path(d->arena, "lib/adlir/include/fortran/adlir.f90"));
  return run_command(d->arena, command, NULL, NULL) ? NULL : d->folder;
}

bool is_back_end_flag(const char *flag) {
  EACH_OF (start, LIST(Strings, const char *, "-O", "-g", "-mllvm", "-march=", "-mtune=", "-mcpu=",
                       "-mcmodel=", "--target=", "-fPI", "-fpi", "-fno-pi", "-fno-PI",
                       "-ffast-math", "-fveclib=", "-funroll-loops", "-fno-omit-frame-pointer"))
    if (starts_with(flag, start))
      return true;
  return false;
}

/* flang has no flag that leaves out LLVM's passes and keeps its own, which expand intrinsics. */
void ask_for_plain_ir(const Driver *d, Strings *job) {
  APPEND(d->arena, *job,
         LIST(Strings, const char *, "-mllvm", "-opt-bisect-limit=0", "-mllvm",
              "-opt-bisect-verbose=false", "-debug-info-kind=standalone"));
}

bool lists_symbols(Strings job) {
  bool lists = contains(job, "-fdebug-dump-symbols");
  EACH (argument, job)
    if (lists && same_text(argument, "-fsyntax-only"))
      job.items[argument_at] = "-w";
  return lists;
}

bool check_for_fortran(Jobs jobs) {
  EACH (job, jobs) {
    const char *language = flag_value(job, "-x");
    if (language && starts_with(language, "f95"))
      return complain("'%s' is Fortran; compile it with ad-flang", LAST(job));
  }
  return true;
}
