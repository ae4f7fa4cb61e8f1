tenon_base_sources(Abandon.cpp AlignedMemory.cpp AvailableMemory.cpp DeepStack.cpp
                   DispatchReport.cpp Files.cpp KernelReport.cpp Memory.cpp MemoryFile.cpp
                   OutOfMemory.cpp Printable.cpp Progress.cpp TemporaryPath.cpp)
set_source_files_properties(Abandon.cpp OutOfMemory.cpp TARGET_DIRECTORY TenonBase PROPERTIES
                            COMPILE_OPTIONS -fexceptions)
