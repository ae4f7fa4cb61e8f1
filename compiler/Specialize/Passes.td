#ifndef TENON_SPECIALIZE_PASSES
#define TENON_SPECIALIZE_PASSES

include "mlir/Pass/PassBase.td"

def SelectEntryPass : Pass<"tenon-select-entry", "mlir::ModuleOp"> {
  let summary = "Makes the entry the only public function";
  let options = [
    Option<"function", "function", "std::string", "",
           "The entry; by default `main`, or else the only public function">];
}

#endif // TENON_SPECIALIZE_PASSES
