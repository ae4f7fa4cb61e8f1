find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# The build tree holds a whole package: put this folder's parent on Python's path.
set(package ${CMAKE_CURRENT_BINARY_DIR}/tenon)

# What nanobind needs beyond Python's stable ABI is in the package nanobind-backend.
nanobind_add_module(TenonPython NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN tenon
                    BACKEND_MODULE nanobind_backend STABLE_ABI_VERSION 3.11
                    native/Arrays.cpp native/Callbacks.cpp native/CallingThread.cpp
                    native/Compilation.cpp native/Dlpack.cpp native/Examine.cpp
                    native/Executable.cpp native/Interruption.cpp native/JaxHost.cpp
                    native/Module.cpp native/NamedOps.cpp native/Polymorphic.cpp native/RankCall.cpp)
# The call of a small program spends half its time here.
target_compile_options(TenonPython PRIVATE -O2)
target_link_libraries(TenonPython PRIVATE Tenon TenonXlaFfi Python::NumPy)
set_target_properties(TenonPython PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package}
                      INSTALL_RPATH "$ORIGIN/lib;${LLVM_LIBRARY_DIR}")

# Python would prefer an extension for its own version, such as an older checkout has built.
file(GLOB older ${package}/_native.cpython-*.so)
if(older)
  file(REMOVE ${older})
endif()

file(GLOB files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS
     jax_plugins/*.py tenon/*.py tenon/*.pyi tenon/py.typed)
foreach(file ${files})
  add_custom_command(
    OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${file}
    COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${file}
    DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${file}
    COMMENT "Copying ${file}")
  list(APPEND copies ${CMAKE_CURRENT_BINARY_DIR}/${file})
endforeach()
add_custom_target(TenonPackage ALL DEPENDS ${copies} TenonPython)
