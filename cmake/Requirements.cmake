# Names all the system packages that are missing at once, before a compiler is even tried. Only what
# building Tenon itself needs is listed; packages.txt adds the tools for testing and linting.

set(missing_packages)

# tenon_require(<Debian package> PROGRAM|HEADER <name> [arguments of the find command...])
function(tenon_require package kind name)
  if(kind STREQUAL PROGRAM)
    find_program(found NAMES ${name} ${ARGN} NO_CACHE)
  else()
    find_path(found NAMES ${name} ${ARGN} NO_CACHE)
  endif()
  if(NOT found)
    set(missing_packages ${missing_packages} ${package} PARENT_SCOPE)
    set(missing_files "${missing_files}  ${name} (${package})\n" PARENT_SCOPE)
  endif()
endfunction()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
execute_process(
  COMMAND ${Python_EXECUTABLE} -c "import sysconfig; print(sysconfig.get_path('include'))"
  OUTPUT_VARIABLE python_headers OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

tenon_require(clang-22 PROGRAM clang++-22 ${CMAKE_CXX_COMPILER} $ENV{CXX})
tenon_require(flatbuffers-compiler PROGRAM flatc)
tenon_require(libcli11-dev HEADER CLI/App.hpp)
tenon_require(libflatbuffers-dev HEADER flatbuffers/flatbuffers.h)
tenon_require(liblapacke-dev HEADER lapack.h)
tenon_require(liblld-22-dev HEADER lld/Common/Driver.h)
tenon_require(libmlir-22-dev HEADER mlir/IR/Operation.h)
tenon_require(libprotozero-dev HEADER protozero/pbf_reader.hpp)
# With the packages that it depends on, this has the headers for AArch64's runtime and kernels.
tenon_require(libstdc++-12-dev-arm64-cross HEADER aarch64-linux-gnu/bits/c++config.h
              PATHS /usr/aarch64-linux-gnu/include/c++/*)
tenon_require(libzip-dev HEADER zip.h)
tenon_require(libzstd-dev HEADER zstd.h)
tenon_require(lld-22 PROGRAM ld.lld)
tenon_require(llvm-22-dev HEADER llvm/IR/Module.h)
tenon_require(mlir-22-tools PROGRAM mlir-tblgen)
tenon_require(python3-dev HEADER Python.h HINTS ${python_headers})
tenon_require(zlib1g-dev HEADER zlib.h)

if(missing_packages)
  list(JOIN missing_packages " " missing_packages)
  message(FATAL_ERROR "Building Tenon needs these, which were not found:\n${missing_files}"
                      "On Debian, install them with:\n  sudo apt-get install ${missing_packages}\n"
                      "If LLVM 22 is installed elsewhere, name its folder in CMAKE_PREFIX_PATH.")
endif()
