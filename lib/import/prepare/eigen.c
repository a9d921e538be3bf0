/* Eigen's two general products are thousands of instructions on packets, whose derivative is slow
 * to compile and to run. So they run as they are, and a model describes them, as for BLAS. An Eigen
 * whose templates have other parameters is differentiated from its source. */
#include "analysis/library.h"
#include "import/internal.h"

#include <fnmatch.h>

/* The mangled names take the scalar's letter and the two factors' storage orders. */
static const char by_matrix[] = "_ZN5Eigen8internal29general_matrix_matrix_product"
                                "Il%1$cLi%2$dELb?E%1$cLi%3$dELb?ELi0ELi*1EE"
                                "3runElllPK%1$clS?_lP%1$cll%1$cRNS0_15level3_blocking*";
static const char by_vector[] = "_ZN5Eigen8internal29general_matrix_vector_product"
                                "Il%1$cNS0_22const_blas_data_mapperI%1$clLi%2$dEEELi%2$dELb?E"
                                "%1$c%3$sLb?ELi?EE3runEllRKS3_*P%1$cl%1$c";

typedef struct {
  const char *model;
  int arguments; /* That it shares with the product. */
  int left_by_rows, right_by_rows;
} Product;

static Product match_product(Arena *arena, const char *name) {
  for (int form = 0; form < 8; form++) {
    const char *real = form & 4 ? "float" : "double";
    int left = form & 1, right = form >> 1 & 1;
    const char *mapper = left == right ? "S3_" : format(arena, "NS2_I%clLi%dEEE", *real, right);
    if (fnmatch(format(arena, by_matrix, *real, left, right), name, 0) == 0)
      return (Product){format(arena, "eigen_gemm_%s", real), 11, left, right};
    if (fnmatch(format(arena, by_vector, *real, left, mapper), name, 0) == 0)
      return (Product){format(arena, "eigen_gemv_%s", real), 7, left, right};
  }
  return (Product){0};
}

/* Then its threads share their packed blocks. */
static bool may_run_in_team(Arena *arena, LLVMValueRef function) {
  EACH_OF (one, instructions_of(arena, function))
    if (is_call_of(one, "omp_get_thread_num"))
      return true;
  return false;
}

static void describe_call(Arena *arena, LLVMValueRef call, Product product) {
  LLVMContextRef context = LLVMGetValueContext(call);
  LLVMTypeRef none = LLVMVoidTypeInContext(context), flag = LLVMInt32TypeInContext(context);
  LlvmValues given = call_arguments(arena, call), described = {0};
  for (int i = 0; i < product.arguments; i++)
    PUSH(arena, described, given.items[i]);
  PUSH(arena, described, LLVMConstInt(flag, (unsigned)product.left_by_rows, false));
  PUSH(arena, described, LLVMConstInt(flag, (unsigned)product.right_by_rows, false));
  LLVMBuilderRef b = llvm_builder_before(call);
  build_runtime_call(arena, b, product.model, none, described);
  const char *native = format(arena, "%s%s", NATIVE_PREFIX, name_of(LLVMGetCalledValue(call)));
  add_attribute(LLVMGetCalledValue(build_runtime_call(arena, b, native, none, given)), "nounwind",
                0);
  LLVMDisposeBuilder(b);
  LLVMInstructionEraseFromParent(call);
}

void describe_eigen_products(Arena *arena, LLVMModuleRef part) {
  EACH_FUNCTION (function, part) {
    if (is_device_module(part) || !starts_with(name_of(function), "_ZN5Eigen8internal29general_"))
      continue;
    Product product = match_product(arena, name_of(function));
    if (product.model && !may_run_in_team(arena, function))
      EACH_OF (call, direct_calls(arena, function))
        describe_call(arena, LLVMIsAInvokeInst(call) ? bridge_invoke_to_call(call) : call, product);
  }
}
