configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
if(ADLIR_SANITIZE)
  # The stand-in for the CUDA driver is loaded by programs that have no sanitizer.
  add_compile_options(-fno-sanitize=all)
  add_link_options(-fno-sanitize=all)
  foreach(name ad-cc ad-c++)
    configure_file(Inputs/sanitized ${CMAKE_BINARY_DIR}/sanitized/${name} COPYONLY)
  endforeach()
endif()
add_subdirectory(${PROJECT_SOURCE_DIR}/tools/ptx-sim ptx)

add_custom_target(check USES_TERMINAL
  COMMAND ${LLVM_BIN}/lit -sv ${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS ad-opt ad-translate ad-cc ad-cxx adlir_runtime runtime_files stand_in_driver run-ptx
          $<TARGET_NAME_IF_EXISTS:stand_in_runtime>)
