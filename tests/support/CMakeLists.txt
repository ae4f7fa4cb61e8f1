# libTenon with all its symbols exported, for the tests of its private parts.
add_library(TenonPrivate SHARED)
target_link_libraries(TenonPrivate PRIVATE TenonParts PUBLIC TenonHeaders MLIR LLVM)
set_target_properties(TenonPrivate PROPERTIES LINKER_LANGUAGE CXX)

add_executable(tenon-probe Probe.cpp)
target_link_libraries(tenon-probe PRIVATE TenonPrivate)
