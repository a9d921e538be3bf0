# ruff: noqa: F821 (lit provides `config`)
import os
import shutil
import subprocess
from pathlib import Path

import lit.formats

tests = Path(__file__).parent
build = Path(config.build_root)

config.name = "Adlir"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".c", ".cpp", ".cu", ".ll", ".mlir", ".rs", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(tests)
config.test_exec_root = str(build / "test")

folders = [build / "bin", config.llvm_bin, os.environ["PATH"], build / "cuda" / "bin"]
config.environment["ADLIR_VERIFY"] = "1"
if config.sanitize:
    folders.insert(0, build / "sanitized")
    config.available_features.add("sanitizers")
    config.environment["ADLIR_BIN"] = str(build / "bin")
    # An abort cannot pass for a refusal.
    config.environment["ASAN_OPTIONS"] = "abort_on_error=1"
    config.environment["UBSAN_OPTIONS"] = "abort_on_error=1:print_stacktrace=1"
    query = [f"{config.llvm_bin}/clang", "-print-file-name=libclang_rt.asan-x86_64.so"]
    preload = f"env LD_PRELOAD={subprocess.check_output(query, text=True).strip()}"
    config.substitutions.append((r"(?<!\.so )mlir-opt --load", f"{preload} mlir-opt --load"))
config.environment["PATH"] = os.pathsep.join(map(str, folders))
config.environment["ADLIR_CACHE_DIR"] = ""
for name in ("ADLIR_BETWEEN_STAGES", "CUDA_PATH", "HOME", "CARGO_HOME", "RUSTUP_HOME"):
    if name in os.environ:
        config.environment[name] = os.environ[name]
# MPI's ranks share this machine's memory, are more than its cores, and may run as root.
config.environment.update(
    OMPI_ALLOW_RUN_AS_ROOT="1",
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
    OMPI_MCA_rmaps_base_oversubscribe="1",
    OMPI_MCA_hwloc_base_binding_policy="none",
    OMPI_MCA_mpi_yield_when_idle="1",
    OMPI_MCA_plm="isolated",
    OMPI_MCA_pml="ob1",
    OMPI_MCA_btl="self,vader",
    OMPI_MCA_btl_vader_single_copy_mechanism="none",
    OMPI_MCA_oob_tcp_if_include="lo",
    MPIEXEC_TIMEOUT="300",
)
for tool in ("ptxas", "cargo", "ldc2", "flang-22", "mpirun"):
    if shutil.which(tool, path=config.environment["PATH"]):
        config.available_features.add(tool)


def build_and_run(compiler):
    runs = [
        f"{compiler} {level} -I{tests}/Inputs %s -lm -o %t && %t"
        for level in ("-O0", "-O3 -march=native")
    ]
    return " && ".join(runs)


def compare_teams(compiler):
    """See Inputs/teams.h. Waiting threads sleep, as the tests have more of them than cores."""
    build = f"{compiler} -I{tests}/Inputs %s -lm -o %t"
    runs = [
        f"{build} -fopenmp {level} && env OMP_WAIT_POLICY=passive %t <%t.serial"
        for level in ("-O0 -g", "-O3 -march=native")
    ]
    return " && ".join([f"{build} && %t >%t.serial", *runs])


config.recursiveExpansionLimit = 4
config.substitutions += [
    ("%cxx-verify", build_and_run("ad-c++ -std=c++17")),
    ("%cxx-compare-teams", compare_teams("ad-c++ -std=c++17")),
    ("%compare-teams", compare_teams("ad-cc")),
    ("%verify", build_and_run("ad-cc")),
    ("%import", "clang -O2 -g -Xclang -disable-llvm-passes -S -emit-llvm -o - -I%root/include"),
    ("%sanitizers", "-fsanitize=address" if config.sanitize else ""),
    ("%inputs", str(tests / "Inputs")),
    ("%root", str(tests.parent)),
    ("%build", str(build)),
    ("%python", config.python),
]
