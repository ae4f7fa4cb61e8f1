set(ods ${PROJECT_SOURCE_DIR}/include/tenon/Dialect/StableHLO)

tenon_tablegen(${ods}/Base.td Dialect.h.inc -gen-dialect-decls)
tenon_tablegen(${ods}/Base.td Dialect.cpp.inc -gen-dialect-defs)
tenon_tablegen(${ods}/Attributes.td Enums.h.inc -gen-enum-decls)
tenon_tablegen(${ods}/Attributes.td Enums.cpp.inc -gen-enum-defs)
tenon_tablegen(${ods}/Attributes.td Types.h.inc -gen-typedef-decls)
tenon_tablegen(${ods}/Attributes.td Types.cpp.inc -gen-typedef-defs)
tenon_tablegen(${ods}/Attributes.td Attributes.h.inc -gen-attrdef-decls)
tenon_tablegen(${ods}/Attributes.td Attributes.cpp.inc -gen-attrdef-defs)
tenon_tablegen(${ods}/Ops.td Ops.h.inc -gen-op-decls)

tenon_upstream_sources(Attributes.cpp Checker.cpp Dialect.cpp Syntax.cpp Tensors.cpp Window.cpp)
foreach(family Binary Call Communication Contraction Control Dynamic Indexing Numerics Reduction
               Shape Unary)
  tenon_tablegen(${ods}/${family}.td ${family}.cpp.inc -gen-op-defs)
  tenon_upstream_sources(${family}.cpp)
endforeach()
tenon_upstream_sources(Convolution.cpp Factors.cpp)
