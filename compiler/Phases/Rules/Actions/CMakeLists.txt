tenon_tablegen(Ops.td Ops.h.inc -gen-op-decls)
tenon_tablegen(Ops.td Ops.cpp.inc -gen-op-defs)
tenon_rules_sources(Extension.cpp Steer.cpp ToComposite.cpp ToLinalg.cpp)
