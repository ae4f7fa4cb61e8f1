tenon_base_sources(Comparison.cpp Inspect.cpp Recorder.cpp Verify.cpp)
tenon_sources(Variants.cpp)
target_link_libraries(TenonBase PRIVATE TenonXlaFfi)
