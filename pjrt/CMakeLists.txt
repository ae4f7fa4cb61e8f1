add_library(TenonPjrt MODULE Api.cpp Buffer.cpp Client.cpp Device.cpp Elements.cpp Event.cpp
            Executable.cpp Execute.cpp Interface.cpp Placement.cpp Program.cpp Shards.cpp
            Storage.cpp Tiling.cpp Trace.cpp Transfers.cpp View.cpp XSpace.cpp)
target_compile_definitions(TenonPjrt PRIVATE TENON_PJRT_VERSION="${PROJECT_VERSION}")
target_compile_options(TenonPjrt PRIVATE -fvisibility=hidden)
target_link_libraries(TenonPjrt PRIVATE Tenon)
target_link_options(TenonPjrt PRIVATE -Wl,--no-undefined)
set_target_properties(TenonPjrt PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/tenon/lib
  INSTALL_RPATH "$ORIGIN;${LLVM_LIBRARY_DIR}")
install(TARGETS TenonPjrt DESTINATION tenon/lib COMPONENT wheel EXCLUDE_FROM_ALL)
