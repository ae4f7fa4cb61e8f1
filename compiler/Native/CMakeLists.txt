tenon_base_sources(Attributes.cpp KernelSpec.cpp)
tenon_sources(KernelRecord.cpp KernelTable.cpp NativeCall.cpp RuntimeCall.cpp)
