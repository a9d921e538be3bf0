file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c *.cpp)
list(FILTER sources EXCLUDE REGEX "^(runtime/|models/|bridge/catch.cpp)")
add_library(adlir SHARED ${sources})
add_dependencies(adlir tables)
target_include_directories(adlir PRIVATE .)
target_include_directories(adlir SYSTEM PUBLIC ${ADLIR_LLVM_ROOT}/include PRIVATE ${GENERATED})
target_compile_definitions(adlir PRIVATE ADLIR_LLVM_BIN="${LLVM_BIN}")
target_compile_options(adlir PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-O1;-fno-exceptions>")
target_link_directories(adlir PUBLIC ${ADLIR_LLVM_ROOT}/lib)
# libMLIR lacks the C API, which comes as archives.
foreach(part IR Target LLVM Arith Func GPU Math NVVM SCF DLTI ControlFlow)
  target_link_libraries(adlir PRIVATE MLIRCAPI${part})
endforeach()
target_link_libraries(adlir PRIVATE MLIR LLVM m)
set_target_properties(adlir PROPERTIES INSTALL_RPATH ${ADLIR_LLVM_ROOT}/lib
  BUILD_WITH_INSTALL_RPATH ON)
target_link_options(adlir PRIVATE LINKER:--no-undefined)

add_subdirectory(runtime)
