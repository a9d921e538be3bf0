#include "adlir/compiler.h"

int main(int argc, char **argv) { return ad_opt_main(argc, argv); }
