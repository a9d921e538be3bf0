cmake_minimum_required(VERSION 3.22)
project(Outside C CXX)
find_package(Adlir 0.1 REQUIRED)

add_executable(api api.c)
target_link_libraries(api Adlir::adlir)

add_library(model STATIC model.c)
add_executable(gradient gradient.cpp)
target_link_libraries(gradient model)
if(NOT CMAKE_C_COMPILER MATCHES "ad-cc$")
  adlir_differentiate(model gradient)
endif()
