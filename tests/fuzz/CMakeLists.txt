# libFuzzer targets, built only by `make fuzz`. They link their own copies of the parsers, compiled
# with the sanitizers.

add_library(TenonSanitizers INTERFACE)
target_link_libraries(TenonSanitizers INTERFACE TenonHeaders MLIR LLVM)
target_compile_options(TenonSanitizers INTERFACE
  -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all -fno-exceptions)
target_link_options(TenonSanitizers INTERFACE -fsanitize=fuzzer,address,undefined)

# A library of those sources of the compiler and the command line whose paths match `pattern`.
function(tenon_sanitized_library name pattern)
  set(sources)
  foreach(part TenonBase TenonUpstream TenonCompiler tenon-cli)
    get_target_property(folder ${part} SOURCE_DIR)
    get_target_property(files ${part} SOURCES)
    foreach(file IN LISTS files)
      cmake_path(ABSOLUTE_PATH file BASE_DIRECTORY ${folder})
      list(APPEND sources ${file})
    endforeach()
  endforeach()
  list(FILTER sources INCLUDE REGEX "(${pattern})\\.cpp$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC TenonSanitizers)
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

tenon_sanitized_library(TenonSanitizedArrays
  "tenon/InlineArray|Base/(Arrays/(Array|Npy|Npz)|Library/Elements|Support/Memory)")
target_link_libraries(TenonSanitizedArrays PUBLIC ${TENON_ZIP} TenonXlaFfi)
target_include_directories(TenonSanitizedArrays PUBLIC ${PROJECT_SOURCE_DIR}/tools)

tenon_sanitized_library(TenonSanitizedImport
  "(Dialect/(StableHLO|CHLO|Sdy)|Phases/Import)/.*|Ops/(ArgumentNames|FirstError|Locations|PlatformIndex)")
target_precompile_headers(TenonSanitizedImport PRIVATE Precompiled.h)
target_link_libraries(TenonSanitizedImport PUBLIC TenonSanitizedArrays)

add_custom_target(TenonFuzzers)
# Builds bin/fuzz-<name> around `function` in `source`.
function(tenon_fuzzer name function source library)
  add_executable(fuzz-${name} ${source} Main.cpp)
  target_link_libraries(fuzz-${name} PRIVATE ${library})
  target_link_options(fuzz-${name} PRIVATE -Wl,--defsym,LLVMFuzzerTestOneInput=${function})
  add_dependencies(TenonFuzzers fuzz-${name})
endfunction()

tenon_fuzzer(npy fuzzNpy Arrays.cpp TenonSanitizedArrays)
tenon_fuzzer(npz fuzzNpz Arrays.cpp TenonSanitizedArrays)
tenon_fuzzer(inline fuzzInline Arrays.cpp TenonSanitizedArrays)
tenon_fuzzer(text fuzzText Programs.cpp TenonSanitizedImport)
target_sources(fuzz-text PRIVATE TextMutator.cpp)
tenon_fuzzer(bytecode fuzzBytecode Programs.cpp TenonSanitizedImport)
tenon_fuzzer(export fuzzExport Programs.cpp TenonSanitizedImport)
