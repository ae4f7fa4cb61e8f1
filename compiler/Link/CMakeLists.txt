tenon_base_sources(Architecture.cpp Archive.cpp Cancellation.cpp CodeObject.cpp Constant.cpp
                   CpuTarget.cpp DataObject.cpp Elements.cpp Exports.cpp Header.cpp Interface.cpp
                   Library.cpp Linker.cpp LoadedImage.cpp MemoryFile.cpp Output.cpp Patches.cpp
                   Replace.cpp SharedPool.cpp SideFile.cpp)
# Every call goes through these.
set_source_files_properties(Elements.cpp Library.cpp TARGET_DIRECTORY TenonBase PROPERTIES
                            COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
tenon_passes(Link)
tenon_sources(Descriptor.cpp Link.cpp LinkPass.cpp Partition.cpp Sites.cpp)

target_include_directories(TenonHeaders INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(Tenon PRIVATE TenonEmbedded TenonRuntime lldELF lldCommon)
target_link_options(Tenon PRIVATE -Wl,--exclude-libs,liblldELF.a:liblldCommon.a)
