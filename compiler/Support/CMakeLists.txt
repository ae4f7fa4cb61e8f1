tenon_base_sources(Array.cpp AvailableMemory.cpp DeepStack.cpp Files.cpp FirstError.cpp Fourier.cpp
                   Invariant.cpp Locations.cpp Memory.cpp OutOfMemory.cpp Printable.cpp RandomArray.cpp
                   Steering.cpp)
tenon_base_sources(Npy.cpp Npz.cpp)
find_library(TENON_ZIP zip REQUIRED)
target_link_libraries(Tenon PRIVATE ${TENON_ZIP})
set_source_files_properties(Invariant.cpp OutOfMemory.cpp TARGET_DIRECTORY TenonBase PROPERTIES
                            COMPILE_OPTIONS -fexceptions SKIP_PRECOMPILE_HEADERS ON)
tenon_sources(Effects.cpp Tuples.cpp)
tenon_base_sources(Progress.cpp Ranks.cpp TemporaryPath.cpp)
