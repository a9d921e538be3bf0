/* Runs one compile. clang's front end runs once more beside it, to give IR that has not been
 * optimised and has debug types. An object gets that IR as a section, next to the code that clang
 * makes of the source as always. For assembly, IR and device code the one file is differentiated.
 */
#include "driver/cc.h"
#include "driver/debugging.h"
#include "driver/fortran.h"
#include "driver/objects.h"
#include "emit/emit.h"
#include "import/import.h"
#include "offload/kernels.h"
#include "support/packages.h"
#include "support/system.h"

#include <string.h>
#include <unistd.h>

static int find_action(Strings job) {
  static const char *const actions[] = {"-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc"};
  for (int i = 0; i < COUNT_OF(actions); i++)
    if (contains(job, actions[i]))
      return find_argument(job, actions[i]);
  return -1;
}

/* Such a job ends with "-x LANGUAGE INPUT". */
bool is_compile_job(Strings job) {
  return job.count > 4 && (same_text(job.items[1], "-cc1") || same_text(job.items[1], "-fc1")) &&
         find_action(job) >= 0 && flag_value(job, "-o") &&
         same_text(job.items[job.count - 3], "-x");
}

static Strings with_output(const Driver *d, Strings job, const char *path) {
  Strings copy = copy_job(d, job);
  copy.items[find_argument(copy, "-o") + 1] = path;
  return copy;
}

static bool takes_ir(Strings job) { return same_text(job.items[job.count - 2], "ir"); }

static bool save_standard_input(Driver *d, Strings job) {
  if (!same_text(LAST(job), "-") || takes_ir(job))
    return true;
  size_t size;
  const char *data = read_input(d->arena, "-", &size);
  LAST(job) = temporary_file(d, "stdin");
  return data && write_file(LAST(job), data, size);
}

/* The job has the last word on optimisation and debug info, wherever the user's flags stood. */
static Strings recorded_flags(const Driver *d, Strings job) {
  Strings given = code_flags(d), flags = {0};
  EACH (flag, given)
    if (!starts_with(flag, "-g") && !starts_with(flag, "-O"))
      PUSH(d->arena, flags, flag);
  EACH (argument, job) {
    if (starts_with(argument, "-O"))
      PUSH(d->arena, flags, same_text(argument, "-Ofast") ? "-O3" : argument);
    else if (starts_with(argument, "-debug-info-kind="))
      PUSH(d->arena, flags, strstr(argument, "=line-") ? "-gline-tables-only" : "-g");
  }
  return flags;
}

typedef struct {
  const char *path, *messages;
} FrontEnd;

static void ask_for_types(const Driver *d, Strings job, Strings *command) {
  PUSH(d->arena, *command, "-disable-llvm-passes");
  /* These only say which classes a virtual call and a virtual table belong to. */
  if (!starts_with(flag_value(job, "-triple"), "nvptx"))
    APPEND(d->arena, *command,
           LIST(Strings, const char *, "-fwhole-program-vtables", "-flto-unit"));
  if (!contains(recorded_flags(d, job), "-g")) {
    PUSH(d->arena, *command, "-debug-info-kind=constructor");
    PUSH(d->arena, *command, "-dwarf-version=5");
  }
}

static bool run_front_end(Driver *d, Strings job, FrontEnd *output) {
  *output = (FrontEnd){temporary_file(d, "source.bc"), temporary_file(d, "messages")};
  Strings command = {0}, source = with_output(d, job, output->path);
  source.items[find_action(source)] = "-emit-llvm-bc";
  for (int i = 0; i < source.count; i++) {
    if (same_text(source.items[i], "-mlink-builtin-bitcode"))
      i++;
    else
      PUSH(d->arena, command, source.items[i]);
  }
  if (d->fortran)
    ask_for_plain_ir(d, &command);
  else
    ask_for_types(d, job, &command);
  return run_command(d->arena, command, "/dev/null", output->messages) == 0;
}

