/* How adlir.h's macros tell the compiler the types and the roles of their arrays. */
#ifndef ADLIR_ARRAYS_H
#define ADLIR_ARRAYS_H

#ifdef __clang__
#pragma clang system_header
#endif

/* An element's type, without qualifiers. What has none, as a null pointer, is taken for doubles. */
#ifdef __cplusplus
extern "C++" {
double *adlir_pointer_like(const double *);
template <class Element> Element *adlir_pointer_like(const Element *);
}
#define ADLIR_POINTER_LIKE(array) __typeof__(adlir_pointer_like(array))
#else
#define ADLIR_TYPED(array)                                                                         \
  __extension__ _Generic((array),                                                                  \
      void *: (double *)0,                                                                         \
      const void *: (double *)0,                                                                   \
      int: (double *)0,                                                                            \
      default: (array))
#ifdef __clang__
#define ADLIR_POINTER_LIKE(array) __typeof_unqual__(*ADLIR_TYPED(array)) *
#else
#define ADLIR_POINTER_LIKE(array) __typeof__(*ADLIR_TYPED(array)) *
#endif
#endif

/* The IR has the type in this addition. */
#define ADLIR_STEP(array) ((ADLIR_POINTER_LIKE(array))__adlir_anywhere() + 1)
#define ADLIR_TYPED_AS(kind, array, count)                                                         \
  ((ADLIR_POINTER_LIKE(array))__adlir_##kind##_of(array, count, ADLIR_STEP(array)))

/* The factors of an array's length. */
enum { ADLIR_N = 1, ADLIR_N_AGAIN = 2, ADLIR_M = 4, ADLIR_IS_READ = 8 };
#define ADLIR_READS(array, length)                                                                 \
  __adlir_array((void *)(const void *)(array), (length) | ADLIR_IS_READ, ADLIR_STEP(array), 0)
#define ADLIR_WRITES(array, length, next) __adlir_array(array, length, ADLIR_STEP(array), next)

#define ADLIR_NINTH(a, b, c, d, e, f, g, h, ninth, ...) ninth
#define ADLIR_GRADIENTS(...)                                                                       \
  ADLIR_NINTH(__VA_ARGS__, ADLIR_G8, ADLIR_G7, ADLIR_G6, ADLIR_G5, ADLIR_G4, ADLIR_G3, ADLIR_G2,   \
              ADLIR_G1, 0)(__VA_ARGS__)
#define ADLIR_G1(g) ADLIR_WRITES(g, ADLIR_N, 0)
#define ADLIR_G2(g, ...) ADLIR_WRITES(g, ADLIR_N, ADLIR_G1(__VA_ARGS__))
#define ADLIR_G3(g, ...) ADLIR_WRITES(g, ADLIR_N, ADLIR_G2(__VA_ARGS__))
#define ADLIR_G4(g, ...) ADLIR_WRITES(g, ADLIR_N, ADLIR_G3(__VA_ARGS__))
#define ADLIR_G5(g, ...) ADLIR_WRITES(g, ADLIR_N, ADLIR_G4(__VA_ARGS__))
#define ADLIR_G6(g, ...) ADLIR_WRITES(g, ADLIR_N, ADLIR_G5(__VA_ARGS__))
#define ADLIR_G7(g, ...) ADLIR_WRITES(g, ADLIR_N, ADLIR_G6(__VA_ARGS__))
#define ADLIR_G8(g, ...) ADLIR_WRITES(g, ADLIR_N, ADLIR_G7(__VA_ARGS__))

#endif
