#ifndef TENON_SPECIALIZE_PASSES
#define TENON_SPECIALIZE_PASSES

include "mlir/Pass/PassBase.td"

def CheckDialectsPass : Pass<"tenon-check-dialects", "mlir::ModuleOp"> {
  let summary = "Refuses a program that is not StableHLO";
  let description = [{
    A model is not trusted. Ops of other dialects could read any memory or name any symbol, so only
    handlers may create them.

    ```mlir
    func.func @main() {
      %0 = llvm.mlir.zero : !llvm.ptr
      return
    }
    // becomes
    error: 'llvm.mlir.zero' is not supported; expected ops of these dialects: stablehlo, chlo, sdy
    ```
  }];
}

def FollowJaxPass : Pass<"tenon-follow-jax", "mlir::ModuleOp"> {
  let summary = "Marks the ops of a program from JAX that JAX documents otherwise than StableHLO";
  let description = [{
    A scatter gets `tenon.drops_windows`: an update window that is partly out of bounds is dropped
    whole, as on XLA. The gradient of a gather relies on that.

    ```mlir
    module @jit_f {
      func.func @main(%x: tensor<8xf32>, %at: tensor<1xi32>, %new: tensor<2xf32>) {
        %0 = "stablehlo.scatter"(%x, %at, %new) <{scatter_dimension_numbers = #stablehlo.scatter<
            update_window_dims = [0], scatter_dims_to_operand_dims = [0]>}> ({
        ^bb0(%a: tensor<f32>, %b: tensor<f32>):
          stablehlo.return %b : tensor<f32>
        }) : (tensor<8xf32>, tensor<1xi32>, tensor<2xf32>) -> tensor<8xf32>
        return
      }
    }
    // becomes
    %0 = "stablehlo.scatter"(%arg0, %arg1, %arg2) <{...}> ({...}) {tenon.drops_windows}
    ```
  }];
}

def SelectEntryPass : Pass<"tenon-select-entry", "mlir::ModuleOp"> {
  let summary = "Makes the entry the only public function";
  let description = [{
    `--symbol-dce` can then remove what the entry does not call.

    ```mlir
    // tenon-opt --tenon-select-entry=function=step
    func.func @main() { return }
    func.func @step() { return }
    // becomes
    func.func private @main() { return }
    func.func @step() { return }
    ```
  }];
  let options = [
    Option<"function", "function", "std::string", "",
           "The entry; by default `main`, or else the only public function">,
    Option<"platformIndex", "platform-index", "int64_t", "-1",
           "The constant that replaces the entry's platform index, if it takes one">];
  let dependentDialects = ["stablehlo::StablehloDialect"];
}

def BindPass : Pass<"tenon-bind", "mlir::ModuleOp"> {
  let summary = "Turns the entry's arguments into the constants that weight files hold";
  let description = [{
    docs/guide/weights.md says which tensor an argument takes. Each one that is left gets the name
    in its location as `tenon.name`.

    ```mlir
    // tenon-opt --tenon-bind=files=weights.npz
    // weights.npz holds w.
    !t = tensor<8192xf32>
    func.func @main(%x: !t loc("x"), %w: !t loc("w")) -> !t {
      %0 = stablehlo.add %x, %w : !t
      return %0 : !t
    }
    // becomes
    func.func @main(%arg0: !t {tenon.name = "x"}) -> !t {
      %cst = stablehlo.constant dense_resource<weight_w> : !t
      %0 = stablehlo.add %arg0, %cst : !t
    ```
  }];
  let options = [
    Option<"function", "function", "std::string", "",
           "The entry; by default `main`, or else the only public function">,
    ListOption<"files", "files", "std::string", ".safetensors and .npz files">];
  let dependentDialects = ["stablehlo::StablehloDialect"];
}

def RefineShapesPass : Pass<"tenon-refine-shapes", "mlir::ModuleOp"> {
  let summary = "Makes static every shape that follows from those of the entry's arguments";
  let description = [{
    Folds the arithmetic on shapes, the branches that it or the platform index decides, and
    `shape_assertion`s, and gives `dynamic_*` ops and custom calls their static forms. A function is
    copied for each distinct list of argument types and integer constants; `--symbol-dce` removes
    the originals. What does not follow stays dynamic.

    ```mlir
    // tenon-opt --tenon-refine-shapes=extents=8 --symbol-dce
    !t = tensor<?xf32>
    func.func @main(%x: !t) -> !t {
      %0 = stablehlo.negate %x : !t
      return %0 : !t
    }
    // becomes
    func.func @main(%arg0: tensor<8xf32>) -> tensor<8xf32> {
      %0 = stablehlo.negate %arg0 : tensor<8xf32>
    ```
  }];
  let options = [
    ListOption<"extents", "extents", "int64_t", "The size of each `?` of the entry's arguments">];
  let dependentDialects = ["stablehlo::StablehloDialect", "chlo::ChloDialect"];
}

#endif // TENON_SPECIALIZE_PASSES
