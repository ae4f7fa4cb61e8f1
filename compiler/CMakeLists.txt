add_custom_target(TenonGenerated)

# What everything that includes the compiler's headers needs.
add_library(TenonHeaders INTERFACE)
target_include_directories(TenonHeaders INTERFACE
  ${PROJECT_SOURCE_DIR}/include . ${PROJECT_SOURCE_DIR})
target_include_directories(TenonHeaders SYSTEM INTERFACE
  ${PROJECT_BINARY_DIR}/include ${CMAKE_CURRENT_BINARY_DIR} ${LLVM_INCLUDE_DIRS})
add_dependencies(TenonHeaders TenonGenerated)

add_library(TenonBase OBJECT)
add_library(TenonUpstream OBJECT)
add_library(TenonCompiler OBJECT Pipeline.cpp Request.cpp Targets.cpp)
add_library(TenonRules OBJECT)
target_precompile_headers(TenonUpstream PRIVATE Precompiled/Upstream.h)
target_precompile_headers(TenonCompiler PRIVATE Precompiled/Ops.h)
target_precompile_headers(TenonRules PRIVATE Precompiled/Rules.h)

# The whole compiler, of which libTenon and the tests' copy of it are made.
add_library(TenonParts INTERFACE)
foreach(part TenonBase TenonUpstream TenonCompiler TenonRules)
  target_link_libraries(${part} PRIVATE TenonHeaders TenonXlaFfi)
  target_compile_options(${part} PRIVATE -fno-exceptions)
  target_sources(TenonParts INTERFACE $<TARGET_OBJECTS:${part}>)
endforeach()
target_link_libraries(TenonParts INTERFACE TenonHeaders MLIR LLVM)
# The cache tells builds apart by this id.
target_link_options(TenonParts INTERFACE LINKER:--build-id=sha1)

# libTenon exports the public headers, Base/ for Tenon's own adapters, and what tenon-opt needs.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/tenon/*.h Base/*.h)
list(APPEND headers Driver/OptInput.h Driver/Registration.h)
set(script ${PROJECT_SOURCE_DIR}/scripts/list_exports.py)
set(exports ${CMAKE_CURRENT_BINARY_DIR}/exports.map)
file(GLOB_RECURSE descriptions CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/tenon/*.td)
add_custom_command(
  OUTPUT ${exports}
  COMMAND ${Python_EXECUTABLE} ${script} --output ${exports} ${headers}
          ${PROJECT_BINARY_DIR}/include/tenon
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS ${script} ${headers} ${descriptions} TenonGenerated
  COMMENT "Listing libTenon's exports")

# One shared library, so that tools, Python and plug-ins agree on MLIR's type ids.
add_library(Tenon SHARED ${exports})
target_link_libraries(Tenon PRIVATE TenonParts PUBLIC TenonHeaders MLIR LLVM)
target_link_options(Tenon PRIVATE LINKER:--no-undefined LINKER:--version-script=${exports}
                          INTERFACE LINKER:--build-id=sha1)
set_target_properties(Tenon PROPERTIES LINK_DEPENDS ${exports} LINKER_LANGUAGE CXX)

foreach(folder
    Base/Arrays Base/Library Base/Support Base/Weights
    Dialect/CHLO Dialect/Sdy Dialect/StableHLO Dialect/Tenon
    Core/Canonical Core/Extents Core/Index Core/Linalg Core/Mesh Core/Ops Core/Registry
    Core/Rewrites Core/Scalar
    Phases/Dispatch Phases/Fuse Phases/Import Phases/Import/Translate Phases/Partition Phases/Plan
    Phases/Precompute
    Phases/Rules Phases/Rules/Actions Phases/Rules/Matching Phases/Simplify Phases/Simplify/Expand
    Phases/Simplify/Loops Phases/Simplify/Optimize Phases/Specialize
    Codegen Codegen/Host Codegen/Kernel Codegen/Link Codegen/Math Codegen/Probes
    Targets/Cpu Targets/Cpu/Contraction Targets/Cpu/Foreign Targets/Cpu/Fourier Targets/Cpu/Loops
    Targets/Cpu/Sort
    Driver Driver/Cache Driver/Examine Driver/Profile)
  add_subdirectory(${folder})
endforeach()
