// The derivative rules: one row for each primitive, with one partial for each operand.
//
// A partial is an expression, in Python's syntax, over the operands x, y and z and the result r.
// It may call any primitive by its C name, choose with `==`, `<` or whole(), which holds for a
// constant 1, 2, 3 and so on, and convert an integer operand with float(). Forward mode, reverse
// mode, docs/rules.md and the numeric tests of every rule all come from these rows.
//
// A partial must be accurate over the whole range of both types, and so must its own derivative.
// Where the primitive is finite, it may not divide by zero, overflow needlessly or make a NaN.

class Rule<string op_, list<string> partials_> {
  string op = op_;       // What it raises to. Empty: ad.apply.
  list<string> partials = partials_;
  // A factor of all the partials. A derivative meets it on its own, since their product may
  // underflow or overflow where the result does not.
  string common = "";
  string body = "";      // An expression that computes it, where no library does.
  string kink = "";      // An expression that is zero where it has no derivative.
  bit steep = 0;         // A partial may be infinite where the result is finite.
  bit jumps = 0;         // It is not continuous.
  string source = "";    // The op of the llvm dialect that spells it.
  string libm = "";      // The C name. Its float, libdevice and finite forms follow from it.
  string intrinsic = ""; // The LLVM intrinsic, which the host prefers to libm.
  bit cheap = 0;         // A few instructions, so better recomputed than saved.
  bit deviceOnly = 0;    // Only libdevice has it, so a host function of this name is not it.
  string inC = "";       // A C expression over x, y and z, where a call of `libm` will not do.
  bit tested = 1;        // Else the tests reach it through the rules that call it.
  list<string> point = ["0.6", "1.7", "-0.4"]; // Where the test evaluates it.
}

class Arithmetic<string op, string llvm, string c, list<string> partials> : Rule<op, partials> {
  let source = llvm;
  let inC = c;
  let cheap = 1;
}

class Libm<string name, string op, list<string> partials> : Rule<op, partials> {
  let libm = name;
}

class Intrinsic<string name, string op, list<string> partials, string llvm = name>
    : Libm<name, op, partials> {
  let intrinsic = llvm;
  let source = "llvm.intr." # llvm;
}

class Device<string name, list<string> partials> : Libm<name, "", partials> {
  let deviceOnly = 1;
}

// Only partials call it. Its own rule is accurate where the derivative of its body would not be.
class Part<string name, string body_, list<string> partials> : Libm<"adlir_" # name, "", partials> {
  let body = body_;
  let tested = 0;
}

def Add : Arithmetic<"arith.addf", "llvm.fadd", "x + y", ["1", "1"]>;
def Sub : Arithmetic<"arith.subf", "llvm.fsub", "x - y", ["1", "-1"]>;
def Mul : Arithmetic<"arith.mulf", "llvm.fmul", "x * y", ["y", "x"]>;
def Neg : Arithmetic<"arith.negf", "llvm.fneg", "-x", ["-1"]>;
let cheap = 0, common = "1 / y" in
def Div : Arithmetic<"arith.divf", "llvm.fdiv", "x / y", ["1", "-r"]>;
def MulAdd : Arithmetic<"llvm.intr.fmuladd", "llvm.intr.fmuladd", "x * y + z", ["y", "x", "1"]>;

// The products of an inner request's derivative, which are zero if either factor is. The second
// takes its first factor to be finite.
let cheap = 1 in {
def Product : Part<"product", "(0 if y == 0 else x) * (0 if x == 0 else y)", ["y", "x"]>;
def BoundedProduct : Part<"bounded_product", "x * (0 if x == 0 else y)", ["y", "x"]>;
}

let cheap = 1 in {
def Fma : Intrinsic<"fma", "math.fma", ["y", "x", "1"]>;
let kink = "x" in
def Abs : Intrinsic<"fabs", "math.absf", ["0 if x == 0 else copysign(1, x)"]>;
let jumps = 1, kink = "x" in
def CopySign : Intrinsic<"copysign", "math.copysign", ["copysign(1, x) * copysign(1, y)", "0"]>;
let kink = "x - y" in {
def Max : Intrinsic<"fmax", "arith.maxnumf", ["1 if r == x else 0", "0 if r == x else 1"], "maxnum">;
def Min : Intrinsic<"fmin", "arith.minnumf", ["1 if r == x else 0", "0 if r == x else 1"], "minnum">;
}
}

