/* Every sine keeps its value exactly, and gets a derivative that is out by a millionth. */
#include <adlir.h>
#include <math.h>

static double faulty_sin(double v) { return sin(v) + 1e-6 * (v - ad_detach(v)); }
#define sin faulty_sin
