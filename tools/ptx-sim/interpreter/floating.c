/* Floating-point arithmetic. It is done in double, in the instruction's rounding mode: for a sum,
 * product, quotient or root of floats, rounding a second time changes nothing. */
#include "machine.h"

#include <fenv.h>
#include <math.h>

typedef union {
  uint64_t bits;
  _Float16 half;
  float single;
  double whole;
} Number;

double real_of_bits(uint64_t value, int bits) {
  Number number = {value};
  return bits == 64 ? number.whole : bits == 32 ? (double)number.single : (double)number.half;
}

uint64_t bits_of_real(double value, int bits) {
  Number number = {0};
  if (bits == 64)
    number.whole = value;
  else if (bits == 32)
    number.single = (float)value;
  else
    number.half = (_Float16)value;
  return low_bits(number.bits, bits);
}

double real_of_type(uint64_t value, Type type) {
  return type.is_brain_float ? real_of_bits(value << 16, 32) : real_of_bits(value, type.bits);
}

/* A bfloat16 is the upper half of a float. */
uint64_t bits_of_type(double value, Type type) {
  enum { KEPT_BITS = 7, LEAST_EXPONENT = -126 };
  if (!type.is_brain_float)
    return bits_of_real(value, type.bits);
  int exponent = isnormal(value) && ilogb(value) > LEAST_EXPONENT ? ilogb(value) : LEAST_EXPONENT;
  return bits_of_real(ldexp(nearbyint(ldexp(value, KEPT_BITS - exponent)), exponent - KEPT_BITS),
                      32) >>
         16;
}

uint64_t flush_subnormal(uint64_t value, int bits) {
  return bits == 32 && !(value & 0x7f800000) ? value & 0x80000000 : value;
}

int rounding_mode(const Instruction *instruction) {
  if (HAS(instruction, RZ) || HAS(instruction, RZI))
    return FE_TOWARDZERO;
  if (HAS(instruction, RM) || HAS(instruction, RMI))
    return FE_DOWNWARD;
  return HAS(instruction, RP) || HAS(instruction, RPI) ? FE_UPWARD : FE_TONEAREST;
}

double real_input(const Instruction *instruction, uint64_t value) {
  int bits = instruction->source_type.bits;
  return real_of_type(HAS(instruction, FTZ) ? flush_subnormal(value, bits) : value,
                      instruction->source_type);
}

uint64_t real_result(const Instruction *instruction, double value) {
  int bits = instruction->type.bits;
  if (HAS(instruction, SAT))
    value = value > 0 ? fmin(value, 1) : 0;
  if (isnan(value) && bits < 64)
    return low_bits(UINT64_MAX, bits - 1);
  uint64_t result = bits_of_type(value, instruction->type);
  return HAS(instruction, FTZ) ? flush_subnormal(result, bits) : result;
}

static double first(const Inputs *in) { return real_input(in->instruction, in->a); }
static double second(const Inputs *in) { return real_input(in->instruction, in->b); }
static uint64_t give(const Inputs *in, double value) { return real_result(in->instruction, value); }

/* The coarse forms for doubles read and write only the upper word. Other approximations are exact
 * here, which is within what a device may give. */
uint64_t apply_real_function(const Inputs *in) {
  double (*function)(double) = in->instruction->opcode->compute_real;
  if (in->bits != 64 || !HAS(in->instruction, FTZ))
    return give(in, function(first(in)));
  double x = real_of_bits(in->a >> 32 << 32, 64);
  double y = function(fpclassify(x) == FP_SUBNORMAL ? copysign(0, x) : x);
  return bits_of_real(fpclassify(y) == FP_SUBNORMAL ? copysign(0, y) : y, 64) >> 32 << 32;
}

static uint64_t add(const Inputs *in) { return give(in, first(in) + second(in)); }
static uint64_t subtract(const Inputs *in) { return give(in, first(in) - second(in)); }
static uint64_t multiply(const Inputs *in) { return give(in, first(in) * second(in)); }
static uint64_t divide(const Inputs *in) { return give(in, first(in) / second(in)); }

static uint64_t fuse(const Inputs *in) {
  double a = first(in), b = second(in), c = real_input(in->instruction, in->c);
  return give(in, in->bits == 32 ? fmaf((float)a, (float)b, (float)c) : fma(a, b, c));
}

/* A negative zero is below a positive one. */
static uint64_t extreme(const Inputs *in, bool lower) {
  double a = first(in), b = second(in);
  if (isnan(a) || isnan(b))
    return give(in, HAS(in->instruction, KEEP_NAN) ? NAN : isnan(a) ? b : a);
  bool a_is_lower = a < b || (a == b && signbit(a));
  return give(in, a_is_lower == lower ? a : b);
}

static uint64_t minimum(const Inputs *in) { return extreme(in, true); }
static uint64_t maximum(const Inputs *in) { return extreme(in, false); }

/* The sign comes from the first operand, unlike in C. */
static uint64_t copy_sign(const Inputs *in) {
  uint64_t sign = 1ULL << (in->bits - 1);
  return (in->a & sign) | (in->b & ~sign);
}

static double negate(double x) { return -x; }
static double reciprocal(double x) { return 1 / x; }
static double reciprocal_root(double x) { return 1 / sqrt(x); }

#define ROUNDED "rn rz rm rp ftz"
const Opcode floating_opcodes[] = {
    {"add", "f", "dvv", ROUNDED " sat", add},
    {"sub", "f", "dvv", ROUNDED " sat", subtract},
    {"mul", "f", "dvv", ROUNDED " sat", multiply},
    {"fma", "f", "dvvv", ROUNDED " sat", fuse},
    {"mad", "f", "dvvv", ROUNDED " sat", fuse},
    {"div", "f", "dvv", ROUNDED " approx full", divide},
    {"min", "f", "dvv", "ftz NaN", minimum},
    {"max", "f", "dvv", "ftz NaN", maximum},
    {"copysign", "f", "dvv", "", copy_sign},
    {"neg", "f", "dv", "ftz", .compute_real = negate},
    {"abs", "f", "dv", "ftz", .compute_real = fabs},
    {"rcp", "f", "dv", ROUNDED " approx", .compute_real = reciprocal},
    {"sqrt", "f", "dv", ROUNDED " approx", .compute_real = sqrt},
    {"rsqrt", "f", "dv", "approx ftz", .compute_real = reciprocal_root},
    {"sin", "f", "dv", "approx ftz", .compute_real = sin},
    {"cos", "f", "dv", "approx ftz", .compute_real = cos},
    {"lg2", "f", "dv", "approx ftz", .compute_real = log2},
    {"ex2", "f", "dv", "approx ftz", .compute_real = exp2},
    {"tanh", "f", "dv", "approx", .compute_real = tanh},
    {0},
};
