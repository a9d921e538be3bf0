/* Bessel's functions of any real order, for the models of C++'s special functions. */
#pragma once

/* A code is a function, plus one of the last two for each derivative. dialects/Rules.td knows those
 * two numbers as well. */
enum { BESSEL_J, BESSEL_Y, BESSEL_I, BESSEL_K, BY_ARGUMENT = 4, BY_ORDER = 64 };

__attribute__((const)) double adlir_cylinder(double x, double order, double code);
