# The kernels go into the libraries that use them, and only those link LAPACK.
find_path(TENON_LAPACK_INCLUDE_DIR lapack.h REQUIRED)
tenon_embedded_kernels(TenonLapackKernels
  SOURCES Call.cpp Kernels/Batch.cpp Kernels/Eigenvalues.cpp Kernels/Reductions.cpp
          Kernels/SingularValues.cpp Kernels/Tridiagonal.cpp
  OPTIONS -idirafter${TENON_LAPACK_INCLUDE_DIR}
          # Keep the compiler from calling what libraries are not linked with, such as `__divdc3`.
          -fcomplex-arithmetic=improved -fno-builtin-bcmp)

tenon_plugin_sources(Call.cpp Eigh.cpp Lowering.cpp OwnKernels.cpp Targets.cpp)
target_link_libraries(TenonShipped PRIVATE TenonXlaFfi)
