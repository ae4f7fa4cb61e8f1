tenon_base_sources(Array.cpp Calls.cpp Npy.cpp Npz.cpp RandomArray.cpp)
find_library(TENON_ZIP zip REQUIRED)
target_link_libraries(TenonParts INTERFACE ${TENON_ZIP})
