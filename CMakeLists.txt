cmake_minimum_required(VERSION 3.22)

set(default_root /usr/lib/llvm-22)
if(DEFINED ENV{ADLIR_LLVM_ROOT})
  set(default_root $ENV{ADLIR_LLVM_ROOT})
endif()
set(ADLIR_LLVM_ROOT ${default_root} CACHE PATH "The prefix of LLVM, MLIR and clang 22")
set(LLVM_BIN ${ADLIR_LLVM_ROOT}/bin)
include(tools/packaging/prerequisites.cmake)
# Under pip, CC and CXX name the compilers that Python was built with.
if(NOT DEFINED CMAKE_C_COMPILER AND (SKBUILD OR NOT DEFINED ENV{CC}))
  set(CMAKE_C_COMPILER ${LLVM_BIN}/clang)
endif()
if(NOT DEFINED CMAKE_CXX_COMPILER AND (SKBUILD OR NOT DEFINED ENV{CXX}))
  set(CMAKE_CXX_COMPILER ${LLVM_BIN}/clang++)
endif()
project(Adlir VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "Automatic differentiation of compiled programs")

# MLIR derives trait ids from type names as the compiler prints them. With another compiler than
# its own, everything links and valid IR then fails to verify.
if(NOT CMAKE_C_COMPILER_ID STREQUAL "Clang" OR NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "Adlir must be built with clang and clang++: unset CC and CXX")
endif()
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

option(BUILD_TESTING "Build what the tests need, and take warnings for errors" ON)
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)
set(GENERATED ${CMAKE_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${GENERATED} ${CMAKE_BINARY_DIR}/lib)

add_compile_options(-Wall -Wextra $<$<BOOL:${BUILD_TESTING}>:-Werror>
  "$<$<COMPILE_LANGUAGE:C>:-Wshadow;-Wmissing-prototypes;-Wno-missing-field-initializers>")
add_compile_definitions(_GNU_SOURCE ADLIR_VERSION="${PROJECT_VERSION}")
add_link_options(-fuse-ld=lld -B${LLVM_BIN})
include_directories(include)

option(ADLIR_SANITIZE "Build the tools, the runtime and the tests' programs with ASan and UBSan" OFF)
if(ADLIR_SANITIZE)
  set(CMAKE_C_FLAGS_RELEASE -O1)
  # The bridge's C++ is mostly MLIR's templates, which are very slow to instrument.
  add_compile_options(-fno-omit-frame-pointer
    "$<$<COMPILE_LANGUAGE:C>:-fsanitize=address,undefined;-fno-sanitize-recover=all;-g1>")
  # The sanitizers' runtime is in the executables, so libraries leave it undefined.
  add_link_options(-fsanitize=address,undefined)
  link_libraries(-Wl,-z,undefs)
endif()

add_subdirectory(dialects)
add_subdirectory(lib)
add_subdirectory(tools)
if(BUILD_TESTING)
  add_subdirectory(test)
endif()
