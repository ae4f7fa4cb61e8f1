tenon_sources(Accuracy.cpp BatchNorm.cpp BindExtents.cpp Bitcast.cpp Chlo.cpp Expand.cpp Fft.cpp
              Flatten.cpp ImplicitOperands.cpp Inline.cpp PartialSort.cpp Quantized.cpp
              RaggedDot.cpp Random.cpp RareOps.cpp RecognizeScans.cpp Regions.cpp
              RemoveEmptyTensors.cpp ScaledDot.cpp SizedCalls.cpp Variadic.cpp WidenSumsPass.cpp)
