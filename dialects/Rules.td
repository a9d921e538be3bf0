// The derivative rules: one row for each primitive, with one partial for each operand.
//
// A partial is an expression, in Python's syntax, over the operands x, y and z and the result r.
// It may call any primitive by its C name, choose with `==` or `<`, and convert an integer operand
// with float(). Forward mode, reverse mode, docs/rules.md and the numeric test of every rule all
// come from these rows.

class Rule<string op_, list<string> partials_> {
  string op = op_;       // What it raises to. Empty: ad.apply.
  list<string> partials = partials_;
  string source = "";    // The op of the llvm dialect that spells it.
  string libm = "";      // The C name. Its float, libdevice and finite forms follow from it.
  string intrinsic = ""; // The LLVM intrinsic, which the host prefers to libm.
  bit cheap = 0;         // A few instructions, so better recomputed than saved.
  bit deviceOnly = 0;    // Only libdevice has it, so a host function of this name is not it.
  string inC = "";       // A C expression over x, y and z, where a call of `libm` will not do.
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

def Add : Arithmetic<"arith.addf", "llvm.fadd", "x + y", ["1", "1"]>;
def Sub : Arithmetic<"arith.subf", "llvm.fsub", "x - y", ["1", "-1"]>;
def Mul : Arithmetic<"arith.mulf", "llvm.fmul", "x * y", ["y", "x"]>;
def Neg : Arithmetic<"arith.negf", "llvm.fneg", "-x", ["-1"]>;
let cheap = 0 in
def Div : Arithmetic<"arith.divf", "llvm.fdiv", "x / y", ["1 / y", "-r * (1 / y)"]>;
def MulAdd : Arithmetic<"llvm.intr.fmuladd", "llvm.intr.fmuladd", "x * y + z", ["y", "x", "1"]>;

let cheap = 1 in {
def Fma : Intrinsic<"fma", "math.fma", ["y", "x", "1"]>;
def Abs : Intrinsic<"fabs", "math.absf", ["0 if x == 0 else copysign(1, x)"]>;
def CopySign : Intrinsic<"copysign", "math.copysign", ["copysign(1, x) * copysign(1, y)", "0"]>;
def Max : Intrinsic<"fmax", "arith.maxnumf", ["1 if r == x else 0", "0 if r == x else 1"], "maxnum">;
def Min : Intrinsic<"fmin", "arith.minnumf", ["1 if r == x else 0", "0 if r == x else 1"], "minnum">;
def Floor : Intrinsic<"floor", "math.floor", ["0"]>;
def Ceil : Intrinsic<"ceil", "math.ceil", ["0"]>;
def Trunc : Intrinsic<"trunc", "math.trunc", ["0"]>;
def Round : Intrinsic<"round", "math.round", ["0"]>;
def RoundEven : Intrinsic<"roundeven", "math.roundeven", ["0"]>;
def Rint : Intrinsic<"rint", "", ["0"]>;
def NearbyInt : Intrinsic<"nearbyint", "", ["0"]>;
}

def Sqrt : Intrinsic<"sqrt", "math.sqrt", ["0.5 / r"]>;
def Cbrt : Libm<"cbrt", "math.cbrt", ["1 / (3 * r * r)"]>;
def Hypot : Libm<"hypot", "", ["0 if r == 0 else x / r", "0 if r == 0 else y / r"]>;
def Pow : Intrinsic<"pow", "math.powf", ["y * pow((1 if x == 0 else x) if y == 0 else x, y - 1)",
                                         "0 if r == 0 else r * log(x)"]>;
let inC = "__builtin_powi(x, (int)(2 * y))" in
def PowI : Intrinsic<"powi", "math.fpowi",
                     ["0 if float(y) == 0 else float(y) * pow(x, float(y) - 1)", "0"]>;

def Exp : Intrinsic<"exp", "math.exp", ["r"]>;
def Exp2 : Intrinsic<"exp2", "math.exp2", ["r * 0.6931471805599453"]>;
def Exp10 : Intrinsic<"exp10", "", ["r * 2.302585092994046"]>;
def Expm1 : Libm<"expm1", "math.expm1", ["exp(x)"]>;
def Log : Intrinsic<"log", "math.log", ["1 / x"]>;
def Log2 : Intrinsic<"log2", "math.log2", ["1.4426950408889634 / x"]>;
def Log10 : Intrinsic<"log10", "math.log10", ["0.4342944819032518 / x"]>;
def Log1p : Libm<"log1p", "math.log1p", ["1 / (1 + x)"]>;
def Logb : Libm<"logb", "", ["0"]>;

def Sin : Intrinsic<"sin", "math.sin", ["cos(x)"]>;
def Cos : Intrinsic<"cos", "math.cos", ["-sin(x)"]>;
def Tan : Intrinsic<"tan", "math.tan", ["1 + r * r"]>;
def Asin : Intrinsic<"asin", "math.asin", ["1 / sqrt((1 - x) * (1 + x))"]>;
def Acos : Intrinsic<"acos", "math.acos", ["-1 / sqrt((1 - x) * (1 + x))"]>;
def Atan : Intrinsic<"atan", "math.atan", ["1 / (1 + x * x)"]>;
def Atan2 : Intrinsic<"atan2", "math.atan2", ["y / hypot(x, y) / hypot(x, y)",
                                              "-x / hypot(x, y) / hypot(x, y)"]>;
def Sinh : Intrinsic<"sinh", "math.sinh", ["cosh(x)"]>;
def Cosh : Intrinsic<"cosh", "math.cosh", ["sinh(x)"]>;
def Tanh : Intrinsic<"tanh", "math.tanh", ["1 - r * r"]>;
def Asinh : Libm<"asinh", "math.asinh", ["1 / hypot(x, 1)"]>;
let point = ["1.6"] in
def Acosh : Libm<"acosh", "math.acosh", ["1 / (sqrt(x - 1) * sqrt(x + 1))"]>;
def Atanh : Libm<"atanh", "math.atanh", ["1 / ((1 - x) * (1 + x))"]>;

def Erf : Libm<"erf", "math.erf", ["1.1283791670955126 * exp(-x * x)"]>;
def Erfc : Libm<"erfc", "math.erfc", ["-1.1283791670955126 * exp(-x * x)"]>;
def LogGamma : Libm<"lgamma", "", ["adlir_digamma(x)"]>;
def Gamma : Libm<"tgamma", "", ["r * adlir_digamma(x)"]>;
// In the runtime, for the two rules above. The second is derivative number (int)y of the first.
def Digamma : Libm<"adlir_digamma", "", ["adlir_polygamma(x, 1)"]>;
def Polygamma : Libm<"adlir_polygamma", "", ["adlir_polygamma(x, y + 1)", "0"]>;
def J0 : Libm<"j0", "", ["-j1(x)"]>;
def J1 : Libm<"j1", "", ["0.5 if x == 0 else j0(x) - r / x"]>;
def Y0 : Libm<"y0", "", ["-y1(x)"]>;
def Y1 : Libm<"y1", "", ["y0(x) - r / x"]>;

let point = ["5.6", "1.7"] in {
let source = "llvm.frem" in
def Mod : Libm<"fmod", "arith.remf", ["1", "round((r - x) / y)"]>;
def Remainder : Libm<"remainder", "", ["1", "round((r - x) / y)"]>;
def Dim : Libm<"fdim", "", ["1 if y < x else 0", "-1 if y < x else 0"]>;
}
def NextAfter : Libm<"nextafter", "", ["1", "0"]>;
let inC = "ldexp(x, (int)y)" in
def Ldexp : Intrinsic<"ldexp", "", ["ldexp(1, y)", "0"]>;
let inC = "scalbn(x, (int)y)" in
def Scalbn : Libm<"scalbn", "", ["scalbn(1, y)", "0"]>;

def Rsqrt : Device<"rsqrt", ["-0.5 * r / x"]>;
def SinPi : Device<"sinpi", ["3.141592653589793 * cospi(x)"]>;
def CosPi : Device<"cospi", ["-3.141592653589793 * sinpi(x)"]>;
def FastExp : Device<"fast_exp", ["r"]>;
def FastLog : Device<"fast_log", ["1 / x"]>;
def FastSin : Device<"fast_sin", ["fast_cos(x)"]>;
def FastCos : Device<"fast_cos", ["-fast_sin(x)"]>;
def FastDivide : Device<"fast_fdivide", ["1 / y", "-r * (1 / y)"]>;
