tenon_sources(DataOperands.cpp InferExtents.cpp Names.cpp Padding.cpp Polynomials.cpp
              ShapeArithmetic.cpp ShapeChecks.cpp ShapeOperands.cpp Solver.cpp StaticForms.cpp)
