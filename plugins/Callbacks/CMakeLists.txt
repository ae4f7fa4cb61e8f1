tenon_embedded_code(TenonCallbackKernel kernel.c)

add_library(TenonCallbackArchive STATIC archive.c)
add_dependencies(TenonCallbackArchive TenonCallbackKernel)
target_compile_options(TenonCallbackArchive PRIVATE -std=c23 -fvisibility=hidden
  --embed-dir=${CMAKE_CURRENT_BINARY_DIR})
set_source_files_properties(archive.c PROPERTIES
  OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/libTenonCallbackKernel.a)
target_link_libraries(Tenon PRIVATE TenonCallbackArchive)

tenon_plugin_sources(Callbacks.cpp)
