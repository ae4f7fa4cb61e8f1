tenon_sources(Grid.cpp Groups.cpp Mesh.cpp)
