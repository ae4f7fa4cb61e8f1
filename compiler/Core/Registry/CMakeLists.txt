configure_file(${PROJECT_SOURCE_DIR}/include/tenon/Version.h.in
               ${PROJECT_BINARY_DIR}/include/tenon/Version.h)
tenon_upstream_sources(Attributes.cpp)
tenon_sources(AlgorithmOps.cpp Driver.cpp KernelRecord.cpp NamedOpView.cpp NativeCall.cpp Offer.cpp
              Plugin.cpp RewritePass.cpp TargetRegistry.cpp Transaction.cpp)
