include_directories(..)
set(shared core/tape.c core/copies.c core/slopes.c core/special.c core/watch.c)
file(GLOB sparse CONFIGURE_DEPENDS sparse/*.c)
file(GLOB offload CONFIGURE_DEPENDS offload/*.c)
set(destination ${CMAKE_BINARY_DIR}/lib/adlir)
file(MAKE_DIRECTORY ${destination})

file(GLOB libraries CONFIGURE_DEPENDS blas/*.c mpi/*.c session/*.c solvers/*.c special/*.c fftw/*.c lapack/*.c threads/*.c)
# The files for MPI are compiled again for MPICH, with a suffix on each name that their headers declare.
file(GLOB mpi CONFIGURE_DEPENDS mpi/*.c)
set(renames)
foreach(header mpi/calls.h mpi/internal.h mpi/pairs.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  file(READ ${header} text)
  string(REGEX MATCHALL "__adlir_[A-Za-z_]+\\(" names "${text}")
  list(TRANSFORM names REPLACE "(.*)\\(" "#define \\1 \\1_mpich\n")
  string(APPEND renames ${names})
endforeach()
file(CONFIGURE OUTPUT ${GENERATED}/mpich_names.h CONTENT "${renames}")
add_library(adlir_mpich OBJECT ${mpi})
target_compile_definitions(adlir_mpich PRIVATE ADLIR_MPICH)
target_include_directories(adlir_mpich PRIVATE ${GENERATED})
target_compile_options(adlir_mpich PRIVATE -O3 -fno-strict-aliasing)

# The calling convention for vectors follows a file's flags, and not a function's target.
foreach(target avx2 avx512dq)
  add_library(adlir_${target} OBJECT core/powers.c)
  target_compile_options(adlir_${target} PRIVATE -O3 -m${target} -mfma)
endforeach()

add_library(adlir_runtime STATIC $<TARGET_OBJECTS:adlir_mpich> $<TARGET_OBJECTS:adlir_avx2>
  $<TARGET_OBJECTS:adlir_avx512dq> ${shared} ${sparse} ${offload} ${libraries} core/calls.c core/check.c
  core/checkpoints.c core/d_support.c core/fortran_support.c core/host.c core/mirror.c core/split.c
  core/budget.c core/masked.c core/mixed.c core/pool.c core/profile.c core/replay.c
  core/request.c core/stacks.c core/state.c core/steps.c
  core/sums.c core/tags.c core/ties.c)
target_compile_options(adlir_runtime PRIVATE -O3 -fno-strict-aliasing)
set_source_files_properties(core/masked.c PROPERTIES COMPILE_OPTIONS -ffp-exception-behavior=maytrap)
set_target_properties(adlir_runtime PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${destination})

set(outputs)
function(bitcode output flags)
  set(pieces)
  foreach(source ${ARGN})
    string(REPLACE / - piece ${output}-${source}.bc)
    set(piece ${CMAKE_CURRENT_BINARY_DIR}/${piece})
    list(APPEND pieces ${piece})
    add_custom_command(OUTPUT ${piece} DEPENDS ${source} DEPFILE ${piece}.d
      COMMAND ${LLVM_BIN}/clang -std=c17 -D_GNU_SOURCE -Wall -Wextra -Werror -O2 ${flags}
              -fno-strict-aliasing -Xclang -disable-llvm-passes -I${PROJECT_SOURCE_DIR}/include
              -I${PROJECT_SOURCE_DIR}/lib -I${GENERATED} -emit-llvm -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${piece} -MD -MF ${piece}.d)
  endforeach()
  add_custom_command(OUTPUT ${destination}/${output}.bc DEPENDS ${pieces}
    COMMAND ${LLVM_BIN}/llvm-link ${pieces} -o ${destination}/${output}.bc)
  set(outputs ${outputs} ${destination}/${output}.bc PARENT_SCOPE)
endfunction()

set(device --target=nvptx64-nvidia-cuda -march=sm_75 -nogpulib -ffreestanding
           -Wno-unknown-cuda-version -Xclang -target-feature -Xclang +ptx81)
file(GLOB_RECURSE models CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ../models/*.c)
bitcode(models "-fPIC" ${models})
bitcode(models-device "${device}" ../models/libc.c ../models/libdevice.c)
file(GLOB on_device CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} offload/device/*.c)
list(REMOVE_ITEM on_device offload/device/builtins.c)
bitcode(runtime-device "${device}" ${shared} ${on_device})

set(builtins ${CMAKE_CURRENT_BINARY_DIR}/builtins.ptx)
add_custom_command(OUTPUT ${builtins} DEPENDS offload/device/builtins.c
  COMMAND ${LLVM_BIN}/clang -std=c17 -Wall -Wextra -Werror -O2 --target=nvptx64-nvidia-cuda -march=sm_70
          -nogpulib -ffreestanding -Wno-unknown-cuda-version --cuda-feature=+ptx63 -fno-strict-aliasing
          -S ${CMAKE_CURRENT_SOURCE_DIR}/offload/device/builtins.c -o ${builtins})
set_source_files_properties(offload/gpu.c PROPERTIES OBJECT_DEPENDS ${builtins}
  COMPILE_OPTIONS "--embed-dir=${CMAKE_CURRENT_BINARY_DIR};-Wno-c23-extensions")

# The tools find the users' headers beside themselves, as they would in an installation.
foreach(header adlir.h adlir/checkpoint.h adlir/cuda.h adlir/drivers.h adlir/results.h adlir/kernel.h
    adlir/offload.h adlir/ranks.h adlir/rules.h adlir/solvers.h adlir/systems.h)
  configure_file(${PROJECT_SOURCE_DIR}/include/${header} ${destination}/include/${header} COPYONLY)
endforeach()
add_custom_target(runtime_files ALL DEPENDS ${outputs})

# The libraries that one process loads share this one, with its buffers, tapes and recovery. What
# holds no state comes to each from the archive.
add_library(adlir_hosted SHARED ${sparse} ${offload} ../bridge/catch.cpp threads/shares.c
  core/budget.c core/faults.c core/host.c core/hosted.c core/mirror.c core/split.c core/stacks.c
  core/sums.c core/tape.c)
target_compile_options(adlir_hosted PRIVATE -O3 -fno-strict-aliasing)
target_link_libraries(adlir_hosted PRIVATE adlir_runtime)
target_link_options(adlir_hosted PRIVATE LINKER:-Bsymbolic)
set_target_properties(adlir_hosted PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${destination}
  C_VISIBILITY_PRESET default)
