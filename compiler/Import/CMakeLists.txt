find_program(TENON_FLATC flatc REQUIRED)
set(reader ${CMAKE_CURRENT_BINARY_DIR}/JaxExport_generated.h)
add_custom_command(
  OUTPUT ${reader}
  COMMAND ${TENON_FLATC} --cpp -o ${CMAKE_CURRENT_BINARY_DIR}
          ${CMAKE_CURRENT_SOURCE_DIR}/JaxExport.fbs
  DEPENDS JaxExport.fbs)
add_custom_target(TenonJaxExportReader DEPENDS ${reader})
add_dependencies(TenonGenerated TenonJaxExportReader)

tenon_sources(Inline.cpp)
tenon_base_sources(BuiltinEncoding.cpp Bytecode.cpp BytecodeLayout.cpp Import.cpp JaxExport.cpp
                   Text.cpp VhloDialect.cpp)
tenon_sources(SdyEncoding.cpp StablehloEncoding.cpp VhloEncoding.cpp VhloToStablehlo.cpp)
