tenon_upstream_sources(Comparison.cpp Inspect.cpp InspectJson.cpp InspectText.cpp
                       Recorder.cpp Verification.cpp Verify.cpp)
tenon_sources(Analyze.cpp Variants.cpp)
