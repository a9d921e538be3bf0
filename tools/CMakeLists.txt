function(tool target name source)
  add_executable(${target} ${source} library.c)
  add_dependencies(${target} adlir)
  target_include_directories(${target} SYSTEM PRIVATE ${ADLIR_LLVM_ROOT}/include)
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name})
endfunction()

tool(ad-opt ad-opt ad-opt.c)
tool(ad-translate ad-translate ad-translate.c)
tool(ad-cc ad-cc ad-cc.c)
tool(ad-cxx ad-c++ ad-cc.c)
tool(ad-flang ad-flang ad-flang.c)
target_compile_definitions(ad-cc PRIVATE ADLIR_CXX=false)
target_compile_definitions(ad-cxx PRIVATE ADLIR_CXX=true)

# Only the Python package runs this one.
add_executable(ad-bundle ad-bundle.c)
target_link_libraries(ad-bundle PRIVATE adlir)
set_target_properties(ad-bundle PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/adlir
  INSTALL_RPATH $ORIGIN/.. BUILD_WITH_INSTALL_RPATH ON)

add_subdirectory(packaging)
