find_package(CLI11 REQUIRED CONFIG)

add_executable(tenon-cli tenon/Commands.cpp tenon/InlineArray.cpp tenon/Inputs.cpp
               tenon/Malloc.cpp tenon/Signals.cpp tenon/main.cpp)
target_link_libraries(tenon-cli PRIVATE Tenon CLI11::CLI11)
target_compile_definitions(tenon-cli PRIVATE TENON_VERSION="${PROJECT_VERSION}")
set_target_properties(tenon-cli PROPERTIES OUTPUT_NAME tenon)

add_executable(tenon-opt tenon-opt.cpp)
target_link_libraries(tenon-opt PRIVATE Tenon)
