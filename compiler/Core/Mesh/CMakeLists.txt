tenon_sources(Grid.cpp Groups.cpp Inheritance.cpp Mesh.cpp Shardings.cpp)
