# Code that libTenon carries and links into compiled libraries, built for every architecture.

set(TENON_ARCHITECTURES x86_64 aarch64)
set(tenon_x86_64_options -march=x86-64)
# Outlined atomics are in libgcc.
set(tenon_aarch64_options -march=armv8-a -mno-outline-atomics)

# tenon_embedded_archive(<target> <architecture> SOURCES <file>... [OPTIONS <flag>...]) builds one.
# The code must need only what runtime/stubs/ lists, whatever flags the rest is built with.
function(tenon_embedded_archive target architecture)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;OPTIONS")
  add_library(${target} STATIC ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE TenonXlaFfi)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
  target_compile_options(${target} PRIVATE
    --target=${architecture}-linux-gnu ${tenon_${architecture}_options}
    $<$<COMPILE_LANGUAGE:C>:-std=c11>
    "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti>"
    -O2 -g0 -fvisibility=hidden -ffunction-sections -fdata-sections
    -fno-stack-protector -fno-sanitize=all -fno-lto -U_FORTIFY_SOURCE -D_GNU_SOURCE ${arg_OPTIONS})
endfunction()

# tenon_embedded_code(<name> SOURCES ...) builds the archive <name>-<architecture> for each
# architecture, whose name replaces ARCH in files and flags.
function(tenon_embedded_code name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;OPTIONS")
  foreach(architecture ${TENON_ARCHITECTURES})
    string(REPLACE ARCH ${architecture} sources "${arg_SOURCES}")
    string(REPLACE ARCH ${architecture} options "${arg_OPTIONS}")
    tenon_embedded_archive(${name}-${architecture} ${architecture}
                           SOURCES ${sources} OPTIONS ${options})
  endforeach()
endfunction()

# tenon_embedded_kernels(<name> SOURCES ...) also joins those archives in lib<name>.a, which is the
# code of a NativeKernel::Object. The folder's archive.c makes that file data of libTenon.
function(tenon_embedded_kernels name)
  tenon_embedded_code(${name} ${ARGN})
  list(TRANSFORM TENON_ARCHITECTURES REPLACE ".+" "$<TARGET_OBJECTS:${name}-\\0>"
       OUTPUT_VARIABLE objects)
  add_library(${name} STATIC ${objects})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)

  add_library(${name}Data STATIC archive.c)
  add_dependencies(${name}Data ${name})
  target_compile_options(${name}Data PRIVATE -std=c23 -fvisibility=hidden
    --embed-dir=${CMAKE_CURRENT_BINARY_DIR})
  set_source_files_properties(archive.c PROPERTIES
    OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/lib${name}.a)
  target_link_libraries(TenonParts INTERFACE ${name}Data)
endfunction()
