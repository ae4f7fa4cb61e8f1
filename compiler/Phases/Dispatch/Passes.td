#ifndef TENON_DISPATCH_PASSES
#define TENON_DISPATCH_PASSES

include "mlir/Pass/PassBase.td"

def OfferNamedOpsPass : Pass<"tenon-offer-named-ops", "mlir::ModuleOp"> {
  let summary = "Offers named ops to their handlers, and decomposes the composites that none takes";
  let constructor = "createOfferNamedOpsPass(createDefaultTarget()->getRegistry())";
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

def OutlineForeignPass : Pass<"tenon-outline-foreign", "::mlir::ModuleOp"> {
  let summary = "Move what handlers wrote in upstream dialects into foreign kernels";
  let description = [{
    Each run of `arith`, `math`, `complex`, `scf`, `tensor`, `linalg` and `affine` ops becomes a
    kernel that the later phases only launch. An `scf` op that holds StableHLO becomes StableHLO's
    control flow instead.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::tensor::TensorDialect", "::tenon::TenonDialect",
    "::tenon::stablehlo::StablehloDialect"
  ];
}

#endif // TENON_DISPATCH_PASSES
