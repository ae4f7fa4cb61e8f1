# The runtime, which goes into every compiled library, and what linking one needs besides. Each
# architecture has a folder in the build tree.

tenon_embedded_code(TenonRuntime
  SOURCES call.c copy.c cpu/ARCH.c home.c overlap.c parallel.c pool.c query.c quota.c weights.c
          native/admit.c native/api.c native/builtins.c native/invoke.c native/load.c
          native/open_shared.c native/tasks.c devices/agreement.c devices/launch.c devices/team.c
          devices/transfers.c
  OPTIONS --embed-dir=${CMAKE_CURRENT_BINARY_DIR}/ARCH -Wno-unused-command-line-argument)
add_library(TenonRuntime ALIAS TenonRuntime-x86_64)

# The libraries of which a process has one, and which the runtime carries as files. A soname must
# change whenever the structures of native/host.h or native/process.h do.
set(registry_soname libtenon-registry.so.1)
set(process_soname libtenon-process.so.1)
tenon_embedded_code(TenonShared-registry SOURCES native/api.c native/registry.c native/tasks.c)
tenon_embedded_code(TenonShared-process SOURCES native/lapack_threads.c native/process.c)
set_source_files_properties(native/open_shared.c PROPERTIES COMPILE_OPTIONS -std=c23
  COMPILE_DEFINITIONS
  "TENON_REGISTRY_SONAME=\"${registry_soname}\";TENON_PROCESS_SONAME=\"${process_soname}\"")

add_library(TenonEmbedded STATIC embedded.c)
target_compile_options(TenonEmbedded PRIVATE -std=c23 -fvisibility=hidden
  --embed-dir=${CMAKE_CURRENT_BINARY_DIR} --embed-dir=${PROJECT_SOURCE_DIR}/include)

foreach(architecture ${TENON_ARCHITECTURES})
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${architecture})
  set(link_shared
      ${CMAKE_C_COMPILER} --target=${architecture}-linux-gnu -shared -nostdlib -fuse-ld=lld -s)

  # Stand-ins for libc and libm, so that linking needs no development files.
  foreach(name c m)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS stubs/${name}.map)
    file(READ stubs/${name}.map map)
    if(architecture STREQUAL aarch64)
      # glibc came to it with 2.17, which is therefore the version of all that is older.
      string(REGEX REPLACE "};\nGLIBC_2\\.([3-9]|1[0-7])(\\.[0-9]+)? {\n" "" map "${map}")
      string(REPLACE GLIBC_2.2.5 GLIBC_2.17 map "${map}")
    endif()
    string(REPLACE ";" "," text "${map}")
    string(REGEX REPLACE "/\\*.*\\*/" "" text "${text}")
    string(REGEX MATCHALL "[a-z0-9_]+," symbols "${text}")
    list(TRANSFORM symbols REPLACE "(.+)," "void \\1(void) {}\n")
    string(JOIN "" source ${symbols})
    set(stub ${folder}/stub_${name})
    file(CONFIGURE OUTPUT ${stub}.c CONTENT "${source}")
    file(CONFIGURE OUTPUT ${stub}.map CONTENT "${map}")
    add_custom_command(
      OUTPUT ${stub}.so
      COMMAND ${link_shared} ${stub}.c -o ${stub}.so -fPIC -fno-builtin -w
              -Wl,-soname,lib${name}.so.6 -Wl,--version-script,${stub}.map
      DEPENDS ${stub}.c ${stub}.map)
  endforeach()

  foreach(name registry process)
    set(code TenonShared-${name}-${architecture})
    add_custom_command(
      OUTPUT ${folder}/${name}.so
      COMMAND ${link_shared} -o ${folder}/${name}.so
              -Wl,-soname,${${name}_soname},--gc-sections,--no-undefined,-Bsymbolic,--whole-archive
              $<TARGET_FILE:${code}> ${folder}/stub_c.so
      DEPENDS ${code} ${folder}/stub_c.so)
    set_property(SOURCE native/open_shared.c APPEND PROPERTY OBJECT_DEPENDS ${folder}/${name}.so)
  endforeach()
  add_custom_target(TenonRuntimeFiles-${architecture}
                    DEPENDS ${folder}/registry.so ${folder}/process.so ${folder}/stub_m.so)
  list(APPEND generators TenonRuntimeFiles-${architecture})
  set_property(SOURCE embedded.c APPEND PROPERTY OBJECT_DEPENDS ${folder}/stub_c.so
    ${folder}/stub_m.so ${CMAKE_CURRENT_BINARY_DIR}/libTenonRuntime-${architecture}.a)
endforeach()

foreach(architecture ${TENON_ARCHITECTURES})
  add_dependencies(TenonRuntime-${architecture} ${generators})
  add_dependencies(TenonEmbedded TenonRuntime-${architecture})
endforeach()
