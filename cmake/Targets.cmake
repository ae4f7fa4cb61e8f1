# How the folders under compiler/ add their code to libTenon.

# Adds sources that are compiled with the operation classes precompiled.
function(tenon_sources)
  target_sources(TenonCompiler PRIVATE ${ARGN})
endfunction()

# Adds sources that see only upstream's headers precompiled: the dialects themselves, and code
# that should not be rebuilt when an operation changes.
function(tenon_upstream_sources)
  target_sources(TenonUpstream PRIVATE ${ARGN})
endfunction()

# Adds sources that see nothing of MLIR.
function(tenon_base_sources)
  target_sources(TenonBase PRIVATE ${ARGN})
endfunction()

# Adds sources that see StableHLO and the Transform dialect precompiled.
function(tenon_rules_sources)
  target_sources(TenonRules PRIVATE ${ARGN})
endfunction()

# tenon_tablegen(<file.td> <output> <generator> [flags...]) writes <output> to the folder of the
# build tree that mirrors the folder of <file.td>.
function(tenon_tablegen source output)
  cmake_path(ABSOLUTE_PATH source)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
  set(result ${PROJECT_BINARY_DIR}/${folder}/${output})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  add_custom_command(
    OUTPUT ${result}
    COMMAND ${LLVM_TOOLS_BINARY_DIR}/mlir-tblgen ${ARGN} ${source} -o ${result} -d ${result}.d
            --write-if-changed -I ${LLVM_INCLUDE_DIR} -I ${PROJECT_SOURCE_DIR}/include
            -I ${PROJECT_SOURCE_DIR}/compiler
    DEPENDS ${source}
    DEPFILE ${result}.d
    COMMENT "Generating ${folder}/${output}")
  string(MAKE_C_IDENTIFIER "generate/${folder}/${output}" target)
  add_custom_target(${target} DEPENDS ${result})
  add_dependencies(TenonGenerated ${target})
endfunction()

# Generates Passes.h.inc, with register<Group>Passes(), from the folder's Passes.td.
function(tenon_passes group)
  tenon_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name ${group})
endfunction()
