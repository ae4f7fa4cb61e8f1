cmake_minimum_required(VERSION 3.25)
project(ExamplePlugin LANGUAGES CXX)

find_package(Tenon 0.1 REQUIRED)
add_library(example MODULE Example.cpp)
target_link_libraries(example PRIVATE Tenon::Tenon)
