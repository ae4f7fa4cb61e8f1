#ifndef TENON_DISPATCH_PASSES
#define TENON_DISPATCH_PASSES

include "mlir/Pass/PassBase.td"

def OfferNamedOpsPass : Pass<"tenon-offer-named-ops", "mlir::ModuleOp"> {
  let summary = "Offers named ops to their handlers, and decomposes the composites that none takes";
  let description = [{
    The user's handlers are asked first, then the target's, then the portable ones. A custom call
    that all decline stays.

    ```mlir
    !t = tensor<8xf32>
    func.func @main(%x: !t) -> !t {
      %0 = stablehlo.custom_call @mhlo.erf(%x) : (!t) -> !t
      return %0 : !t
    }
    // becomes
    %0 = chlo.erf %arg0 : !t -> !t
    ```
  }];
  let constructor = "createOfferNamedOpsPass(getShippedHandlers(*createDefaultTarget()))";
  let options = [
    ListOption<"kernels", "kernels", "std::string", "Each as NAME[@VERSION]=LIB.so:SYMBOL">,
    ListOption<"plugins", "plugins", "std::string", "Libraries of handlers">];
}

def RefuseUnclaimedPass : Pass<"tenon-refuse-unclaimed"> {
  let summary = "Refuses custom calls; runs once dead code is gone";
  let description = [{
    A custom call has no decomposition to fall back on. The error says how to supply a kernel.

    ```mlir
    !t = tensor<8xf32>
    func.func @main(%x: !t) -> !t {
      %0 = stablehlo.custom_call @mine(%x) : (!t) -> !t
      return %0 : !t
    }
    // becomes
    error: custom call 'mine' is not supported: no kernel or handler takes it
    ```
  }];
  let options = [
    Option<"onlyCertain", "only-certain", "bool", "false",
           "Spare calls that were not yet offered, and those in branches, which shapes may decide">];
}

def DecomposeCompositesPass : Pass<"stablehlo-decompose-composites"> {
  let summary = "Turns composites into calls to their decompositions";
  let description = [{
    No handler is asked, and the calls are not inlined.

    ```mlir
    !t = tensor<8xf32>
    func.func @main(%x: !t) -> !t {
      %0 = stablehlo.composite "my.flip" %x {decomposition = @flip} : (!t) -> !t
      return %0 : !t
    }
    func.func private @flip(%x: !t) -> !t { return %x : !t }
    // becomes
    %0 = call @flip(%arg0) : (!t) -> !t
    ```
  }];
  let options = [ListOption<"except", "except", "std::string", "Names of composites to leave alone">];
  let dependentDialects = ["mlir::func::FuncDialect"];
}

def OutlineForeignPass : Pass<"tenon-outline-foreign", "::mlir::ModuleOp"> {
  let summary = "Move what handlers wrote in upstream dialects into foreign kernels";
  let description = [{
    Each run of `arith`, `math`, `complex`, `scf`, `tensor`, `linalg` and `affine` ops becomes a
    kernel that the later phases only launch. An `scf` op that holds StableHLO becomes StableHLO's
    control flow instead.

    ```mlir
    !t = tensor<8xf32>
    func.func @main(%x: !t) -> !t {
      %0 = math.exp %x : !t
      return %0 : !t
    }
    // becomes
    %0 = tenon.launch @foreign(%arg0) : (!t) -> !t
    ...
    tenon.kernel @foreign foreign {
    ^bb0(%arg0: !t):
      %0 = math.exp %arg0 : !t
      tenon.yield %0 : !t
    }
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::tensor::TensorDialect", "::tenon::TenonDialect",
    "::tenon::stablehlo::StablehloDialect"
  ];
}

#endif // TENON_DISPATCH_PASSES
