# Stands in for the project when a wheel is made, and installs the build that the tests already have.
cmake_minimum_required(VERSION 3.22)
project(Prebuilt NONE)
install(SCRIPT ${BUILT}/cmake_install.cmake)
