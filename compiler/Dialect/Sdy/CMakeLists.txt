set(ods ${PROJECT_SOURCE_DIR}/include/tenon/Dialect/Sdy)

tenon_tablegen(${ods}/Attributes.td Dialect.h.inc -gen-dialect-decls)
tenon_tablegen(${ods}/Attributes.td Dialect.cpp.inc -gen-dialect-defs)
tenon_tablegen(${ods}/Attributes.td Attributes.h.inc -gen-attrdef-decls)
tenon_tablegen(${ods}/Attributes.td Attributes.cpp.inc -gen-attrdef-defs)
tenon_tablegen(${ods}/Ops.td Ops.h.inc -gen-op-decls)
tenon_tablegen(${ods}/Ops.td Ops.cpp.inc -gen-op-defs)

tenon_upstream_sources(Attributes.cpp Ops.cpp)
