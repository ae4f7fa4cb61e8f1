# The package for find_package(Tenon), in lib/cmake/Tenon of the build tree and of an installation.

include(CMakePackageConfigHelpers)

get_target_property(mlir_library MLIR LOCATION)
get_target_property(llvm_library LLVM LOCATION)
set(has_mpi FALSE)
if(TARGET TenonMpi)
  set(has_mpi TRUE)
endif()
set(package ${PROJECT_BINARY_DIR}/lib/cmake/Tenon)
set(template ${CMAKE_CURRENT_LIST_DIR}/TenonConfig.cmake.in)
write_basic_package_version_file(${package}/TenonConfigVersion.cmake COMPATIBILITY SameMinorVersion)

# Paths are relative to the package, so either tree may move.
set(includes "\${CMAKE_CURRENT_LIST_DIR}/../../../include")
configure_file(${template} ${PROJECT_BINARY_DIR}/install/TenonConfig.cmake @ONLY)
file(RELATIVE_PATH source_headers ${package} ${PROJECT_SOURCE_DIR}/include)
list(APPEND includes "\${CMAKE_CURRENT_LIST_DIR}/${source_headers}")
configure_file(${template} ${package}/TenonConfig.cmake @ONLY)

set(add_model ${CMAKE_CURRENT_LIST_DIR}/TenonAddModel.cmake)
configure_file(${add_model} ${package} COPYONLY)

set_target_properties(Tenon tenon-cli tenon-opt PROPERTIES
                      INSTALL_RPATH "$ORIGIN/../lib;${LLVM_LIBRARY_DIR}")

# tenon_install(<prefix> [arguments of install()...])
function(tenon_install prefix)
  install(TARGETS Tenon DESTINATION ${prefix}/lib ${ARGN})
  install(TARGETS tenon-cli tenon-opt DESTINATION ${prefix}/bin ${ARGN})
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ ${PROJECT_BINARY_DIR}/include/
          DESTINATION ${prefix}/include ${ARGN} FILES_MATCHING PATTERN "*.h" PATTERN "*.h.inc")
  install(FILES ${PROJECT_BINARY_DIR}/install/TenonConfig.cmake ${package}/TenonConfigVersion.cmake
                ${add_model} DESTINATION ${prefix}/lib/cmake/Tenon ${ARGN})
endfunction()

tenon_install(.)
# In a wheel, the Python package is such an installation too.
tenon_install(tenon COMPONENT wheel EXCLUDE_FROM_ALL)
install(TARGETS TenonPython DESTINATION tenon COMPONENT wheel EXCLUDE_FROM_ALL)
