add_custom_target(TenonGenerated)

# What everything that includes the compiler's headers needs.
add_library(TenonHeaders INTERFACE)
target_include_directories(TenonHeaders INTERFACE ${PROJECT_SOURCE_DIR}/include .)
target_include_directories(TenonHeaders SYSTEM INTERFACE
  ${PROJECT_BINARY_DIR}/include ${CMAKE_CURRENT_BINARY_DIR} ${LLVM_INCLUDE_DIRS})
add_dependencies(TenonHeaders TenonGenerated)

add_library(TenonBase OBJECT Build.cpp Compiler.cpp ProgramContext.cpp)
add_library(TenonCompiler OBJECT PhasePipelines.cpp Pipeline.cpp)
add_library(TenonRules OBJECT)
target_precompile_headers(TenonBase PRIVATE PrecompiledUpstream.h)
target_precompile_headers(TenonCompiler PRIVATE Precompiled.h)
target_precompile_headers(TenonRules PRIVATE Rules/Precompiled.h)
foreach(part TenonBase TenonCompiler TenonRules)
  target_link_libraries(${part} PRIVATE TenonHeaders TenonXlaFfi)
  target_compile_options(${part} PRIVATE -fno-exceptions)
endforeach()

# One shared library, so that tools, Python and plug-ins agree on MLIR's type ids.
add_library(Tenon SHARED $<TARGET_OBJECTS:TenonBase> $<TARGET_OBJECTS:TenonCompiler>
                         $<TARGET_OBJECTS:TenonRules>)
target_link_libraries(Tenon PUBLIC TenonHeaders MLIR LLVM)
target_link_options(Tenon PRIVATE -Wl,--no-undefined)
# The cache tells builds apart by this id.
target_link_options(Tenon PUBLIC LINKER:--build-id=sha1)

foreach(folder Dialect/StableHLO Dialect/CHLO Dialect/Sdy Dialect/Tenon Import Registry Specialize Dispatch
               Foreign Native Simplify Devices Precompute Scalar Index Fuse Plan Emit/Kernel Emit/Sort Emit/Contraction
               Emit/Fourier Emit/Host Bind Linalg Link Cache Profile Rules Support Verify)
  add_subdirectory(${folder})
endforeach()
