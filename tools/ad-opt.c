#include "library.h"

int main(int argc, char **argv) { return LIBRARY(ad_opt_main)(argc, argv); }
