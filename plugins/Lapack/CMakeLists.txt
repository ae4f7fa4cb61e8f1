# The kernels go into the libraries that use them, and only those link LAPACK.
find_path(TENON_LAPACK_INCLUDE_DIR lapack.h REQUIRED)
tenon_embedded_code(TenonLapackKernels
  Call.cpp Kernels/Batch.cpp Kernels/Eigenvalues.cpp Kernels/Reductions.cpp
  Kernels/SingularValues.cpp Kernels/Tridiagonal.cpp)
target_include_directories(TenonLapackKernels SYSTEM PRIVATE ${TENON_LAPACK_INCLUDE_DIR})
# Keep the compiler from calling what libraries are not linked with: `__divdc3`, `bcmp` and such.
target_compile_options(TenonLapackKernels PRIVATE -fcomplex-arithmetic=improved -fno-builtin-bcmp)

add_library(TenonLapackArchive STATIC archive.c)
add_dependencies(TenonLapackArchive TenonLapackKernels)
target_compile_options(TenonLapackArchive PRIVATE -std=c23 -fvisibility=hidden
  --embed-dir=${CMAKE_CURRENT_BINARY_DIR})
set_source_files_properties(archive.c PROPERTIES
  OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/libTenonLapackKernels.a)
target_link_libraries(Tenon PRIVATE TenonLapackArchive)

tenon_plugin_sources(Call.cpp Eigh.cpp Lowering.cpp Targets.cpp)
target_link_libraries(TenonShipped PRIVATE TenonXlaFfi)
