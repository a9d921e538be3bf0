// Slices, structs, classes and the garbage-collected heap.
import core.stdc.math : exp;
import std.math : sin, sqrt;

struct Body {
  int id;
  double[2] position;
  double mass;
}

class Force {
  abstract double energy(double distance) const;
}

class Spring : Force {
  double stiffness;
  this(double stiffness) { this.stiffness = stiffness; }
  override double energy(double distance) const { return stiffness * distance ^^ 2; }
}

class Decay : Force {
  override double energy(double distance) const { return exp(-distance); }
}

extern (C) double slices(const(double)* x, int n) {
  const input = x[0 .. n];
  auto work = new double[n];
  work[] = input[] * input[0];
  auto copy = work.dup;
  work[0 .. 2] = input[3 .. 5];
  double sum = 0;
  foreach (i, value; work)
    sum += sin(value) * copy[$ - 1 - i];
  return sum;
}

extern (C) double objects(const(double)* x, int n) {
  Body[] bodies;
  foreach (i; 0 .. n - 2)
    bodies ~= Body(i, [x[i], x[i + 1]], x[i + 2]);
  Force[2] forces = [new Spring(x[0]), new Decay];
  double sum = 0;
  foreach (ref one; bodies) {
    const distance = sqrt(one.position[0] ^^ 2 + one.position[1] ^^ 2);
    sum += one.mass * forces[one.id % 2].energy(distance);
  }
  return sum;
}

struct Scaled {
  double by = 7, value = 1;
  int count;
  this(double value) { this.value = value; }
}

// What `new` makes starts at its type's default, and an empty array is null.
extern (C) double defaults(const(double)* x, int n) {
  auto scaled = new Scaled(x[0]);
  auto unset = new double;
  auto none = new double[n - 8];
  return scaled.by * scaled.value * (scaled.count + 1) + (*unset != *unset) * x[1] +
         (none is null) * x[2] + ((none ~ none) is null) * x[3];
}

struct Owner {
  double[] values;
  this(this) { values = values.dup; }
}

extern (C) double joined(const(double)* x, int n) {
  Owner[] one;
  one ~= Owner([x[0], x[1]]);
  auto both = one ~ one;
  both[0].values[0] = n;
  return one[0].values[0];
}
