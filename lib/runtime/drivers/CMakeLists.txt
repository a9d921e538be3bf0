# What the languages that cannot include adlir.h need of it.
set(destination ${CMAKE_BINARY_DIR}/lib/adlir)
bitcode(drivers "-fPIC" any.c real4.c real8.c)
add_custom_target(driver_files ALL DEPENDS ${outputs})
target_sources(adlir_runtime PRIVATE ../fortran/calls.c)

file(GLOB_RECURSE interfaces CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include
  ${PROJECT_SOURCE_DIR}/include/*.hpp)
foreach(file ${interfaces} adlir/arrays.h enzyme/enzyme fortran/adlir.f90)
  configure_file(${PROJECT_SOURCE_DIR}/include/${file} ${destination}/include/${file} COPYONLY)
endforeach()
