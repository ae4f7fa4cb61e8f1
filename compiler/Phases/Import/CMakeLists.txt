find_program(TENON_FLATC flatc REQUIRED)
set(reader ${CMAKE_CURRENT_BINARY_DIR}/JaxExport_generated.h)
add_custom_command(
  OUTPUT ${reader}
  COMMAND ${TENON_FLATC} --cpp -o ${CMAKE_CURRENT_BINARY_DIR}
          ${CMAKE_CURRENT_SOURCE_DIR}/JaxExport.fbs
  DEPENDS JaxExport.fbs)
add_custom_target(TenonJaxExportReader DEPENDS ${reader})
add_dependencies(TenonGenerated TenonJaxExportReader)

tenon_passes(Import)
tenon_sources(Admit.cpp ManualRegions.cpp)
tenon_upstream_sources(OtherFormats.cpp)
tenon_upstream_sources(BuiltinEncoding.cpp Bytecode.cpp BytecodeEntries.cpp BytecodeFile.cpp
                       JaxExport.cpp Limits.cpp Text.cpp TextLimits.cpp VhloDialect.cpp)
tenon_sources(Import.cpp SdyEncoding.cpp StablehloEncoding.cpp VhloEncoding.cpp VhloToStablehlo.cpp)
