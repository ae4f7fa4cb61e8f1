# libtenon_mpi.so, the only part of Tenon that links MPI. It is left out where Open MPI is absent.

find_package(MPI 3 COMPONENTS C)
find_path(TENON_PMIX_HEADERS pmix.h PATH_SUFFIXES pmix2/include
          PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
find_library(TENON_PMIX pmix)
if(NOT MPI_FOUND OR NOT TENON_PMIX_HEADERS OR NOT TENON_PMIX)
  message(STATUS "Open MPI (libopenmpi-dev) was not found, so this build cannot run under mpirun")
  return()
endif()

add_library(TenonMpi SHARED Channels.cpp Deadlock.cpp Job.cpp ThreadShare.cpp Watch.cpp)
target_include_directories(TenonMpi PUBLIC ${PROJECT_SOURCE_DIR}/include
                                    PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(TenonMpi SYSTEM PRIVATE ${TENON_PMIX_HEADERS})
target_compile_definitions(TenonMpi PRIVATE OMPI_SKIP_MPICXX)
target_link_libraries(TenonMpi PRIVATE MPI::MPI_C ${TENON_PMIX} TenonRuntime)
# MPI and the C library call back into it as the process ends, so it is never unloaded.
target_link_options(TenonMpi PRIVATE LINKER:--no-undefined,-z,nodelete
                    LINKER:--version-script,${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(TenonMpi PROPERTIES OUTPUT_NAME tenon_mpi
                      BUILD_WITH_INSTALL_RPATH TRUE INSTALL_RPATH_USE_LINK_PATH TRUE)

install(TARGETS TenonMpi DESTINATION lib)
install(TARGETS TenonMpi DESTINATION tenon/lib COMPONENT wheel EXCLUDE_FROM_ALL)
