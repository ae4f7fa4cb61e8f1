tenon_base_sources(Cancellation.cpp Elements.cpp KernelSpec.cpp Library.cpp LoadedImage.cpp
                   Patches.cpp Ranks.cpp Replace.cpp SharedPool.cpp SideFile.cpp)
# Every call goes through these.
set_source_files_properties(Elements.cpp Library.cpp TARGET_DIRECTORY TenonBase PROPERTIES
                            COMPILE_OPTIONS -O2)
