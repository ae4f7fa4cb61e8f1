tenon_passes(Simplify)
tenon_sources(
  Builder.cpp ChannelsLast.cpp CheckCore.cpp DropUnitDims.cpp Flatten.cpp HoistInvariants.cpp
  Inline.cpp MergeDuplicates.cpp Passes.cpp PlaceConstants.cpp Prune.cpp Queries.cpp
  RecognizeScans.cpp RemoveEmptyTensors.cpp UnrollLoops.cpp
  Expand/Accuracy.cpp Expand/BatchNorm.cpp Expand/Bitcast.cpp Expand/Chlo.cpp
  Expand/Expand.cpp Expand/Fft.cpp Expand/ImplicitOperands.cpp Expand/LoopBuilder.cpp
  Expand/PartialSort.cpp Expand/Quantized.cpp Expand/RaggedDot.cpp Expand/Random.cpp
  Expand/RareOps.cpp Expand/Regions.cpp Expand/Variadic.cpp Expand/WidenSums.cpp
  Extents/BindExtents.cpp Extents/DataOperands.cpp Extents/InferExtents.cpp Extents/Names.cpp
  Extents/Padding.cpp Extents/Polynomials.cpp Extents/ShapeArithmetic.cpp Extents/ShapeOperands.cpp
  Extents/ShapeChecks.cpp Extents/SizedCalls.cpp Extents/Solver.cpp
  Peephole/Algebra.cpp Peephole/Constants.cpp Peephole/Contractions.cpp Peephole/Indexing.cpp
  Peephole/Peephole.cpp Peephole/Shapes.cpp)
