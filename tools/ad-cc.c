/* Built twice: as ad-cc, and with ADLIR_CXX true as ad-c++. */
#include "library.h"

int main(int argc, char **argv) { return LIBRARY(ad_cc_main)(argc, argv, ADLIR_CXX); }
