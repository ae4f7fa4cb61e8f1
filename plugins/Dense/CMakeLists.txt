# The kernels go into the libraries that use them. Each instruction set has an archive.
set(sources BlockReflections Blocks Cholesky Divide Iterations LU Moves QR Reductions Reflections
            Solve Spectra Task Tridiagonal)
list(TRANSFORM sources REPLACE ".+" "Kernels/\\0.cpp")
set(avx2 x86_64 -mavx2 -mfma)
set(avx512 x86_64 -mavx512vl -mavx512bw -mavx512dq -mprefer-vector-width=512)
set(neon aarch64)

add_library(TenonDenseKernelsData STATIC archive.c)
target_compile_options(TenonDenseKernelsData PRIVATE -std=c23 -fvisibility=hidden
  --embed-dir=${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(TenonParts INTERFACE TenonDenseKernelsData)

foreach(set avx2 avx512 neon)
  list(POP_FRONT ${set} architecture)
  # The source spells out its vectors and its unrolling.
  tenon_embedded_archive(TenonDenseKernels-${set} ${architecture} SOURCES ${sources}
    OPTIONS ${${set}} -fno-vectorize -fno-slp-vectorize -fno-unroll-loops -fno-strict-aliasing
            -fno-math-errno -Wno-psabi)
  add_dependencies(TenonDenseKernelsData TenonDenseKernels-${set})
  set_property(SOURCE archive.c APPEND PROPERTY OBJECT_DEPENDS
    ${CMAKE_CURRENT_BINARY_DIR}/libTenonDenseKernels-${set}.a)
endforeach()

tenon_plugin_sources(Kernels.cpp)
