/* Adlir's header for C, C++ and CUDA programs. ad-cc finds it by itself. */
#ifndef ADLIR_H
#define ADLIR_H

#ifdef __CUDA__
#define ADLIR_FUNCTION static inline __attribute__((host, device, unused))
#else
#define ADLIR_FUNCTION static inline __attribute__((unused))
#endif

/* Adlir knows these by name. Outside a derivative they cost nothing. */
ADLIR_FUNCTION float adlir_detach_float(float value) { return value; }
ADLIR_FUNCTION double adlir_detach_double(double value) { return value; }

/* ad_detach(x) is x, with no derivative. A float stays a float; any other number gives a double. */
#ifdef __cplusplus
ADLIR_FUNCTION float ad_detach(float value) { return adlir_detach_float(value); }
template <class Number> ADLIR_FUNCTION double ad_detach(Number value) {
  return adlir_detach_double(static_cast<double>(value));
}
#else
#define ad_detach(value)                                                                           \
  (__extension__ _Generic((value), float: adlir_detach_float, default: adlir_detach_double)(value))
#endif

#undef ADLIR_FUNCTION

#endif
