// What known functions and intrinsics do to memory. Passes learn it only from here.
//
// `operands` has a letter for each operand; the last letter also covers any that follow.
// A name may be a shell pattern. Where two rows match, the one whose own name sorts first holds.

class Effect<string kind_, string operands_, string summary_, list<string> names_> {
  string kind = kind_;
  string operands = operands_;
  string summary = summary_;
  list<string> names = names_;
  // Holds even where the program has a body for the function.
  bit overrides = !or(!eq(kind_, "Allocate"), !eq(kind_, "AllocateZeroed"), !eq(kind_, "Free"));
  // What a step that runs again does with an Inspect. Again: it calls it. Once: it takes the result
  // from a log, with `written` bytes of each w operand. Stream: as Once, but the result is the first
  // operand. Never: the loop cannot be checkpointed.
  string replay = "Again";
  int written = 0; // -1: as many as the second operand says.
}

// n: a factor of the size. a: the alignment.
def Malloc : Effect<"Allocate", "n", "Allocate", ["malloc", "fftw_malloc", "fftwf_malloc", "_Znwm", "_Znam", "__adlir_mirror_block"]>;
def Calloc : Effect<"AllocateZeroed", "nn", "Allocate cleared memory", ["calloc", "ad_alloc"]>;
def OnDevice : Effect<"AllocateZeroed", "n-", "Allocate cleared memory of a device", ["__adlir_device_allocate"]>;
def AlignedAlloc : Effect<"Allocate", "an", "Allocate aligned memory",
                          ["aligned_alloc", "memalign"]>;
def Collected : Effect<"Allocate", "n-", "Allocate from D's collector", ["gc_malloc"]>;
def NothrowNew : Effect<"Allocate", "n-", "Allocate, or give null",
                        ["_ZnwmRKSt9nothrow_t", "_ZnamRKSt9nothrow_t"]>;
def SizeThenAlignment : Effect<"Allocate", "na", "Allocate aligned memory",
                               ["_ZnwmSt11align_val_t", "_ZnamSt11align_val_t", "_R*___rust_alloc"]>;
def RustZeroed : Effect<"AllocateZeroed", "na", "Allocate cleared, aligned memory",
                        ["_R*___rust_alloc_zeroed"]>;
// t: the arena of an inner request, which frees the block when it closes.
def Tape : Effect<"Allocate", "nat", "Allocate on a tape", ["__adlir_tape_allocate"]>;
def OpenTape : Effect<"Inspect", "w", "Open or close a tape",
                      ["__adlir_tape_open", "__adlir_tape_close"]>;
// d: the function that frees it. k: reverse mode keeps it until its own tape closes.
def FreeLater : Effect<"Free", "k--dt", "Free when a tape closes", ["__adlir_tape_defer"]>;

// The block, then up to two integers.
def Free : Effect<"Free", "-", "Free", [
  "free", "ad_free", "fftw_free", "fftwf_free", "__adlir_device_free",
  "_Zd[la]Pv", "_Zd[la]Pvm", "_Zd[la]PvSt11align_val_t", "_Zd[la]PvmSt11align_val_t",
  "_R*___rust_dealloc"]>;
def FreePlan : Effect<"Free", "k", "Destroy a plan of FFTW's", ["fftw_destroy_plan", "fftwf_destroy_plan"]>;
def UsableSize : Effect<"Measure", "-", "Ask for a block's size", ["malloc_usable_size", "__adlir_spare_size"]>;

// Target, source or byte, then length.
def Copy : Effect<"Copy", "-", "Copy bytes",
                  ["llvm.intr.memcpy", "llvm.intr.memmove", "llvm.intr.memcpy.inline", "memcpy",
                   "memmove", "__memcpy_chk", "__memmove_chk", "__adlir_device_copy"]>;
def Fill : Effect<"Fill", "-", "Fill with a byte",
                  ["llvm.intr.memset", "llvm.intr.memset.inline", "memset", "__memset_chk",
                   "__adlir_device_fill"]>;

