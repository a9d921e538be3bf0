add_subdirectory(ptx)

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
if(ADLIR_SANITIZE)
  foreach(name ad-cc ad-c++)
    configure_file(Inputs/sanitized ${CMAKE_BINARY_DIR}/sanitized/${name} COPYONLY)
  endforeach()
endif()
add_custom_target(check USES_TERMINAL
  COMMAND ${LLVM_BIN}/lit -sv ${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS ad-opt ad-translate ad-cc ad-cxx adlir_runtime runtime_files stand_in_driver run-ptx)
