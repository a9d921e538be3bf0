/* The parts of partials that need a branch, or a function of libm's that has no rule. */
#include "platform.h"

#ifdef __NVPTX__
double __nv_yn(int, double);
float __nv_jnf(int, float), __nv_ynf(int, float);
#endif

/* Dividing is faster than pow, and y - 1 may have lost the last bits of y. */
static double lower_power(double x, double y, double power, bool is_normal) {
  if (x == 0 && y < 1) /* The partial of x to the power 0 is 0 times this. */
    return y == 0 ? 1 : __builtin_inf();
  return is_normal ? power / x : MATH(pow)(x, y - 1);
}

double adlir_lower_power(double x, double y, double power) {
  return lower_power(x, y, power, __builtin_isnormal(power));
}

float adlir_lower_powerf(float x, float y, float power) {
  return (float)lower_power(x, y, power, __builtin_isnormal(power));
}

double adlir_bessel(double x, double order) { return MATH(jn)((int)order, x); }

float adlir_besself(float x, float order) { return MATH(jnf)((int)order, x); }
double adlir_neumann(double x, double order) { return MATH(yn)((int)order, x); }
float adlir_neumannf(float x, float order) { return MATH(ynf)((int)order, x); }

#ifndef __NVPTX__
long double adlir_lower_powerl(long double x, long double y, long double power) {
  if (x == 0)
    return lower_power(0, (double)y, 0, false);
  return __builtin_isnormal(power) ? power / x : powl(x, y - 1);
}

long double adlir_bessell(long double x, long double order) { return jnl((int)order, x); }
long double adlir_neumannl(long double x, long double order) { return ynl((int)order, x); }
#endif
