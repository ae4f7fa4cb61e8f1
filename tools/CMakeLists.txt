add_executable(tenon-opt tenon-opt.cpp)
target_link_libraries(tenon-opt PRIVATE Tenon)