// r: only looked at, so no derivative is lost. z: it must have none. w: overwritten with text or integers.
// i and W: as r and w, and the result may point into the operand.
def Look : Effect<"Inspect", "r", "Compare or measure", [
  "strlen", "strnlen", "strcasecmp", "strncasecmp", "strcoll", "strspn", "strcspn", "atoll", "llabs",
  "strerror", "tolower", "toupper", "__ctype_*_loc", "__cpu_indicator_init", "strcmp", "strncmp", "memcmp", "bcmp",
  "atoi", "atol", "atof", "abs", "labs", "lround", "lroundf",
  "llround", "llroundf", "lroundl", "llroundl", "lrintl", "llrintl", "ilogbl", "__fpclassifyl",
  "lrint", "lrintf", "llrint", "llrintf", "ilogb", "ilogbf", "isnan",
  "isinf", "isnan[fl]", "isinf[fl]", "finite", "finite[fl]", "llogb", "llogb[fl]", "fromfp*", "ufromfp*",
  "totalorder*", "getpayload*", "__issignaling*", "__iseqsig*", "__isnan", "__isinf", "__finite", "__fpclassify", "__fpclassifyf", "__signbit",
  "__nv_isnand", "__nv_isnanf", "__nv_isinfd", "__nv_isinff", "__nv_isfinited", "__nv_finitef",
  "__nv_signbitd", "__nv_signbitf", "__nv_lround", "__nv_llround", "__nv_llroundf",
  "__nv_ilogb", "__nv_ilogbf", "__errno_location",
  "llvm.intr.annotation", "llvm.intr.prefetch", "llvm.intr.stacksave", "llvm.intr.assume",
  "llvm.intr.lifetime.start", "llvm.intr.lifetime.end", "__adlir_fail",
  "__adlir_coordinate", "_R*___rust_no_alloc_shim_is_unstable*", "_ZNKSt8__detail20_Prime_rehash_policy*",
  "__adlir_d_*", "__adlir_iterations",  "llvm.fpto[su]i.sat.*",
  "_ZSt11_Hash_bytesPKvmm", "llvm.x86.*.movmsk.*", "llvm.x86.*.cvt*2*dq*",
  "llvm.x86.*.cvt*2si*", "llvm.x86.*comi*", "llvm.x86.*test*",
  "ilaenv_", "[sd]lamch_", "LAPACKE_[sd]lamch", "cblas_i[sd]amax", "i[sd]amax_", "openblas_[gs]et_num_threads"]>;
let replay = "Once" in {
def Output : Effect<"Inspect", "r", "Print, wait, or ask the system", [
  "printF16", "printBF16", "printF32", "printF64", "print[IU]64", "printNewline", "printOpen", "printClose",
  "printComma", "printString", "printMemref*", "_mlir_ciface_printMemref*",
  "printf", "fprintf", "dprintf", "vprintf", "vfprintf", "__printf_chk", "__fprintf_chk", "puts", "fputs",
  "putchar", "putc", "fputc", "fwrite", "write", "fflush", "perror", "fopen", "fclose", "getenv",
  "sleep", "usleep", "__cxa_atexit", "__ubsan_handle_*", "gc_disable", "gc_enable",
  "_R*3std2io5stdio6__print", "_R*3std2io5stdio7__eprint",
  "_FortranAioBeginExternal*Output", "_FortranAioOutput*", "_FortranAioEndIoStatement",
  "_FortranAioEnableHandlers", "_FortranAioSetAdvance", "_FortranAioBeginFlush", "_FortranAFlush"]>;
def Draw : Effect<"Inspect", "r", "Give the time, a random number or a character", [
  "rand", "srand", "random", "srandom", "drand48", "[lm]rand48", "srand48", "arc4random", "arc4random_uniform",
  "clock", "_ZNSt6chrono3_V2*_clock3nowEv", "_FortranACpuTime", "_FortranASystemClockCount*",
  "_R*19hashmap_random_keys", "omp_get_wti*", "getchar", "getc", "fgetc", "feof"]>;
let written = 4 in
def Seed : Effect<"Inspect", "w", "Draw a random number from a seed", ["rand_r"]>;
let written = 6 in
def WideSeed : Effect<"Inspect", "w", "Draw one from a seed of 48 bits", ["[enj]rand48"]>;
let written = 8 in
def Seconds : Effect<"Inspect", "w", "Read a clock, or guard a static variable",
                     ["time", "__cxa_guard_acquire", "__cxa_guard_release"]>;
let written = 16 in {
def Time : Effect<"Inspect", "rw", "Read one of the system's clocks", ["clock_gettime"]>;
def TimeOfDay : Effect<"Inspect", "wr", "Read the time of day", ["gettimeofday", "timespec_get"]>;
}
let written = 144 in
def Usage : Effect<"Inspect", "rw", "Ask what the process has used", ["getrusage"]>;
let written = -1 in
def ReadLine : Effect<"Inspect", "Wr", "Read a line through the first operand and return it", ["fgets"]>;
}
let replay = "Stream" in
def Insert : Effect<"Inspect", "r", "Print to a stream of the C++ library",
                    ["_ZNSolsEd", "_ZNSolsEf", "_ZNSo9_M_insertIdEERSoT_", "_ZStls*", "_ZSt16__ostream_insert*"]>;
