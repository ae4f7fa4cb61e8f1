#ifndef TENON_SPECIALIZE_PASSES
#define TENON_SPECIALIZE_PASSES

include "mlir/Pass/PassBase.td"

def CheckDialectsPass : Pass<"tenon-check-dialects", "mlir::ModuleOp"> {
  let summary = "Refuses a program that is not StableHLO";
  let description = [{
    A model is not trusted. Ops of other dialects could read any memory or name any symbol, so only
    handlers may create them.
  }];
}

def SelectEntryPass : Pass<"tenon-select-entry", "mlir::ModuleOp"> {
  let summary = "Makes the entry the only public function";
  let options = [
    Option<"function", "function", "std::string", "",
           "The entry; by default `main`, or else the only public function">];
}

#endif // TENON_SPECIALIZE_PASSES
