tenon_base_sources(Attributes.cpp KernelSpec.cpp)
tenon_sources(KernelTable.cpp NativeCall.cpp)