let replay = "Never" in
def Devices : Effect<"Inspect", "wr", "Make, destroy or ask about CUDA's devices, streams and events", [
  "cudaGetDevice*", "cudaSetDevice", "cudaDeviceGet*", "cudaStreamCreate*", "cudaStreamDestroy",
  "cudaEventCreate*", "cudaEventDestroy", "cudaEventElapsedTime*", "cudaOccupancy*"]>;
def Device : Effect<"Inspect", "r", "Wait for a device, or prepare a launch", [
  "ad_synchronize", "ad_to_host", "__adlir_device_wait", "__adlir_device_variable", "__adlir_task_run",
  "__cudaPushCallConfiguration", "cudaDeviceSynchronize", "cudaStreamSynchronize", "cudaStreamWaitEvent",
  "cudaEventRecord", "cudaEventSynchronize", "cudaGetLastError", "cudaPeekAtLastError", "cudaGetError*",
  "cudaFuncSet*", "cudaMemPrefetchAsync*", "cudaMemAdvise*", "cudaDeviceSetLimit"]>;
def Configuration : Effect<"Inspect", "w", "Take a launch's shape", ["__cudaPopCallConfiguration"]>;
def ClearShared : Effect<"Inspect", "sr", "Clear the shadow of a block's array", ["__adlir_clear_shared"]>;
def BlockArrays : Effect<"Inspect", "r", "Divide a block's dynamic shared memory among its shadows",
                         ["__adlir_shared_part", "__adlir_check_shared"]>;
def Format : Effect<"Inspect", "wr", "Write text or integers through the first operand", [
  "sprintf", "snprintf", "vsprintf", "vsnprintf", "__sprintf_chk", "__snprintf_chk",
   "_R*5alloc3fmt6format12format_inner"]>;
let overrides = 1 in
def Parse : Effect<"Inspect", "wr", "Read a number from text",
                   ["_R*3num7dec2flt[df]*8from_str"]>;
let replay = "Never" in
def Communicators : Effect<"Inspect", "w", "Make or query MPI's communicators and datatypes", [
  "MPI_Comm_split*", "MPI_Comm_dup", "MPI_Comm_create", "MPI_Comm_group", "MPI_Group_*",
  "MPI_Cart*", "MPI_Dims_create", "MPI_Type_commit", "MPI_Type_contiguous", "MPI_Type_*vector",
  "MPI_Type_*indexed*", "MPI_Type_create_*array", "MPI_Type_create_struct", "MPI_Type_create_resized",
  "MPI_Type_create_f90_*", "MPI_Type_dup", "MPI_Type_free", "MPI_Type_*size*", "MPI_Type_get_*extent*",
  "MPI_Type_get_envelope", "MPI_Type_get_contents", "MPI_Type_?et_name", "MPI_Type_?2?",
  "MPI_Initialized", "MPI_Wtick", "MPI_Get_processor_name", "mpi_comm_split_", "mpi_comm_dup_",
  "mpi_cart*_", "mpi_type_*_"]>;
def CopyText : Effect<"Inspect", "Wr", "Write text through the first operand and return it",
                      ["strcpy", "strncpy", "strcat"]>;
