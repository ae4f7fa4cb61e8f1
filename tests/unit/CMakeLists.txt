find_package(GTest REQUIRED)

add_executable(tenon-unit-tests)
target_link_libraries(tenon-unit-tests PRIVATE TenonPrivate GTest::gtest_main)

target_sources(tenon-unit-tests PRIVATE
  Backend.cpp HeaderTest.cpp HostTest.cpp InvariantTest.cpp LibraryTest.cpp PlanTest.cpp PoolTest.cpp)
target_link_libraries(tenon-unit-tests PRIVATE TenonRuntime)
target_compile_definitions(tenon-unit-tests PRIVATE
  TENON_C_COMPILER="${CMAKE_C_COMPILER}" TENON_CXX_COMPILER="${CMAKE_CXX_COMPILER}")
target_sources(tenon-unit-tests PRIVATE ScalarsToArithTest.cpp)
target_sources(tenon-unit-tests PRIVATE ScalarCasesTest.cpp)
set_source_files_properties(ScalarCasesTest.cpp PROPERTIES COMPILE_DEFINITIONS
  TENON_SCALAR_CASES="${PROJECT_SOURCE_DIR}/tests/lit/Core/Scalar/every-op.mlir")

target_sources(tenon-unit-tests PRIVATE NativeKernelTest.cpp)
target_link_libraries(tenon-unit-tests PRIVATE TenonXlaFfi)
set_source_files_properties(NativeKernelTest.cpp PROPERTIES
  COMPILE_DEFINITIONS TENON_FFI_HEADERS="${jaxlib_folder}/include")

target_sources(tenon-unit-tests PRIVATE DispatchTest.cpp RegistryTest.cpp TargetTest.cpp)
# Libraries that `loadPlugin` must refuse, each for its own reason.
foreach(fault NO_SYMBOL API TENON LLVM REGISTRATION)
  add_library(FaultyPlugin_${fault} MODULE FaultyPlugin.c)
  target_compile_definitions(FaultyPlugin_${fault} PRIVATE FAULT=${fault})
  target_link_libraries(FaultyPlugin_${fault} PRIVATE TenonHeaders)
  set_target_properties(FaultyPlugin_${fault} PROPERTIES
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/fixtures)
  add_dependencies(tenon-unit-tests FaultyPlugin_${fault})
endforeach()
# For the lit test of `tenon-opt --plugin`.
add_library(ExamplePlugin MODULE ${PROJECT_SOURCE_DIR}/examples/plugin/Example.cpp)
target_link_libraries(ExamplePlugin PRIVATE Tenon)
set_target_properties(ExamplePlugin PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/fixtures)
target_sources(tenon-unit-tests PRIVATE ForeignTest.cpp)
target_sources(tenon-unit-tests PRIVATE MemoryTest.cpp)
target_sources(tenon-unit-tests PRIVATE CacheTest.cpp SignatureTest.cpp)
target_sources(tenon-unit-tests PRIVATE CompositeHandlerTest.cpp)

# tests/python/runtime/test_mpi_transport.py starts each of these tests under mpirun.
if(TARGET TenonMpi)
  find_package(MPI REQUIRED COMPONENTS C)
  add_executable(tenon-mpi-tests MpiTest.cpp)
  target_compile_definitions(tenon-mpi-tests PRIVATE OMPI_SKIP_MPICXX)
  target_link_libraries(tenon-mpi-tests PRIVATE TenonMpi TenonRuntime MPI::MPI_C GTest::gtest_main)
endif()

# The runtime's sources, compiled again under ThreadSanitizer.
set(runtime_sources call.c home.c overlap.c parallel.c pool.c quota.c weights.c
                    devices/agreement.c devices/launch.c devices/team.c)
list(TRANSFORM runtime_sources PREPEND ${PROJECT_SOURCE_DIR}/runtime/)
add_executable(tenon-runtime-tests CallTest.cpp DevicesTest.cpp PoolTest.cpp ${runtime_sources})
target_include_directories(tenon-runtime-tests PRIVATE
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(tenon-runtime-tests PRIVATE $<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE>)
target_compile_options(tenon-runtime-tests PRIVATE -fsanitize=thread -g)
target_link_options(tenon-runtime-tests PRIVATE -fsanitize=thread)
target_link_libraries(tenon-runtime-tests PRIVATE GTest::gtest_main)
