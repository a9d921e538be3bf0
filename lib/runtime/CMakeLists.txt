set(shared tape.c copies.c special.c watch.c)
set(destination ${CMAKE_BINARY_DIR}/lib/adlir)
file(MAKE_DIRECTORY ${destination})

add_library(adlir_runtime STATIC ${shared} host.c d_support.c tags.c split.c check.c
  kept.c blas/algebra.c blas/rules.c blas/sharing.c
  mpi/collectives.c mpi/datatypes.c mpi/pairs.c mpi/queries.c mpi/session.c mpi/start.c
  sparse.c sets.c colours.c sums.c
  offload/buffers.c offload/cpu.c offload/driver.c offload/gpu.c offload/tasks.c checkpoints.c state.c
  shares.c team.c)
target_compile_options(adlir_runtime PRIVATE -O3 -fno-strict-aliasing)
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
              -emit-llvm -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${piece} -MD -MF ${piece}.d)
  endforeach()
  add_custom_command(OUTPUT ${destination}/${output}.bc DEPENDS ${pieces}
    COMMAND ${LLVM_BIN}/llvm-link ${pieces} -o ${destination}/${output}.bc)
  set(outputs ${outputs} ${destination}/${output}.bc PARENT_SCOPE)
endfunction()

set(device --target=nvptx64-nvidia-cuda -march=sm_75 -nogpulib -ffreestanding
           -Wno-unknown-cuda-version -Xclang -target-feature -Xclang +ptx81)
bitcode(models "-fPIC" models.c complex.c containers.c d.c fortran.c openmp.c
  blas/floats.c blas/doubles.c mpi/c_names.c mpi/fortran_names.c)
bitcode(models-device "${device}" models.c)
bitcode(runtime-device "${device}" ${shared} device.c warps.c)

# The tools find the users' headers beside themselves, as they would in an installation.
foreach(header adlir.h adlir/checkpoint.h adlir/cuda.h adlir/drivers.h adlir/results.h adlir/kernel.h
    adlir/offload.h adlir/ranks.h)
  add_custom_command(OUTPUT ${destination}/include/${header}
    DEPENDS ${PROJECT_SOURCE_DIR}/include/${header}
    COMMAND ${CMAKE_COMMAND} -E copy ${PROJECT_SOURCE_DIR}/include/${header}
            ${destination}/include/${header})
  list(APPEND outputs ${destination}/include/${header})
endforeach()
add_custom_target(runtime_files ALL DEPENDS ${outputs})

# The libraries that one process loads share this one, with its buffers, tapes and recovery. What
# holds no state comes to each from the archive.
add_library(adlir_hosted SHARED hosted.c ../bridge/catch.cpp host.c tape.c split.c sums.c shares.c
  sparse.c sets.c colours.c faults.c
  offload/buffers.c offload/cpu.c offload/driver.c offload/gpu.c offload/tasks.c)
target_compile_options(adlir_hosted PRIVATE -O3 -fno-strict-aliasing)
target_link_libraries(adlir_hosted PRIVATE adlir_runtime)
target_link_options(adlir_hosted PRIVATE LINKER:-Bsymbolic)
set_target_properties(adlir_hosted PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${destination}
  C_VISIBILITY_PRESET default)
