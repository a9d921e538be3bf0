"""Uses the Adlir that pip put into this environment, from the current folder."""

import os
import subprocess
import sys
from pathlib import Path

import adlir
import numpy as np

environment = Path(sys.prefix).resolve()
os.environ["ADLIR_CACHE_DIR"] = ""


def tool(name, *arguments, text=None):
    command = [environment / "bin" / name, *arguments]
    return subprocess.check_output(command, input=text, text=True)


assert Path(adlir.__file__).resolve().is_relative_to(environment)
assert Path(adlir.__file__).with_name("py.typed").exists()
assert f"Adlir {adlir.__version__}\n" in tool("ad-opt", "--version")
prefix = Path(tool("ad-cc", "--ad-prefix").strip())
assert prefix.is_relative_to(environment)
assert (prefix / "lib/cmake/Adlir/AdlirConfig.cmake").exists()

cube = "double cube(const double *x) { return x[0] * x[1] * x[1]; }\n"
gradient = adlir.grad(adlir.compile(cube).cube)(np.array([2.0, 3.0]))
assert gradient.tolist() == [9, 12], gradient

main = """#include <adlir.h>
int main() {
  double x[] = {2, 3}, g[2];
  ad_gradient(cube(ad_input(x, 2)), g);
  return g[0] != 9 || g[1] != 12;
}"""
for name, language in [("ad-cc", "-xc"), ("ad-c++", "-xc++")]:
    tool(name, language, "-", "-o", name, text=cube + main)
    subprocess.run([f"./{name}"], check=True)
imported = tool("ad-translate", "--import-llvm", text="declare void @f()")
assert "llvm.func @f" in tool("ad-opt", text=imported)

without_llvm = {**os.environ, "ADLIR_LLVM_ROOT": "absent"}
done = subprocess.run(
    [sys.executable, "-c", "import adlir"], env=without_llvm, capture_output=True, text=True
)
for package in ("clang-22", "lld-22", "llvm-22"):
    assert done.returncode and f"install the package {package}" in done.stderr, done.stderr