/* IR from the user is checked first, and then needs no front end. */
static bool copy_ir(Driver *d, Strings job, FrontEnd *output) {
  Source source;
  LLVMModuleRef module =
      read_source(d->arena, LAST(job), &source) ? read_module(d->context, source) : NULL;
  if (!module)
    return false;
  *output = (FrontEnd){temporary_file(d, "source.bc"), "/dev/null"};
  if (!*LLVMGetTarget(module))
    LLVMSetTarget(module, flag_value(job, "-triple"));
  bool written = write_module(module, AS_BITCODE, output->path);
  LLVMDisposeModule(module);
  LAST(job) = output->path;
  return written;
}

static Strings with_ir_input(const Driver *d, Strings job, const char *path) {
  Strings back_end = copy_job(d, job);
  back_end.items[back_end.count - 2] = "ir";
  LAST(back_end) = path;
  return back_end;
}

/* A file with requests that this same command links is compiled then, so its IR will do for now. */
static bool is_compiled_at_link(Driver *d, Strings job, const char *path, Carried carried) {
  if (!starts_with(flag_value(job, "-o"), d->folder) || contains(d->arguments, "-r") ||
      !may_have_requests(carried))
    return false;
  LLVMModuleRef module =
      skim_trusted_module(d->context, (Source){path, carried.bitcode, carried.size});
  if (!module)
    return false;
  bool requests = false;
  EACH_FUNCTION (function, module)
    requests |= is_request_function(function);
  LLVMDisposeModule(module);
  return requests;
}

/* `steps` begin with the front end's job, and the last of them writes the object. */
static bool compile_object(Driver *d, Jobs steps, FrontEnd front_end) {
  Strings job = steps.items[0];
  const char *output = flag_value(LAST(steps), "-o");
  const char *native = temporary_file(d, "native.o"), *section = temporary_file(d, "section");
  size_t size;
  Carried carried = {.flags = recorded_flags(d, job)};
  if (!(carried.bitcode = read_input(d->arena, front_end.path, &carried.size)))
    return false;
  if (d->ir_only || (steps.count == 1 && is_compiled_at_link(d, job, front_end.path, carried))) {
    print_file(d, front_end.messages);
    PUSH(d->arena, d->deferred, (Deferred){output, carried.flags});
    return write_file(output, carried.bitcode, carried.size);
  }
  EACH (step, steps)
    if (!run_job(d, step_at + 1 < steps.count ? step : with_output(d, step, native)))
      return false;
  if (!write_section(d->arena, carried, section))
    return false;
  const char *words[] = {llvm_program(d->arena, "llvm-objcopy"),
                         format(d->arena, "--add-section=%s=%s", IR_SECTION, section),
                         format(d->arena, "--set-section-flags=%s=readonly,exclude", IR_SECTION),
                         native};
  if (run_command(d->arena, (Strings){words, COUNT_OF(words), 0}, NULL, NULL))
    return false;
  const char *object = read_input(d->arena, native, &size);
  return object && write_file(output, object, size);
}

static bool compile_host(Driver *d, Strings job, LLVMModuleRef module) {
  const char *path = temporary_file(d, "differentiated.bc");
  PipelineOptions options = with_debug_level(d->arena, d->pipeline, recorded_flags(d, job), false);
  bool done = differentiate_host(module, &options);
  trim_debug_info(module, options.debug.level);
  done = done && write_module(module, AS_BITCODE, path);
  LLVMDisposeModule(module);
  return done && run_job(d, with_ir_input(d, job, path));
}

