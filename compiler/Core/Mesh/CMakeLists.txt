tenon_sources(Grid.cpp Groups.cpp Gspmd.cpp Inheritance.cpp Mesh.cpp Shardings.cpp)
