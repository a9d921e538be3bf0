/* Integer and bit instructions. A result may have stray high bits: reading a register drops them.
 */
#include "machine.h"

typedef unsigned __int128 Wide;

static bool is_less(const Inputs *in, uint64_t a, uint64_t b) {
  return in->is_signed ? (int64_t)a < (int64_t)b : a < b;
}

static uint64_t sum_with_carry(const Inputs *in, uint64_t a, uint64_t b, bool carry) {
  Wide sum = (Wide)low_bits(a, in->bits) + low_bits(b, in->bits) + carry;
  if (HAS(in->instruction, CC))
    in->thread->carry = sum >> in->bits & 1;
  return (uint64_t)sum;
}

static uint64_t difference_with_borrow(const Inputs *in, bool borrow) {
  Wide difference = (Wide)low_bits(in->a, in->bits) - low_bits(in->b, in->bits) - borrow;
  if (HAS(in->instruction, CC))
    in->thread->carry = difference >> in->bits & 1;
  return (uint64_t)difference;
}

static uint64_t add(const Inputs *in) { return sum_with_carry(in, in->a, in->b, false); }
static uint64_t subtract(const Inputs *in) { return difference_with_borrow(in, false); }

static uint64_t add_carry(const Inputs *in) {
  return sum_with_carry(in, in->a, in->b, in->thread->carry);
}

static uint64_t subtract_borrow(const Inputs *in) {
  return difference_with_borrow(in, in->thread->carry);
}

static uint64_t multiply(const Inputs *in) {
  Wide product =
      in->is_signed ? (Wide)((__int128)(int64_t)in->a * (int64_t)in->b) : (Wide)in->a * in->b;
  return (uint64_t)(HAS(in->instruction, HI) ? product >> in->bits : product);
}

static uint64_t multiply_24(const Inputs *in) {
  Type narrow = {in->instruction->type.kind, 24};
  uint64_t product = extend(in->a, narrow) * extend(in->b, narrow);
  return HAS(in->instruction, HI) ? product >> 16 : product;
}

static uint64_t multiply_add(const Inputs *in) {
  return HAS(in->instruction, WIDE) ? multiply(in) + in->raw[2]
                                    : sum_with_carry(in, multiply(in), in->c, false);
}

static uint64_t multiply_add_carry(const Inputs *in) {
  return sum_with_carry(in, multiply(in), in->c, in->thread->carry);
}

/* A device does not trap on division by zero; the result is unspecified. */
static uint64_t divide(const Inputs *in) {
  if (!in->b)
    return UINT64_MAX;
  return in->is_signed ? (uint64_t)((__int128)(int64_t)in->a / (int64_t)in->b) : in->a / in->b;
}

static uint64_t remainder_of(const Inputs *in) { return in->a - divide(in) * in->b; }
static uint64_t negate(const Inputs *in) { return -in->a; }
static uint64_t absolute(const Inputs *in) { return is_less(in, in->a, 0) ? -in->a : in->a; }
static uint64_t minimum(const Inputs *in) { return is_less(in, in->a, in->b) ? in->a : in->b; }
static uint64_t maximum(const Inputs *in) { return is_less(in, in->a, in->b) ? in->b : in->a; }
static uint64_t add_distance(const Inputs *in) { return in->c + maximum(in) - minimum(in); }
static uint64_t bit_and(const Inputs *in) { return in->a & in->b; }
static uint64_t bit_or(const Inputs *in) { return in->a | in->b; }
static uint64_t bit_xor(const Inputs *in) { return in->a ^ in->b; }
static uint64_t bit_not(const Inputs *in) { return ~in->a; }
static uint64_t count_ones(const Inputs *in) { return (uint64_t)__builtin_popcountll(in->a); }

static int significant_bits(uint64_t value) { return value ? 64 - __builtin_clzll(value) : 0; }

static uint64_t count_leading_zeros(const Inputs *in) {
  return (uint64_t)(in->bits - significant_bits(in->a));
}

