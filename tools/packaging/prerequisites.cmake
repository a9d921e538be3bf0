# Names all the missing packages at once, before the search for a compiler can fail obscurely.
set(absent)
set(packages)
macro(require package file)
  if(NOT EXISTS ${ADLIR_LLVM_ROOT}/${file})
    string(APPEND absent "\n  ${ADLIR_LLVM_ROOT}/${file}")
    string(APPEND packages " ${package}")
  endif()
endmacro()

require(clang-22 bin/clang++)
require(lld-22 bin/ld.lld)
require(llvm-22 bin/llvm-tblgen)
require(llvm-22-dev include/llvm-c/Core.h)
require(libmlir-22-dev include/mlir-c/IR.h)
require(mlir-22-tools bin/mlir-tblgen)
if(absent)
  message(FATAL_ERROR "Adlir needs these files, which are missing:${absent}\n"
    "On Debian, install them with:\n  sudo apt install${packages}\n"
    "If LLVM 22 is elsewhere, set ADLIR_LLVM_ROOT to its prefix.")
endif()

# Only kernels need CUDA, and the tools look for it again when they run.
find_program(ptxas ptxas HINTS ENV CUDA_PATH ENV CUDA_HOME ${CMAKE_BINARY_DIR}/cuda
  PATHS /usr/local/cuda PATH_SUFFIXES bin NO_CACHE)
get_filename_component(beside "${ptxas}" DIRECTORY)
find_file(libdevice nvvm/libdevice/libdevice.10.bc HINTS ENV CUDA_PATH ENV CUDA_HOME ${beside}/..
  PATHS /usr/local/cuda /usr/lib/cuda NO_CACHE)
foreach(part ptxas libdevice)
  if(NOT ${part})
    message(STATUS "CUDA's ${part} is missing. Only kernels need it: it is in the package "
      "nvidia-cuda-toolkit, and in PyPI's nvidia-cuda-nvcc-cu12")
  endif()
endforeach()
