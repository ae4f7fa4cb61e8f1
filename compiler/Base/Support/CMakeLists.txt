tenon_base_sources(AvailableMemory.cpp DeepStack.cpp Files.cpp Memory.cpp MemoryFile.cpp
                   OutOfMemory.cpp Printable.cpp Progress.cpp TemporaryPath.cpp)
set_source_files_properties(OutOfMemory.cpp TARGET_DIRECTORY TenonBase PROPERTIES
                            COMPILE_OPTIONS -fexceptions)