static uint64_t find_top_bit(const Inputs *in) {
  int length = significant_bits(is_less(in, in->a, 0) ? ~in->a : in->a);
  if (!length)
    return UINT32_MAX;
  return (uint64_t)(HAS(in->instruction, SHIFTAMT) ? in->bits - length : length - 1);
}

static uint64_t reverse_bits(const Inputs *in) {
  return __builtin_bitreverse64(in->a) >> (64 - in->bits);
}

static uint64_t shifted_left(uint64_t value, uint32_t count) {
  return count < 64 ? value << count : 0;
}

static uint64_t shifted_right(const Inputs *in, uint32_t count) {
  uint64_t fill = is_less(in, in->a, 0) ? UINT64_MAX : 0;
  return count < 64 ? ((in->a ^ fill) >> count) ^ fill : fill;
}

static uint64_t shift_left(const Inputs *in) { return shifted_left(in->a, (uint32_t)in->raw[1]); }
static uint64_t shift_right(const Inputs *in) { return shifted_right(in, (uint32_t)in->raw[1]); }

static uint64_t funnel_shift(const Inputs *in) {
  uint64_t count = HAS(in->instruction, WRAP) ? in->c & 31 : in->c < 32 ? in->c : 32;
  uint64_t both = in->b << 32 | in->a;
  return HAS(in->instruction, L) ? both << count >> 32 : both >> count;
}

static uint64_t extract_field(const Inputs *in) {
  Type field = {in->instruction->type.kind, (uint8_t)in->c < 64 ? (uint8_t)in->c : 64};
  return field.bits ? extend(shifted_right(in, (uint8_t)in->b), field) : 0;
}

static uint64_t insert_field(const Inputs *in) {
  uint64_t mask = shifted_left(low_bits(UINT64_MAX, (uint8_t)in->raw[3]), (uint8_t)in->c);
  return (in->b & ~mask) | (shifted_left(in->a, (uint8_t)in->c) & mask);
}

static uint64_t permute_bytes(const Inputs *in) {
  uint64_t both = in->b << 32 | in->a, result = 0;
  for (int i = 0; i < 4; i++) {
    uint64_t selector = in->c >> 4 * i, byte = both >> 8 * (selector & 7) & 0xff;
    result |= (selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
  }
  return result;
}

const Opcode integer_opcodes[] = {
    {"add", "us", "dvv", "cc", add},
    {"addc", "us", "dvv", "cc", add_carry},
    {"sub", "us", "dvv", "cc", subtract},
    {"subc", "us", "dvv", "cc", subtract_borrow},
    {"mul", "us", "dvv", "lo hi wide", multiply},
    {"mul24", "us", "dvv", "lo hi", multiply_24},
    {"mad", "us", "dvvv", "lo hi wide cc", multiply_add},
    {"madc", "us", "dvvv", "lo hi cc", multiply_add_carry},
    {"div", "us", "dvv", "", divide},
    {"rem", "us", "dvv", "", remainder_of},
    {"neg", "s", "dv", "", negate},
    {"abs", "s", "dv", "", absolute},
    {"min", "us", "dvv", "", minimum},
    {"max", "us", "dvv", "", maximum},
    {"sad", "us", "dvvv", "", add_distance},
    {"and", "bp", "dvv", "", bit_and},
    {"or", "bp", "dvv", "", bit_or},
    {"xor", "bp", "dvv", "", bit_xor},
    {"not", "bp", "dv", "", bit_not},
    {"popc", "b", "dv", "", count_ones},
    {"clz", "b", "dv", "", count_leading_zeros},
    {"bfind", "us", "dv", "shiftamt", find_top_bit},
    {"brev", "b", "dv", "", reverse_bits},
    {"shl", "b", "dvv", "", shift_left},
    {"shr", "bus", "dvv", "", shift_right},
    {"shf", "b", "dvvv", "l r wrap clamp", funnel_shift},
    {"bfe", "us", "dvvv", "", extract_field},
    {"bfi", "b", "dvvvv", "", insert_field},
    {"prmt", "b", "dvvv", "", permute_bytes},
    {0},
};
