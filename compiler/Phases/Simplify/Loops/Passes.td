include "mlir/Pass/PassBase.td"

def SplitCarriesPass : Pass<"tenon-split-carries", "::mlir::func::FuncOp"> {
  let summary = "Chooses the form in which loops carry their tensors";
  let description = [{
    A carry that the body takes apart along a short dimension becomes one carry for each plane, and
    one that it transposes last is carried as it was before that. Comparisons that a counter's range
    decides are folded first.

    ```mlir
    !t = tensor<64x2xf32>
    !i = tensor<i32>
    func.func @main(%x: !t) -> !t {
      %zero = stablehlo.constant dense<0> : !i
      %one = stablehlo.constant dense<1> : !i
      %trips = stablehlo.constant dense<9> : !i
      %0:2 = stablehlo.while(%i = %zero, %y = %x) : !i, !t cond {
        %more = stablehlo.compare LT, %i, %trips : (!i, !i) -> tensor<i1>
        stablehlo.return %more : tensor<i1>
      } do {
        %z = stablehlo.reverse %y, dims = [1] : !t
        %next = stablehlo.add %i, %one : !i
        stablehlo.return %next, %z : !i, !t
      }
      return %0#1 : !t
    }
    // becomes
    stablehlo.while(...) : !i, tensor<64xf32>, tensor<64xf32>
    ```
  }];
  let constructor = "createSplitCarriesPass(getDefaultTuning())";
  let dependentDialects = ["::tenon::TenonDialect"];
}

def SplitScansPass : Pass<"tenon-split-scans", "::mlir::func::FuncOp"> {
  let summary = "Leaves only the recurrence in a counted loop";
  let description = [{
    What depends on the trip alone runs before the loop, for all trips at once, and what only feeds
    stacked outputs runs after it. A long loop does so a stretch at a time. An output that the trips
    overwrite is not filled first, and trips that pass nothing on are marked as independent.

    ```mlir
    !t = tensor<64xf32>
    !s = tensor<1xf32>
    !i = tensor<i32>
    func.func @main(%x: !t) -> !t {
      %zero = stablehlo.constant dense<0> : !i
      %one = stablehlo.constant dense<1> : !i
      %trips = stablehlo.constant dense<64> : !i
      %0:2 = stablehlo.while(%i = %zero, %y = %x) : !i, !t cond {
        %more = stablehlo.compare LT, %i, %trips : (!i, !i) -> tensor<i1>
        stablehlo.return %more : tensor<i1>
      } do {
        %a = stablehlo.dynamic_slice %x, %i, sizes = [1] : (!t, !i) -> !s
        %b = stablehlo.sine %a : !s
        %z = stablehlo.dynamic_update_slice %y, %b, %i : (!t, !s, !i) -> !t
        %next = stablehlo.add %i, %one : !i
        stablehlo.return %next, %z : !i, !t
      }
      return %0#1 : !t
    }
    // becomes
    %0 = stablehlo.sine %arg0 : !t
    return %0 : !t
    ```
  }];
  let constructor = "createSplitScansPass(getDefaultTuning())";
  let dependentDialects = ["::tenon::TenonDialect"];
}

def BlockLanesPass : Pass<"tenon-block-lanes", "::mlir::func::FuncOp"> {
  let summary = "Runs a loop on one block of its independent lanes at a time";
  let description = [{
    The loop over the blocks is marked as independent. A loop that goes on while any lane does, and
    leaves the other lanes as they are, ends in each block when that block's lanes have.

    ```mlir
    !t = tensor<128xf32>
    !i = tensor<i32>
    func.func @main(%x: !t) -> !t {
      %zero = stablehlo.constant dense<0> : !i
      %one = stablehlo.constant dense<1> : !i
      %trips = stablehlo.constant dense<9999> : !i
      %0:2 = stablehlo.while(%i = %zero, %y = %x) : !i, !t cond {
        %more = stablehlo.compare LT, %i, %trips : (!i, !i) -> tensor<i1>
        stablehlo.return %more : tensor<i1>
      } do {
        %z = stablehlo.sine %y : !t
        %next = stablehlo.add %i, %one : !i
        stablehlo.return %next, %z : !i, !t
      }
      return %0#1 : !t
    }
    // becomes
    stablehlo.while(...) : !t, tensor<i64> attributes {tenon.independent = 2 : i64}
    ...
    stablehlo.sine ... : tensor<64xf32>
    ```
  }];
  let constructor = "createBlockLanesPass(getDefaultTuning())";
  let dependentDialects = ["::tenon::TenonDialect"];
}

def GuardUpdatesPass : Pass<"tenon-guard-updates", "::mlir::func::FuncOp"> {
  let summary = "Turns a choice between a buffer and its updates into updates";
  let description = [{
    A lane that is not chosen writes back what it read, or has its scatter's index sent out of bounds.

    ```mlir
    !t = tensor<4x64xf32>
    !s = tensor<4x1xf32>
    func.func @main(%p: tensor<4x64xi1>, %x: !t, %u: !s, %i: tensor<i32>) -> !t {
      %0 = stablehlo.dynamic_update_slice %x, %u, %i, %i : (!t, !s, tensor<i32>, tensor<i32>) -> !t
      %1 = stablehlo.select %p, %0, %x : tensor<4x64xi1>, !t
      return %1 : !t
    }
    // becomes
    stablehlo.select ... : tensor<4xi1>, tensor<4xf32>
    ...
    stablehlo.dynamic_update_slice %arg1
    ```
  }];
  let constructor = "createGuardUpdatesPass(getDefaultTuning())";
  let dependentDialects = ["::tenon::TenonDialect"];
}

def ShortenStepsPass : Pass<"tenon-shorten-steps", "::mlir::func::FuncOp"> {
  let summary = "Spares the steps of a loop transposes and long chains";
  let description = [{
    A reduction with few results combines its terms in a tree. An invariant matrix is transposed
    before the loop, if that suits its product.

    ```mlir
    !t = tensor<8xf32>
    !m = tensor<8x8xf32>
    !i = tensor<i32>
    func.func @main(%a: !m, %x: !t) -> !t {
      %zero = stablehlo.constant dense<0> : !i
      %one = stablehlo.constant dense<1> : !i
      %trips = stablehlo.constant dense<9> : !i
      %0:2 = stablehlo.while(%i = %zero, %y = %x) : !i, !t cond {
        %more = stablehlo.compare LT, %i, %trips : (!i, !i) -> tensor<i1>
        stablehlo.return %more : tensor<i1>
      } do {
        %z = stablehlo.dot_general %a, %y, contracting_dims = [1] x [0] : (!m, !t) -> !t
        %next = stablehlo.add %i, %one : !i
        stablehlo.return %next, %z : !i, !t
      }
      return %0#1 : !t
    }
    // becomes
    %0 = stablehlo.transpose %arg0, dims = [1, 0]
    ...
    stablehlo.dot_general %0, ... contracting_dims = [0] x [0]
    ```
  }];
  let constructor = "createShortenStepsPass(getDefaultTuning())";
  let dependentDialects = ["::tenon::TenonDialect"];
}