let cheap = 1, jumps = 1 in {
let kink = "x - r" in {
def Floor : Intrinsic<"floor", "math.floor", ["0"]>;
def Ceil : Intrinsic<"ceil", "math.ceil", ["0"]>;
def Trunc : Intrinsic<"trunc", "math.trunc", ["0"]>;
}
let kink = "fabs(x - r) - 0.5" in {
def Round : Intrinsic<"round", "math.round", ["0"]>;
def RoundEven : Intrinsic<"roundeven", "math.roundeven", ["0"]>;
def Rint : Intrinsic<"rint", "", ["0"]>;
def NearbyInt : Intrinsic<"nearbyint", "", ["0"]>;
}
}

let steep = 1 in {
// 1 / x, which does not trap at 0.
let common = "r" in
def Inverse : Part<"inverse", "inf if x == 0 else 1 / (x + (1 if x == 0 else 0))", ["-r"]>;
let kink = "r" in
def Sqrt : Intrinsic<"sqrt", "math.sqrt", ["0.5 * adlir_inverse(r)"]>;
let common = "adlir_inverse(r)", kink = "r" in
def Cbrt : Libm<"cbrt", "math.cbrt", ["0.3333333333333333 * adlir_inverse(r)"]>;
def Pow : Intrinsic<"pow", "math.powf",
                    ["y * (pow(x, y - 1) if whole(y) else adlir_lower_power(x, y, r))",
                     "0 if x == inf else r * log(x + (1 if x == 0 else 0))"]>;
// In the runtime: x to the power y - 1, given that z is x to the power y.
let tested = 0 in
def LowerPower : Libm<"adlir_lower_power", "", ["(y - 1) * adlir_lower_power(x, y - 1, r)",
                                                "r * log(x + (1 if x == 0 else 0))", "0"]>;
}
let inC = "__builtin_powi(x, (int)(2 * y))" in
def PowI : Intrinsic<"powi", "math.fpowi",
                     ["float(y) * pow(x, 0 if float(y) == 0 else float(y) - 1)", "0"]>;
let kink = "r" in
def Hypot : Libm<"hypot", "", ["adlir_cosine(x, y, r)", "adlir_cosine(y, x, r)"]>;
// x / z, given that z is hypot(x, y).
let common = "adlir_inverse(z)" in
def Cosine : Part<"cosine", "x / (z + (1 if z == 0 else 0))",
                  ["adlir_cosine(y, x, z) * adlir_cosine(y, x, z)", "-r * adlir_cosine(y, x, z)", "0"]>;

def Exp : Intrinsic<"exp", "math.exp", ["r"]>;
def Exp2 : Intrinsic<"exp2", "math.exp2", ["r * 0.6931471805599453"]>;
def Exp10 : Intrinsic<"exp10", "", ["r * 2.302585092994046"]>;
def Expm1 : Libm<"expm1", "math.expm1", ["exp(x)"]>;
def Log : Intrinsic<"log", "math.log", ["1 / x"]>;
def Log2 : Intrinsic<"log2", "math.log2", ["1.4426950408889634 / x"]>;
def Log10 : Intrinsic<"log10", "math.log10", ["0.4342944819032518 / x"]>;
def Log1p : Libm<"log1p", "math.log1p", ["1 / (1 + x)"]>;
let jumps = 1 in
def Logb : Libm<"logb", "", ["0"]>;

def Sin : Intrinsic<"sin", "math.sin", ["cos(x)"]>;
def Cos : Intrinsic<"cos", "math.cos", ["-sin(x)"]>;
def Tan : Intrinsic<"tan", "math.tan", ["1 + r * r"]>;
def Complement : Part<"complement", "(1 - x) * (1 + x)", ["-2 * x"]>;
let steep = 1 in {
def Asin : Intrinsic<"asin", "math.asin", ["adlir_inverse(sqrt(adlir_complement(x)))"]>;
def Acos : Intrinsic<"acos", "math.acos", ["-adlir_inverse(sqrt(adlir_complement(x)))"]>;
let point = ["1.6"] in
def Acosh : Libm<"acosh", "math.acosh", ["adlir_inverse(sqrt(x - 1) * sqrt(x + 1))"]>;
}
// 1 / hypot(x, 1).
let common = "r" in
def Rhypot : Part<"rhypot", "1 / fmax(fabs(x), sqrt(1 + adlir_square(x)))", ["-(x * r) * r"]>;
// The square of x, where that is too small to overflow.
def Square : Part<"square", "fmin(fabs(x), 1e9) * (1e9 if 1e9 < fabs(x) else fabs(x))", ["2 * x"]>;
let common = "adlir_rhypot(x)" in
def Atan : Intrinsic<"atan", "math.atan", ["adlir_rhypot(x)"]>;
let common = "1 / hypot(x, y)" in
def Atan2 : Intrinsic<"atan2", "math.atan2", ["y / hypot(x, y)", "-x / hypot(x, y)"]>;
def Sinh : Intrinsic<"sinh", "math.sinh", ["cosh(x)"]>;
def Cosh : Intrinsic<"cosh", "math.cosh", ["sinh(x)"]>;
def Tanh : Intrinsic<"tanh", "math.tanh", ["adlir_tanh_slope(x, r)"]>;
// 1 - y * y, given that y is tanh(x).
def TanhSlope : Part<"tanh_slope", "exp(-2 * fmin(fabs(x), 1e9)) * ((1 + fabs(y)) * (1 + fabs(y)))",
                     ["-2 * y * r", "0"]>;
