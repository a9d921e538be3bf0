# The stand-in has a folder of its own, so that no program finds it unless it is asked to.
file(GLOB sources CONFIGURE_DEPENDS driver/*.c interpreter/*.c)
add_library(stand_in_driver SHARED ${sources} ${PROJECT_SOURCE_DIR}/lib/support/arena.c)
set_target_properties(stand_in_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/stand-in)
target_include_directories(stand_in_driver PRIVATE ${PROJECT_SOURCE_DIR}/lib)
target_compile_options(stand_in_driver PRIVATE -frounding-math -ffp-contract=off)
target_link_libraries(stand_in_driver PRIVATE m)
target_link_options(stand_in_driver PRIVATE LINKER:--no-undefined)

add_library(gpu_host STATIC host/gpu.c host/gradients.c)
add_executable(run-ptx host/run-ptx.c)
target_link_libraries(run-ptx PRIVATE gpu_host)
set_target_properties(gpu_host run-ptx PROPERTIES
  ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# A CUDA program needs the toolkit's headers, and so may the stand-in for its runtime.
find_path(CUDA_HEADERS cuda_runtime_api.h HINTS ENV CUDA_PATH ENV CUDA_HOME
  PATHS /usr/local/cuda ${PROJECT_SOURCE_DIR}/build/cuda PATH_SUFFIXES include)
if(CUDA_HEADERS)
  file(GLOB sources CONFIGURE_DEPENDS runtime/*.c)
  add_library(stand_in_runtime SHARED ${sources})
  set_target_properties(stand_in_runtime PROPERTIES OUTPUT_NAME cudart C_VISIBILITY_PRESET default
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/stand-in)
  target_include_directories(stand_in_runtime SYSTEM PRIVATE ${CUDA_HEADERS})
  target_link_libraries(stand_in_runtime PRIVATE stand_in_driver)
endif()