def Search : Effect<"Inspect", "ir", "Search text", ["strchr", "strrchr", "strstr", "strcasestr", "strpbrk"]>;
// o: an object of the library's own, with no float in it. The result may point into it.
let overrides = 1 in {
def CopyFromString : Effect<"Inspect", "rw", "Copy text out of a `std::string`",
                            ["_ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE4copyEPcmm"]>;
def String : Effect<"Inspect", "o", "Work on a `std::string`",
                    ["_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE*",
                     "_ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE*"]>;
}
let overrides = 1 in {
let replay = "Once" in
def CppFile : Effect<"Inspect", "o", "Work on a file stream of the C++ library",
                     ["_ZNSt14basic_ofstreamIc*", "_ZNKSt14basic_ofstreamIc*"]>;
def CppStream : Effect<"Inspect", "o", "Work on a string stream of it", [
  "_ZNSt7__cxx1119basic_ostringstreamIc*", "_ZNKSt7__cxx1119basic_ostringstreamIc*",
  "_ZNSt7__cxx1118basic_stringstreamIc*", "_ZNKSt7__cxx1118basic_stringstreamIc*"]>;
let replay = "Stream" in
def Stream : Effect<"Inspect", "o", "Work on any stream of it", [
  "_ZNSo*", "_ZNSt9basic_iosIc*", "_ZNKSt9basic_iosIc*", "_ZSt4endlIc*", "_ZSt5flushIc*", "_ZNSt6locale*"]>;
// e: the result points to memory that gets its shadow on demand. n: it is new, and has this size.
let replay = "Never" in {
def Pool : Effect<"Inspect", "enr", "Allocate from a `std::pmr` resource",
                  ["_ZNSt3pmr15memory_resource8allocateEmm"]>;
def PoolRelease : Effect<"Inspect", "o", "Give memory back to one", [
  "_ZNSt3pmr15memory_resource10deallocateEPvmm", "_ZNKSt3pmr15memory_resource8is_equal*",
  "_ZNSt3pmr*_resource*release*"]>;
}
}
def Exception : Effect<"Inspect", "er", "Make a C++ exception", ["__cxa_allocate_exception"]>;
let replay = "Never" in
def Catch : Effect<"Inspect", "er", "Catch one", ["__cxa_begin_catch", "__cxa_get_exception_ptr"]>;
def Throw : Effect<"Inspect", "r", "Throw or pass on a C++ exception", [
  "__cxa_throw", "__cxa_rethrow", "__cxa_bad_*", "__cxa_free_exception", "_ZSt[0-9]*__throw_*",
  "__adlir_*_exception*"]>;
def StandardError : Effect<"Inspect", "o", "Work on a standard exception", [
  "_ZNSt1[1-5]*_errorC[12]E*", "_ZNSt16invalid_argumentC[12]E*", "_ZNSt12out_of_rangeC[12]E*",
  "_ZNKSt[0-9]*4whatEv"]>;
// It touches only the lock, but lets other threads go on.
def Lock : Effect<"Lock", "-", "Work on a lock",
                  ["pthread_mutex*", "pthread_rwlock*", "pthread_spin_*", "mtx_*"]>;
def Destroy : Effect<"Inspect", "o", "Destroy an object of the C++ library", ["_ZNSt[0-9]*D[012]Ev"]>;
def Allocator : Effect<"Query", "r", "Make or destroy a `std::allocator`, which is empty",
                       ["_ZNSaI[cw]E[CD][12]E*"]>;
def Mirror : Effect<"Inspect", "er", "Find the shadow of an existing object, in an inner request",
                    ["__adlir_mirror_in", "__adlir_mirror_in_buffers"]>;
def ClearMirror : Effect<"Inspect", "r", "Clear those shadows", ["__adlir_clear_inner_mirror", "__adlir_clear_buffer_mirror"]>;
// s: the request around makes the same call on the operand's shadow. f: if that is a block to free.
// c: the shadow is not to be cleared.
def Reuse : Effect<"Allocate", "cn-", "Take a block from the pool of an inner request's loop",
                   ["__adlir_reuse_block"]>;
def Adopt : Effect<"Inspect", "sr", "Add one to it", ["__adlir_adopt_block"]>;
def Drop : Effect<"Inspect", "rfr", "Give one back", ["__adlir_drop_block"]>;
def Touch : Effect<"Inspect", "rsr", "Add bytes to the state of that loop", ["__adlir_touch*"]>;
let replay = "Never" in {
def Steps : Effect<"Inspect", "r", "Run that loop", [
  "__adlir_request_*", "__adlir_note_place", "__adlir_loop_*", "__adlir_limit_snapshots", "__adlir_is_replay"]>;
def Replay : Effect<"Inspect", "wr", "Log an effect of its steps", ["__adlir_replay"]>;
}
def Unwind : Effect<"Unwind", "-", "Free stack memory", ["llvm.intr.stackrestore"]>;

