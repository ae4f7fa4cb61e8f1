#ifndef TENON_DISPATCH_PASSES
#define TENON_DISPATCH_PASSES

include "mlir/Pass/PassBase.td"

def RecomposeChloPass : Pass<"tenon-recompose-chlo"> {
  let summary = "Restores the elementwise CHLO ops that serialization wrapped in composites";
  let dependentDialects = ["tenon::chlo::ChloDialect"];
}

def DecomposeCompositesPass : Pass<"stablehlo-decompose-composites"> {
  let summary = "Turns composites into calls to their decompositions";
  let options = [ListOption<"except", "except", "std::string", "Names of composites to leave alone">];
  let dependentDialects = ["mlir::func::FuncDialect"];
}

#endif // TENON_DISPATCH_PASSES
