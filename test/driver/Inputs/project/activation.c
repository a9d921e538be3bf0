static double calls = 2;

void set_gain(double gain) { calls = gain; }
double activation(double x) { return calls * x * x; }
