tenon_passes(Scalar)
tenon_sources(Apply.cpp Complex.cpp ComplexOps.cpp ElementOps.cpp Exact.cpp Expr.cpp Lanes.cpp
              Rare.cpp Rules.cpp ScalarsToArith.cpp Special.cpp)
