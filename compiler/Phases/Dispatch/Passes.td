#ifndef TENON_DISPATCH_PASSES
#define TENON_DISPATCH_PASSES

include "mlir/Pass/PassBase.td"

def OfferNamedOpsPass : Pass<"tenon-offer-named-ops", "mlir::ModuleOp"> {
  let summary = "Offers named ops to their handlers, and decomposes the composites that none takes";
  let options = [
    ListOption<"kernels", "kernels", "std::string", "Each as NAME[@VERSION]=LIB.so:SYMBOL">,
    ListOption<"plugins", "plugins", "std::string", "Libraries of handlers">];
}

def RefuseUnclaimedPass : Pass<"tenon-refuse-unclaimed"> {
  let summary = "Refuses custom calls; runs once dead code is gone";
  let options = [
    Option<"onlyCertain", "only-certain", "bool", "false",
           "Spare calls that were not yet offered, and those in branches, which shapes may decide">];
}

def DecomposeCompositesPass : Pass<"stablehlo-decompose-composites"> {
  let summary = "Turns composites into calls to their decompositions";
  let options = [ListOption<"except", "except", "std::string", "Names of composites to leave alone">];
  let dependentDialects = ["mlir::func::FuncDialect"];
}

#endif // TENON_DISPATCH_PASSES
