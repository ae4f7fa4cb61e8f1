cmake_minimum_required(VERSION 3.25)
project(Tenon VERSION 0.1.0 LANGUAGES C CXX)

option(TENON_BUILD_TESTS "Build the C++ tests" ON)

find_package(MLIR 22.1 REQUIRED CONFIG)
find_package(LLD REQUIRED CONFIG)
include(cmake/Settings.cmake)
include(cmake/Targets.cmake)
include(cmake/XlaFfi.cmake)

add_subdirectory(runtime)
add_subdirectory(compiler)
add_subdirectory(plugins)
add_subdirectory(tools)
add_subdirectory(python)
if(TENON_BUILD_TESTS)
  add_subdirectory(tests/unit)
endif()