// flang's runtime, where no float comes out. lib/models/fortran has the rest.
def FortranLook : Effect<"Inspect", "r", "Ask about Fortran's arrays, numbers, text or types", [
  "__adlir_match_descriptors", "__adlir_fortran_fit*", "__adlir_fortran_seal",
  "_FortranAIs*", "_FortranASize*", "_FortranALboundDim", "_FortranAAny", "_FortranAAll", "_FortranACount",
  "_FortranAParity", "_FortranAI[AP]*[0-9]", "_FortranASumInteger*", "_FortranA*ProductInteger*",
  "_FortranAM[ai][xn]valInteger*", "_FortranAMod*Integer*",
  "_FortranADotProductLogical", "_FortranACeiling*", "_FortranAFloor*", "_FortranANint*", "_FortranAExponent*",
  "_FortranASpacing*", "_FortranASelected*", "_FortranACharacterCompareScalar*", "_FortranALenTrim[0-9]",
  "_FortranAIndex[0-9]", "_FortranAScan[0-9]", "_FortranAVerify[0-9]", "_FortranAClassIs", "_FortranASameTypeAs",
  "_FortranAExtendsTypeOf", "_FortranAPointerIsAssociated*", "_FortranAArgumentCount", "_FortranAMapException",
  "_FortranAStopStatement*", "_FortranAReportFatalUserError"]>;
def FortranAnswer : Effect<"Inspect", "wr", "Write Fortran's text, integers or logicals through the first operand", [
  "_FortranAM[ai][xn]loc*", "_FortranAFindloc*", "_FortranAA[ln][ly]Dim", "_FortranACountDim", "_FortranASumDim",
  "_FortranAProductDim", "_FortranAM[ai][xn]valDim", "_FortranAI[AP]*Dim", "_FortranAParityDim", "_FortranAM[ai][xn]valCharacter",
  "_FortranAMatmulInteger?Integer?", "_FortranAMatmulLogical*",
  "_FortranA[LU]bound", "_FortranAShape", "_FortranATrim", "_FortranAAdjust[lr]", "_FortranARepeat",
  "_FortranACharacterCompare", "_FortranACharacterConcatenate*", "_FortranACharacterM[ai][xn]",
  "_FortranALenTrim", "_FortranAIndex", "_FortranAScan", "_FortranAVerify"]>;
let replay = "Once", written = -1 in
def FortranDraw : Effect<"Inspect", "wr", "Fill an array with random numbers", ["__adlir_fortran_draw"]>;
let replay = "Never" in {
def FortranFill : Effect<"Inspect", "wr", "Read into an array, or write to a string",
                         ["__adlir_fortran_read", "_FortranAioBeginInternal*Output"]>;
def FortranItem : Effect<"Inspect", "rwr", "Read text, an integer or a logical", [
  "_FortranAioInputInteger", "_FortranAioInputAscii", "_FortranAioInputCharacter", "_FortranAioInputLogical",
  "_FortranAioGet*"]>;
def Unit : Effect<"Inspect", "r", "Work on a Fortran unit, or seed its random numbers", [
  "_FortranAioBegin*", "_FortranAioSet*", "_FortranAioCheck*", "_FortranARandomSeed*", "_FortranARandomInit"]>;
}

// OpenMP. A query may be repeated anywhere, and teamwork with the whole of its team.
def Query : Effect<"Query", "r", "Ask about threads, or look a function up", [
  "omp_get_num_*", "omp_get_max_*", "omp_get_thread_*", "omp_get_*level*", "omp_in_parallel*",
  "omp_get_dynamic*", "omp_get_team_size*", "omp_get_ancestor_thread_num*",
  "__kmpc_global_thread_num", "__kmpc_push_proc_bind", "__adlir_team_rank", "__adlir_team_size",
  "__adlir_team_want", "__adlir_find_target", "__adlir_refuse_held_lock"]>;
def Schedule : Effect<"Teamwork", "rrw", "Share out work", [
  "__kmpc_for_static_*", "__kmpc_dispatch_*", "__kmpc_single", "__kmpc_end_single",
  "__kmpc_omp_taskwait", "__kmpc_omp_taskyield", "__kmpc_taskgroup", "__kmpc_end_taskgroup",
  "__kmpc_mas[tk]e[rd]", "__kmpc_end_mas[tk]e[rd]"]>;
def Wait : Effect<"Teamwork", "r", "Wait for another thread", [
  "__kmpc_ordered", "__kmpc_end_ordered", "__kmpc_doacross_*", "__kmpc_flush", "omp_set_lock*",
  "omp_unset_lock*", "omp_test_lock*", "omp_*set_nest_lock*", "omp_test_nest_lock*",
  "__adlir_team_lock", "__adlir_team_unlock", "__adlir_team_pause", "__adlir_team_resume"]>;
