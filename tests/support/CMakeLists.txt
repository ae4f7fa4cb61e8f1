add_executable(tenon-probe Probe.cpp)
target_link_libraries(tenon-probe PRIVATE TenonParts)
