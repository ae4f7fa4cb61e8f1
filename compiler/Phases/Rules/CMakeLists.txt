tenon_tablegen(Observe.td Observe.h.inc -gen-op-decls)
tenon_tablegen(Observe.td Observe.cpp.inc -gen-op-defs)
tenon_rules_sources(ApplyRules.cpp Dialects.cpp Messages.cpp Observe.cpp Preconditions.cpp Races.cpp
                    Script.cpp Sizes.cpp Trust.cpp Visits.cpp)
