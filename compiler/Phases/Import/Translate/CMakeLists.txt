tenon_passes(Translate)
tenon_tablegen(Mhlo.td MhloDialect.h.inc -gen-dialect-decls)
tenon_tablegen(Mhlo.td MhloDialect.cpp.inc -gen-dialect-defs)
tenon_tablegen(Mhlo.td Mhlo.h.inc -gen-op-decls)
tenon_tablegen(Mhlo.td Mhlo.cpp.inc -gen-op-defs)

tenon_upstream_sources(Mhlo.cpp)
tenon_sources(ElementOps.cpp ShapeOps.cpp TensorOps.cpp Translate.cpp Translator.cpp XlaOps.cpp)
