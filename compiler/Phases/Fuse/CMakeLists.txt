tenon_passes(Fuse)
tenon_sources(ControlFlowToScf.cpp FormKernels.cpp Group.cpp Merging.cpp ObeyMarks.cpp Outlining.cpp
              Scalarize.cpp SplitReductions.cpp SplitWindows.cpp Storage.cpp TransposeTerms.cpp)
