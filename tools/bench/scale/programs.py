"""Large programs. Each exits with 0 if its gradient agrees with a difference quotient.

usage: programs.py KIND COUNT
"""

import random
import sys

HEAD = """#include <math.h>
double __enzyme_autodiff(void *, ...);
"""
MAIN = """int main(void) {
  double x[8], gradient[8] = {0}, along = 0, step = 1e-6, above[8], below[8];
  volatile int n = 8;
  for (int i = 0; i < 8; i++)
    x[i] = 0.3 + 0.1 * i, above[i] = x[i] + step * (i + 1), below[i] = x[i] - step * (i + 1);
  __enzyme_autodiff((void *)f, x, gradient, n);
  for (int i = 0; i < 8; i++)
    along += gradient[i] * (i + 1);
  return !(fabs((f(above, n) - f(below, n)) / (2 * step) - along) < 1e-5 * fabs(along));
}
"""


def program(body: list[str], declarations: str = "") -> str:
    start = "double f(const double *x, int n) {\n  double s = x[0];\n"
    return HEAD + declarations + start + "\n".join(body) + "\n  return s;\n}\n" + MAIN


def statements(count: int) -> str:
    """Straight-line code on 16 scalars and an array, as a code generator writes it."""
    rng = random.Random(1)
    forms = [
        "{a} = 0.5 * sin({b}) + 0.3 * x[{i}];",
        "{a} = 0.4 * {b} * x[{i}] + 0.2 * {c};",
        "{a} = {b} / (2 + {c} * {c}) + x[{i}];",
        "w[{i}] = 0.5 * {b} - 0.25 * w[{j}];",
        "s += {b} * w[{i}];",
    ]
    names = [f"v{i}" for i in range(16)]
    body = ["  double w[8] = {0};"] + [f"  double {v} = x[{i % 8}];" for i, v in enumerate(names)]
    for _ in range(count):
        a, b, c = rng.sample(names, 3)
        body.append(
            "  " + rng.choice(forms).format(a=a, b=b, c=c, i=rng.randrange(8), j=rng.randrange(8))
        )
    return program(body)


def loops(count: int) -> str:
    forms = ["s += sin(x[i] * {k}) * w[i]", "w[i] = 0.5 * w[i] + x[i] * cos(0.001 * s + {k})"]
    body = ["  double w[8] = {0};"]
    for k in range(count):
        body.append(f"  for (int i = 0; i < n; i++) {forms[k % 2].format(k=1 + k / count)};")
    return program(body)


def structs(count: int) -> str:
    """Each struct points to every one. The function follows a chain through all of them."""
    links = "".join(f" struct s{j} *to{j};" for j in range(count))
    types = "".join(f"struct s{i};\n" for i in range(count))
    types += "".join(f"struct s{i} {{ double value; int tag;{links} }};\n" for i in range(count))
    chain = [f"p->to{i + 1}" for i in range(count - 1)]
    functions = f"static double walk{count - 1}(struct s{count - 1} *p) {{ return p->value; }}\n"
    for i, link in reversed(list(enumerate(chain))):
        functions += f"__attribute__((noinline)) double walk{i}(struct s{i} *p) {{\n"
        functions += f"  struct s{i} copy = *p;\n"
        functions += f"  return sin(copy.value) + 0.9 * walk{i + 1}({link});\n}}\n"
    body = [f"  struct s{i} a{i} = {{x[{i % 8}] * s, n}};" for i in range(count)]
    body += [f"  a{i}.to{i + 1} = &a{i + 1};" for i in range(count - 1)]
    return program([*body, "  s = walk0(&a0);"], types + functions)


def early_returns(count: int) -> str:
    """Each test nests the rest of the function one level deeper."""
    step = "  s = 0.5 * sin(s) + x[{}];\n  if (s > {}) return s * s;"
    return program([step.format(k % 8, 9 + k % 7) for k in range(count)])


def nested_loops(count: int) -> str:
    heads = [f"for (int i{k} = 7; i{k} < n; i{k}++) {{ s = sin(s) + x[i{k}];" for k in range(count)]
    return program([*heads, "}" * count])


def calls(count: int) -> str:
    """A chain of functions that stay out of line."""
    functions = "static double g0(const double *x, double s) { return s; }\n"
    for k in range(1, count + 1):
        functions += f"static __attribute__((noinline)) double g{k}(const double *x, double s) "
        functions += f"{{ return 0.5 * sin(g{k - 1}(x, s)) + x[{k % 8}]; }}\n"
    return program([f"  s = g{count}(x, s);"], functions)


KINDS = {f.__name__: f for f in (statements, loops, structs, early_returns, nested_loops, calls)}

if __name__ == "__main__":
    print(KINDS[sys.argv[1]](int(sys.argv[2])), end="")
