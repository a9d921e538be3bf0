# The build folder has the layout of an installed prefix, and nothing in either names its own place.
configure_file(AdlirConfig.cmake.in ${CMAKE_BINARY_DIR}/lib/cmake/Adlir/AdlirConfig.cmake @ONLY)
configure_file(in-place-of ${CMAKE_BINARY_DIR}/lib/cmake/Adlir/in-place-of COPYONLY)
configure_file(adlir.pc.in ${CMAKE_BINARY_DIR}/lib/pkgconfig/adlir.pc @ONLY)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(${CMAKE_BINARY_DIR}/lib/cmake/Adlir/AdlirConfigVersion.cmake
  COMPATIBILITY SameMajorVersion)

file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  ${PROJECT_SOURCE_DIR}/include/*.h ${PROJECT_SOURCE_DIR}/include/*.hpp)
foreach(header ${headers})
  configure_file(${PROJECT_SOURCE_DIR}/${header} ${CMAKE_BINARY_DIR}/${header} COPYONLY)
endforeach()

file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/share/adlir)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include/rust ${CMAKE_BINARY_DIR}/share/adlir/rust SYMBOLIC)

install(TARGETS ad-cc ad-cxx ad-flang ad-opt ad-translate DESTINATION bin)
install(TARGETS adlir DESTINATION lib)
install(DIRECTORY ${CMAKE_BINARY_DIR}/include DESTINATION .)
install(DIRECTORY ${CMAKE_BINARY_DIR}/lib/adlir ${CMAKE_BINARY_DIR}/lib/cmake
  ${CMAKE_BINARY_DIR}/lib/pkgconfig DESTINATION lib USE_SOURCE_PERMISSIONS)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/rust DESTINATION share/adlir
  REGEX "/(target|examples|Cargo.lock|.cargo)$" EXCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/adlir)
install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION share/doc/adlir)

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_NAME adlir)
set(CPACK_PACKAGE_CONTACT "The Adlir project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY ${PROJECT_DESCRIPTION})
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Adlir stands in for clang, and gives unchanged C, C++, Rust, D and Fortran
gradients, Jacobians and Hessians, on the CPU and as PTX for NVIDIA GPUs.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "clang-22, lld-22, llvm-22, libllvm22, libmlir-22")
# Debian's own tools add the C and C++ libraries, with the least versions that will do.
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
find_program(FILE_UTILITY file)
if(DPKG_SHLIBDEPS AND FILE_UTILITY)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libsuitesparse-dev)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "flang-22, libmlir-22-dev, nvidia-cuda-toolkit")
include(CPack)
