# The shipped handlers are part of libTenon, but see only what any plug-in sees.
add_library(TenonShipped OBJECT Shipped.cpp)
target_include_directories(TenonShipped PRIVATE ${PROJECT_SOURCE_DIR}/include .)
target_include_directories(TenonShipped SYSTEM PRIVATE
  ${PROJECT_BINARY_DIR}/include ${LLVM_INCLUDE_DIRS})
target_precompile_headers(TenonShipped PRIVATE Precompiled.h)
target_compile_options(TenonShipped PRIVATE -fno-exceptions)
add_dependencies(TenonShipped TenonGenerated)
target_sources(TenonParts INTERFACE $<TARGET_OBJECTS:TenonShipped>)

function(tenon_plugin_sources)
  target_sources(TenonShipped PRIVATE ${ARGN})
endfunction()

add_subdirectory(Annotations)
add_subdirectory(Callbacks)
add_subdirectory(Chlo)
add_subdirectory(Collectives)
add_subdirectory(Dense)
add_subdirectory(Factor)
add_subdirectory(Lapack)
add_subdirectory(Sparse)
