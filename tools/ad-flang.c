#include "library.h"

int main(int argc, char **argv) { return LIBRARY(ad_flang_main)(argc, argv); }
