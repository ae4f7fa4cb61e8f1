find_package(GTest REQUIRED)

add_executable(tenon-unit-tests)
target_link_libraries(tenon-unit-tests PRIVATE Tenon GTest::gtest_main)

target_sources(tenon-unit-tests PRIVATE
  Backend.cpp HeaderTest.cpp HostTest.cpp LibraryTest.cpp PlanTest.cpp PoolTest.cpp)
target_link_libraries(tenon-unit-tests PRIVATE TenonRuntime)
target_compile_definitions(tenon-unit-tests PRIVATE
  TENON_C_COMPILER="${CMAKE_C_COMPILER}" TENON_CXX_COMPILER="${CMAKE_CXX_COMPILER}")
target_sources(tenon-unit-tests PRIVATE ScalarsToArithTest.cpp)
