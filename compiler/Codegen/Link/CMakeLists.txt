tenon_passes(Link)
tenon_upstream_sources(Architecture.cpp Archive.cpp CodeObject.cpp Constant.cpp DataObject.cpp
                       Exports.cpp Header.cpp Interface.cpp Linker.cpp OddVectors.cpp Output.cpp
                       ShuffleChains.cpp SideFileSummary.cpp StackVectors.cpp X86Rewrites.cpp)
tenon_sources(Descriptor.cpp Link.cpp LinkPass.cpp Partition.cpp Sites.cpp)

target_link_libraries(TenonParts INTERFACE TenonEmbedded TenonRuntime lldELF lldCommon)