def SetUp : Effect<"Inspect", "w", "Set OpenMP up", [
  "omp_init_*lock*", "omp_destroy_*lock*", "omp_set_num_threads*", "omp_set_dynamic*",
  "omp_set_schedule*", "omp_set_max_active_levels*", "omp_set_nested*"]>;

// What the models of a library say about its routines; lib/models/library.h explains them.
def Native : Effect<"Native", "-", "Run a library's routine, whose model describes it",
                    ["__adlir_native_*", "__adlir_always_*", "__adlir_MPI_*", "__adlir_operate",
                     "__adlir_run_linear", "__adlir_complete_*"]>;
def Operators : Effect<"Inspect", "r", "Make or keep one of the runtime's linear operators",
                       ["__adlir_open_system", "__adlir_*_operator"]>;
def LinearFunction : Effect<"Inspect", "rrrrrrrrz", "Make the operator of a function that is declared linear",
                            ["__adlir_open_linear"]>;
let replay = "Never" in
def Planners : Effect<"Inspect", "r", "Make a plan of FFTW's", [
  "fftw_plan_*", "fftwf_plan_*", "fftw*_wisdom*", "fftw*_set_timelimit"]>;
def PlanFacts : Effect<"Query", "r", "Ask what a plan does",
                       ["__adlir_fftw*_reals", "__adlir_fftw*_address", "fftw*_alignment_of"]>;
def PlanArray : Effect<"Inspect", "er", "Find an array that a plan holds", ["__adlir_plan_array"]>;
def Own : Effect<"Query", "r", "Take a value from the function that a model stands in for",
                 ["__adlir_own_*"]>;
// An address and a length. r: read. u: updated. l: updated later, as a message arrives.
def ModelReads : Effect<"Access", "r-", "Say what a routine reads", ["__adlir_reads"]>;
def ModelUpdates : Effect<"Access", "u-", "Say what a routine updates", ["__adlir_updates"]>;
def ModelAwaits : Effect<"Access", "l-", "Say where a message will arrive", ["__adlir_awaits"]>;
def ModelArrives : Effect<"Access", "-", "Say that messages arrive", ["__adlir_arrives"]>;
// A letter stands for the operands that describe a matrix. r: an input. a: an output that is added
// to. u: an output whose own values count. The adjoint needs the values of an r or a u only if
// another of those has a derivative.
def Product : Effect<"Rule", "rrra-", "Differentiate a product of matrices", ["__adlir_product"]>;
def Contract : Effect<"Rule", "rra", "Differentiate the runtime's own product", ["__adlir_contract"]>;
def Rescale : Effect<"Rule", "ru-", "Differentiate a scaling, a triangular solve or a norm",
                     ["__adlir_rescale", "__adlir_solve", "__adlir_norm"]>;
def Transform : Effect<"Rule", "rru-", "Differentiate a triangular product",
                       ["__adlir_transform"]>;
// g and f: an input and an output whose values the derivative always needs.
def Lapack : Effect<"Rule", "ggf-", "Differentiate a routine of LAPACK", ["__adlir_lapack"]>;
def LapackPair : Effect<"Rule", "gff-", "Differentiate one that has two outputs",
                        ["__adlir_lapack_pair"]>;
def Linear : Effect<"Rule", "ra-", "Apply a linear operator to derivatives", ["__adlir_linear"]>;
// s: sent. t: overwritten by what another process sends. x: sent or overwritten as bare bytes.
def MessageSource : Effect<"Message", "s", "Send derivatives", ["__adlir_source"]>;
def MessageTarget : Effect<"Message", "t", "Receive derivatives", ["__adlir_target"]>;
def MessageBytes : Effect<"Message", "x-", "Pass a message that can have none", ["__adlir_bytes"]>;
// k: kept by a persistent request, or a copy of the memory at the next operand, which one may have
// kept. n: any memory that such a request has kept.
def MessageKept : Effect<"Message", "k-", "Keep a buffer for later messages or transforms",
                         ["__adlir_kept", "__adlir_plan_holds"]>;
def MessageUnnamed : Effect<"Message", "n", "Pass a message from a buffer that was kept",
                            ["__adlir_unnamed"]>;
def MessageReply : Effect<"Reply", "-", "Pass a message's adjoint back", ["__adlir_reply"]>;