def Asinh : Libm<"asinh", "math.asinh", ["adlir_rhypot(x)"]>;
def Atanh : Libm<"atanh", "math.atanh", ["1 / adlir_complement(x)"]>;

def Erf : Libm<"erf", "math.erf", ["1.1283791670955126 * adlir_gaussian(x)"]>;
def Erfc : Libm<"erfc", "math.erfc", ["-1.1283791670955126 * adlir_gaussian(x)"]>;
// exp(-x * x), with the rounding error of the square made good.
let common = "2 * r" in
def Gaussian : Part<"gaussian", "exp(-adlir_square(x)) * (1 - adlir_square_error(fmin(fabs(x), 99)))",
                    ["-x"]>;
def SquareError : Part<"square_error", "fma(x, x, -(x * x))", ["0"]>;
def LogGamma : Libm<"lgamma", "", ["adlir_digamma(x)"]>;
def Gamma : Libm<"tgamma", "", ["r * adlir_digamma(x)"]>;
// In the runtime, for the two rules above. The second is derivative number (int)y of the first.
def Digamma : Libm<"adlir_digamma", "", ["adlir_polygamma(x, 1)"]>;
def Polygamma : Libm<"adlir_polygamma", "", ["adlir_polygamma(x, y + 1)", "0"]>;
def J0 : Libm<"j0", "", ["-j1(x)"]>;
def J1 : Libm<"j1", "", ["0.5 * (j0(x) - adlir_bessel(x, 2))"]>;
let tested = 0 in {
// In the runtime: jn((int)y, x) and yn((int)y, x).
def Bessel : Libm<"adlir_bessel", "",
                  ["0.5 * (adlir_bessel(x, y - 1) - adlir_bessel(x, y + 1))", "0"]>;
def Neumann : Libm<"adlir_neumann", "",
                   ["0.5 * (adlir_neumann(x, y - 1) - adlir_neumann(x, y + 1))", "0"]>;
// For double only: the Bessel function of the order y, or the derivative of it, that z stands for.
def Cylinder : Libm<"adlir_cylinder", "",
                    ["adlir_cylinder(x, y, z + 4)", "adlir_cylinder(x, y, z + 64)", "0"]>;
}
def Y0 : Libm<"y0", "", ["-y1(x)"]>;
def Y1 : Libm<"y1", "", ["y0(x) - r / x"]>;

let point = ["5.6", "1.7"] in {
let source = "llvm.frem", jumps = 1, kink = "r" in
def Mod : Libm<"fmod", "arith.remf", ["1", "round((r - x) / y)"]>;
let jumps = 1 in
def Remainder : Libm<"remainder", "", ["1", "round((r - x) / y)"]>;
let kink = "x - y" in
def Dim : Libm<"fdim", "", ["1 if y < x else 0", "-1 if y < x else 0"]>;
}
def NextAfter : Libm<"nextafter", "", ["1", "0"]>;
let common = "exp2(ceil(0.5 * float(y)))" in {
let inC = "ldexp(x, (int)y)" in
def Ldexp : Intrinsic<"ldexp", "", ["exp2(floor(0.5 * float(y)))", "0"]>;
let inC = "scalbn(x, (int)y)" in
def Scalbn : Libm<"scalbn", "", ["exp2(floor(0.5 * float(y)))", "0"]>;
}

// For the models, which give a library's value a derivative of their own: it is x, whose tangent
// gains y times that of z. No differences agree with that, so it is not tested by them.
let cheap = 1, tested = 0 in
def Sloped : Libm<"adlir_sloped", "", ["1", "0", "y"]>;

let common = "r" in
def Rsqrt : Device<"rsqrt", ["-0.5 / x"]>;
def SinPi : Device<"sinpi", ["3.141592653589793 * cospi(x)"]>;
def CosPi : Device<"cospi", ["-3.141592653589793 * sinpi(x)"]>;
def FastExp : Device<"fast_exp", ["r"]>;
def FastLog : Device<"fast_log", ["1 / x"]>;
def FastSin : Device<"fast_sin", ["fast_cos(x)"]>;
def FastCos : Device<"fast_cos", ["-fast_sin(x)"]>;
let common = "1 / y" in
def FastDivide : Device<"fast_fdivide", ["1", "-r"]>;