static bool compile_device(Driver *d, Strings job, LLVMModuleRef module) {
  PipelineOptions options = with_debug_level(d->arena, d->pipeline, recorded_flags(d, job), true);
  if (has_requests(module) && !(module = differentiate_device(module, &options)))
    return false;
  trim_debug_info(module, options.debug.level);
  OutputFormat form = contains(job, "-emit-llvm")      ? AS_TEXT
                      : contains(job, "-emit-llvm-bc") ? AS_BITCODE
                                                       : AS_ASSEMBLY;
  bool done = finish_device_code(d->arena, module, flag_value(job, "-mlink-builtin-bitcode"),
                                 d->pipeline.tape_bytes) &&
              write_module(module, form, flag_value(job, "-o"));
  LLVMDisposeModule(module);
  return done;
}

static bool writes_object(Strings job) {
  return contains(job, "-emit-obj") || contains(job, "-cc1as") || ends_with(job.items[0], "/as") ||
         ends_with(job.items[0], "-as");
}

/* With -save-temps and the like, one job hands its output to the next. */
int count_compile_steps(Jobs jobs) {
  int count = 1;
  while (count < jobs.count && !writes_object(jobs.items[count - 1]) &&
         flag_value(jobs.items[count], "-o") &&
         same_text(LAST(jobs.items[count]), flag_value(jobs.items[count - 1], "-o")))
    count++;
  return writes_object(jobs.items[count - 1]) ? count : 1;
}

/* The kernels of a CUDA source are compiled first. Its host code then carries their IR. */
static bool pass_on_device_code(Driver *d, Strings job, FrontEnd front_end) {
  const char *kernels = d->device_code;
  d->device_code = contains(job, "-fcuda-is-device") ? front_end.path : NULL;
  if (!kernels || !contains(job, "-fcuda-include-gpubinary"))
    return true;
  size_t size;
  const char *bitcode = read_input(d->arena, kernels, &size);
  LLVMModuleRef host = bitcode ? read_trusted_module(d->context, front_end.path) : NULL;
  if (!host)
    return false;
  carry_device_code(host, bitcode, size);
  bool written = write_module(host, AS_BITCODE, front_end.path);
  LLVMDisposeModule(host);
  return written;
}

/* They have failed to compile, and that has been reported. */
static bool lacks_kernels(Strings job) {
  const char *kernels = flag_value(job, "-fcuda-include-gpubinary");
  return kernels && access(kernels, R_OK);
}

/* clang would have another program run the link, which makes no derivatives. */
static bool check_relocatable(Driver *d, Strings job, FrontEnd front_end) {
  if (!contains(job, "-fgpu-rdc") || contains(job, "-fcuda-is-device"))
    return true;
  LLVMModuleRef module = read_trusted_module(d->context, front_end.path);
  bool ok =
      module &&
      (!has_requests(module) ||
       complain("%s: a request in host code cannot be compiled with -fgpu-rdc; leave that out, and "
                "define each device function in the files that call it [ad-unsupported]",
                LAST(job)));
  LLVMDisposeModule(module);
  return ok;
}

bool run_compile_job(Driver *d, Jobs steps) {
  Strings job = steps.items[0];
  FrontEnd front_end = {0};
  if (lacks_kernels(job) || !save_standard_input(d, job) ||
      (takes_ir(job) && !copy_ir(d, job, &front_end)))
    return false;
  if (!takes_ir(job) && !run_front_end(d, job, &front_end)) {
    print_file(d, front_end.messages);
    return false;
  }
  if (!check_relocatable(d, job, front_end) || !pass_on_device_code(d, job, front_end))
    return false;
  if (writes_object(LAST(steps)) || d->ir_only)
    return compile_object(d, steps, front_end);
  LLVMModuleRef module = read_trusted_module(d->context, front_end.path);
  if (!module)
    return false;
  bool needs_libdevice = contains(job, "adlir/cuda.h") && is_device_module(module);
  if (!has_requests(module) && !needs_libdevice) {
    LLVMDisposeModule(module);
    return run_job(d, job);
  }
  print_file(d, front_end.messages);
  return (is_device_module(module) ? compile_device : compile_host)(d, job, module);
}
