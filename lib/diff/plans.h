#pragma once

#include "diff/linearizer.h"

/* Builds the copy of an op that asks for an array of a plan of FFTW's, and finds the shadow. */
void linearize_planned(Linearizer *l, const Builder *b, Op op);
