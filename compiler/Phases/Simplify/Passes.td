#ifndef TENON_SIMPLIFY_PASSES
#define TENON_SIMPLIFY_PASSES

include "mlir/Pass/PassBase.td"

class FunctionPass<string name> : Pass<name, "mlir::func::FuncOp"> {
  let dependentDialects = ["tenon::stablehlo::StablehloDialect"];
}

//===------------------------------------------------------------------------------------------===//
// Reaching the core
//===------------------------------------------------------------------------------------------===//

def InlinePass : Pass<"tenon-inline", "mlir::ModuleOp"> {
  let summary = "Inlines every call, and leaves only the public functions and meshes in the module";
  let description = [{
    Later passes work within one function, so ops fuse across the calls that a program had.

    ```mlir
    !t = tensor<8xf32>
    func.func @main(%x: !t) -> !t {
      %0 = call @flip(%x) : (!t) -> !t
      return %0 : !t
    }
    func.func private @flip(%x: !t) -> !t {
      %0 = stablehlo.negate %x : !t
      return %0 : !t
    }
    // becomes
    %0 = stablehlo.negate %arg0 : !t
    return %0 : !t
    ```
  }];
}

def FlattenPass : FunctionPass<"tenon-flatten"> {
  let summary = "Replaces tuples by their leaves, and drops barriers, shardings and the entry's tokens";
  let description = [{
    The tuples that are left are dead, and `--tenon-prune` removes them.

    ```mlir
    !t = tensor<8xf32>
    func.func @main(%pair: tuple<!t, !t>) -> !t {
      %0 = stablehlo.get_tuple_element %pair[1] : (tuple<!t, !t>) -> !t
      %1 = stablehlo.optimization_barrier %0 : !t
      return %1 : !t
    }
    // becomes
    func.func @main(%arg0: !t, %arg1: !t) -> !t {
      ...
      return %arg1 : !t
    }
    ```
  }];
}

def PrunePass : FunctionPass<"tenon-prune"> {
  let summary = "Removes dead code, dead carries and results, and carries that never change";
  let description = [{
    It runs before anything is refused, since only live code has to be supported.

    ```mlir
    !t = tensor<8xf32>
    func.func @main(%x: !t) -> !t {
      %0 = stablehlo.negate %x : !t
      return %x : !t
    }
    // becomes
    func.func @main(%arg0: !t) -> !t {
      return %arg0 : !t
    }
    ```
  }];
}

def LowerQuantizedPass : FunctionPass<"tenon-lower-quantized"> {
  let summary = "Replaces quantized tensors by their integers, and computes with them in floats";
  let description = [{
    Scales and zero points move from the types into the arithmetic.

    ```mlir
    !q = tensor<!quant.uniform<i8:f32, 0.5>>
    func.func @main(%x: !q) -> tensor<f32> {
      %0 = stablehlo.uniform_dequantize %x : (!q) -> tensor<f32>
      return %0 : tensor<f32>
    }
    // becomes
    %0 = stablehlo.convert %arg0 : (tensor<i8>) -> tensor<f32>
    %cst = stablehlo.constant dense<5.000000e-01> : tensor<f32>
    %1 = stablehlo.multiply %0, %cst : tensor<f32>
    ```
  }];
}

def BindExtentsPass : FunctionPass<"tenon-bind-extents"> {
  let summary = "Gives each `?` its expression in the extents of the function's arguments";
  let description = [{
    Shape arithmetic is evaluated symbolically, and the `dynamic_*` ops become their static
    counterparts. Argument dimensions that must be equal share a symbol; any other requirement that
    cannot be proved becomes a `tenon.check`.

    ```mlir
    !t = tensor<?xf32>
    func.func @main(%x: !t) -> !t {
      %0 = stablehlo.concatenate %x, %x, dim = 0 : (!t, !t) -> !t
      return %0 : !t
    }
    // becomes
    func.func @main(%arg0: tensor<?xf32, affine_map<()[s0] -> (s0)>>)
        -> tensor<?xf32, affine_map<()[s0] -> (s0 * 2)>>
    ```
  }];
  let dependentDialects = ["tenon::stablehlo::StablehloDialect", "tenon::TenonDialect",
                           "mlir::arith::ArithDialect", "mlir::tensor::TensorDialect"];
}

def MeetAccuracyPass : FunctionPass<"tenon-meet-accuracy"> {
  let summary = "Spells out a product's `algorithm`, and meets or refuses a `result_accuracy`";
  let description = [{
    An algorithm becomes conversions and plain products. A function that could miss its tolerance is
    computed in f64.

    ```mlir
    !t = tensor<8xf32>
    func.func @main(%x: !t) -> tensor<f32> {
      %0 = stablehlo.dot_general %x, %x, contracting_dims = [0] x [0], algorithm = <
          lhs_precision_type = bf16, rhs_precision_type = bf16, accumulation_type = f32,
          lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 1,
          allow_imprecise_accumulation = false> : (!t, !t) -> tensor<f32>
      return %0 : tensor<f32>
    }
    // becomes
    %0 = stablehlo.convert %arg0 : (!t) -> tensor<8xbf16>
    %1 = stablehlo.convert %arg0 : (!t) -> tensor<8xbf16>
    %2 = stablehlo.dot_general %0, %1, contracting_dims = [0] x [0]
        : (tensor<8xbf16>, tensor<8xbf16>) -> tensor<f32>
    ```
  }];
}

def ExpandPass : FunctionPass<"tenon-expand"> {
  let summary = "Expresses rare ops by the core, and makes implicit broadcasts and converts explicit";
  let description = [{
    Later passes then know one spelling of each computation.

    ```mlir
    !t = tensor<8xf32>
    func.func @main(%x: !t) -> tensor<f32> {
      %0 = stablehlo.dot %x, %x : (!t, !t) -> tensor<f32>
      return %0 : tensor<f32>
    }
    // becomes
    %0 = stablehlo.dot_general %arg0, %arg0, contracting_dims = [0] x [0] : (!t, !t) -> tensor<f32>
    ```
  }];
  let constructor = "createExpandPass(getDefaultTuning())";
}

def RegionsToLoopsPass : FunctionPass<"tenon-regions-to-loops"> {
  let summary = "Turns an op into loops if no kernel can inline its reducer or comparator";
  let description = [{
    Kernels inline only regions of rank-0 element ops. With any other, the op takes one element at a
    time, and runs a copy of its region.

    ```mlir
    !t = tensor<8xf32>
    func.func @main(%x: !t) -> !t {
      %0 = "stablehlo.map"(%x) <{dimensions = array<i64: 0>}> ({
      ^bb0(%a: tensor<f32>):
        %row = stablehlo.broadcast_in_dim %a, dims = [] : (tensor<f32>) -> !t
        %square = stablehlo.dot %row, %row : (!t, !t) -> tensor<f32>
        stablehlo.return %square : tensor<f32>
      }) : (!t) -> !t
      return %0 : !t
    }
    // becomes
    %1:2 = stablehlo.while(...) ... do {
      ...
      %2 = stablehlo.dynamic_slice %arg0, %iterArg_1, sizes = [1] ...
      %5 = stablehlo.dot %4, %4 ...
      %7 = stablehlo.dynamic_update_slice %iterArg, %6, %iterArg_1 ...
    }
    ```
  }];
}

def ExpandRandomPass : FunctionPass<"tenon-expand-random"> {
  let summary = "Expresses `rng_bit_generator` by element ops";
  let description = [{
    The generator's rounds are written out on an iota of counters, so they fuse with what reads the
    bits.

    ```mlir
    !state = tensor<2xui64>
    !bits = tensor<8xui32>
    func.func @main(%x: !state) -> !bits {
      %0:2 = stablehlo.rng_bit_generator %x, algorithm = THREE_FRY : (!state) -> (!state, !bits)
      return %0#1 : !bits
    }
    // becomes
    %4 = stablehlo.iota dim = 0 : tensor<4xui64>
    ...
    // Threefry's rounds of additions, rotations and xors
    ... = stablehlo.reshape ... : (tensor<4x2xui32>) -> !bits
    ```
  }];
}

def ExpandRngPass : FunctionPass<"tenon-expand-rng"> {
  let summary = "Expresses `rng` by element ops on a count of the library's draws";
  let description = [{
    The count comes from the runtime, and is the key of a counter-based generator.

    ```mlir
    !t = tensor<8xf32>
    func.func @main(%a: tensor<f32>, %b: tensor<f32>) -> !t {
      %shape = stablehlo.constant dense<8> : tensor<1xi64>
      %0 = stablehlo.rng %a, %b, %shape, distribution = UNIFORM
          : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> !t
      return %0 : !t
    }
    // becomes
    %0 = tenon.native_call "'stablehlo.rng'"() {...} : () -> tensor<ui64>
    ...
    %1 = stablehlo.iota dim = 0 : tensor<8xui64>
    // The generator's rounds, and the scaling to [%a, %b)
    ```
  }];
  let dependentDialects = ["tenon::stablehlo::StablehloDialect", "tenon::TenonDialect"];
}

def WidenSumsPass : FunctionPass<"tenon-widen-sums"> {
  let summary = "Keeps the totals of reductions, windows, scans and scatters in a wider type";
  let description = [{
    A reducer that rounds to a float narrower than f32 computes in f32 instead, between conversions
    of the op's operands and results. `Reducer::getSumType` has the whole rule.

    ```mlir
    func.func @main(%x: tensor<8xf16>, %first: tensor<f16>) -> tensor<f16> {
      %0 = stablehlo.reduce(%x init: %first) applies stablehlo.add across dimensions = [0]
          : (tensor<8xf16>, tensor<f16>) -> tensor<f16>
      return %0 : tensor<f16>
    }
    // becomes
    %0 = stablehlo.convert %arg0 : (tensor<8xf16>) -> tensor<8xf32>
    %1 = stablehlo.convert %arg1 : (tensor<f16>) -> tensor<f32>
    %2 = stablehlo.reduce(%0 init: %1) applies stablehlo.add ... -> tensor<f32>
    %3 = stablehlo.convert %2 : (tensor<f32>) -> tensor<f16>
    ```
  }];
  let constructor = "createWidenSumsPass(getDefaultTuning())";
  let options = [
    Option<"sparseScatters", "sparse-scatters", "bool", "true",
           "Off, a scatter of few updates is left to the emitter, which widens only what they reach">];
}

def ExpandFftPass : FunctionPass<"tenon-expand-fft"> {
  let summary = "Expresses `fft` by transforms along one dimension that fit the cache";
  let description = [{
    Each dimension is transformed in turn. `Tuning::Fourier` says which lines one kernel can take.

    ```mlir
    !t = tensor<16x32xcomplex<f32>>
    func.func @main(%x: !t) -> !t {
      %0 = stablehlo.fft %x, type = FFT, length = [16, 32] : (!t) -> !t
      return %0 : !t
    }
    // becomes
    %0 = tenon.dft %arg0 along 1 : !t to !t
    %1 = tenon.dft %0 along 0 : !t to !t
    ```
  }];
  let constructor = "createExpandFftPass(getDefaultTuning())";
  let dependentDialects = ["tenon::stablehlo::StablehloDialect", "tenon::TenonDialect"];
}

def RemoveEmptyTensorsPass : FunctionPass<"tenon-remove-empty-tensors"> {
  let summary = "Rewrites the ops that read or make tensors without elements";
  let description = [{
    No kernel then has to allow for an empty operand.

    ```mlir
    !t = tensor<8xf32>
    func.func @main(%x: !t, %none: tensor<0xf32>) -> !t {
      %0 = stablehlo.concatenate %x, %none, dim = 0 : (!t, tensor<0xf32>) -> !t
      return %0 : !t
    }
    // becomes
    func.func @main(%arg0: !t, %arg1: tensor<0xf32>) -> !t {
      return %arg0 : !t
    }
    ```
  }];
}

def RecognizeScansPass : FunctionPass<"tenon-recognize-scans"> {
  let summary = "Turns a cumulative `reduce_window` into a `tenon.scan`";
  let description = [{
    Windows that each cover a whole prefix or suffix take quadratic time, and a scan linear time.

    ```mlir
    !t = tensor<8xi32>
    func.func @main(%x: !t) -> !t {
      %zero = stablehlo.constant dense<0> : tensor<i32>
      %0 = "stablehlo.reduce_window"(%x, %zero) <{
          window_dimensions = array<i64: 8>, padding = dense<[[7, 0]]> : tensor<1x2xi64>}> ({
      ^bb0(%a: tensor<i32>, %b: tensor<i32>):
        %sum = stablehlo.add %a, %b : tensor<i32>
        stablehlo.return %sum : tensor<i32>
      }) : (!t, tensor<i32>) -> !t
      return %0 : !t
    }
    // becomes
    %0 = tenon.scan %arg0 along 0 {
    ^bb0(%arg1: tensor<i32>, %arg2: tensor<i32>):
      %1 = stablehlo.add %arg1, %arg2 : tensor<i32>
      stablehlo.return %1 : tensor<i32>
    } : !t
    ```
  }];
  let dependentDialects = ["tenon::stablehlo::StablehloDialect", "tenon::TenonDialect"];
}

def MergeDuplicatesPass : FunctionPass<"tenon-merge-duplicates"> {
  let summary = "Eliminates common subexpressions";
  let description = [{
    Upstream's `--cse` hashes an op without its regions, so it takes quadratic time on branches that
    share a predicate and on loops that start alike. It also takes the constants out of reducers.

    ```mlir
    !t = tensor<8xf32>
    func.func @main(%x: !t) -> (!t, !t) {
      %0 = stablehlo.negate %x : !t
      %1 = stablehlo.negate %x : !t
      return %0, %1 : !t, !t
    }
    // becomes
    %0 = stablehlo.negate %arg0 : !t
    return %0, %0 : !t, !t
    ```
  }];
}

def PlaceConstantsPass : FunctionPass<"tenon-place-constants"> {
  let summary = "Turns splats into broadcasts, and gives reducers their own constants";
  let description = [{
    A splat then takes no memory, and a reducer can be copied into a kernel whole.

    ```mlir
    !t = tensor<8xf32>
    func.func @main() -> !t {
      %0 = stablehlo.constant dense<1.0> : !t
      return %0 : !t
    }
    // becomes
    %cst = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> !t
    ```
  }];
}

def CheckCorePass : FunctionPass<"tenon-check-core"> {
  let summary = "Refuses whatever is not in the core";
  let description = [{
    docs/internals/architecture.md lists the core. This op is refused only because `--tenon-flatten`
    has not run.

    ```mlir
    !t = tensor<8xf32>
    func.func @main(%x: !t) -> !t {
      %0 = stablehlo.optimization_barrier %x : !t
      return %0 : !t
    }
    // becomes
    error: 'stablehlo.optimization_barrier' is not supported
    ```
  }];
}

//===------------------------------------------------------------------------------------------===//
// Optimisations, which keep every value
//===------------------------------------------------------------------------------------------===//

def NarrowToSlicesPass : FunctionPass<"tenon-narrow-to-slices"> {
  let summary = "Computes products and reductions only where a slice uses their results";
  let description = [{
    A slice of at most half of a static tensor moves to its operands, through element ops,
    transposes, broadcasts and reshapes too, as long as nothing else uses the tensor.

    ```mlir
    func.func @main(%x: tensor<8x4xf32>, %w: tensor<4x6xf32>) -> tensor<1x6xf32> {
      %0 = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
          : (tensor<8x4xf32>, tensor<4x6xf32>) -> tensor<8x6xf32>
      %1 = stablehlo.slice %0 [7:8, 0:6] : (tensor<8x6xf32>) -> tensor<1x6xf32>
      return %1 : tensor<1x6xf32>
    }
    // becomes
    %0 = stablehlo.slice %arg0 [7:8, 0:4] ...
    %1 = stablehlo.dot_general %0, %arg1, ... -> tensor<1x6xf32>
    ```
  }];
}

def SparseSumsPass : FunctionPass<"tenon-sparse-sums"> {
  let summary = "Adds only the windows of tensors that are zero elsewhere";
  let description = [{
    No bit changes, so the other addend must hold no -0. If a loop's carry may start with one, a
    copy of the loop runs until it has none. Terms whose places may overlap are first summed in
    zeros that the loop carries.

    ```mlir
    !t = tensor<512xi32>
    func.func @main(%x: !t, %u: tensor<4xi32>, %i: tensor<i32>) -> !t {
      %zeros = stablehlo.constant dense<0> : !t
      %0 = stablehlo.dynamic_update_slice %zeros, %u, %i : (!t, tensor<4xi32>, tensor<i32>) -> !t
      %1 = stablehlo.add %x, %0 : !t
      return %1 : !t
    }
    // becomes
    %1 = stablehlo.dynamic_slice %arg0, %arg2, sizes = [4] ...
    %2 = stablehlo.add %1, %arg1 : tensor<4xi32>
    %3 = stablehlo.dynamic_update_slice %arg0, %2, %arg2 ...
    ```
  }];
}

def UnrollLoopsPass : FunctionPass<"tenon-unroll-loops"> {
  let summary = "Unrolls short loops of element ops, so that they fuse into one kernel";
  let description = [{
    The number of trips must be known, and at most 8.

    ```mlir
    // tenon-opt --tenon-unroll-loops --tenon-prune
    !t = tensor<8xf32>
    func.func @main(%x: !t) -> !t {
      %zero = stablehlo.constant dense<0> : tensor<i32>
      %one = stablehlo.constant dense<1> : tensor<i32>
      %two = stablehlo.constant dense<2> : tensor<i32>
      %0:2 = stablehlo.while(%i = %zero, %y = %x) : tensor<i32>, !t cond {
        %more = stablehlo.compare LT, %i, %two : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %more : tensor<i1>
      } do {
        %next = stablehlo.add %i, %one : tensor<i32>
        %z = stablehlo.sine %y : !t
        stablehlo.return %next, %z : tensor<i32>, !t
      }
      return %0#1 : !t
    }
    // becomes
    %0 = stablehlo.sine %arg0 : !t
    %1 = stablehlo.sine %0 : !t
    return %1 : !t
    ```
  }];
}

def PeepholePass : FunctionPass<"tenon-peephole"> {
  let summary = "Folds small constants and applies local rewrites to a fixed point";
  let description = [{
    Shape ops collapse, work moves before broadcasts, and transposes fold into contractions.

    ```mlir
    !t = tensor<8xf32>
    func.func @main(%x: !t) -> !t {
      %0 = stablehlo.reshape %x : (!t) -> tensor<2x4xf32>
      %1 = stablehlo.reshape %0 : (tensor<2x4xf32>) -> !t
      return %1 : !t
    }
    // becomes
    func.func @main(%arg0: !t) -> !t {
      return %arg0 : !t
    }
    ```
  }];
  let constructor = "createPeepholePass(getDefaultTuning())";
}

def DropUnitDimsPass : FunctionPass<"tenon-drop-unit-dims"> {
  let summary = "Computes on shapes without unit dimensions, so that the reshapes between cancel";
  let description = [{
    Each op is wrapped in reshapes, and `--tenon-peephole` cancels those of neighbours.

    ```mlir
    !t = tensor<1x8xf32>
    func.func @main(%x: !t) -> !t {
      %0 = stablehlo.negate %x : !t
      return %0 : !t
    }
    // becomes
    %0 = stablehlo.reshape %arg0 : (!t) -> tensor<8xf32>
    %1 = stablehlo.negate %0 : tensor<8xf32>
    %2 = stablehlo.reshape %1 : (tensor<8xf32>) -> !t
    ```
  }];
}

def HoistInvariantsPass : FunctionPass<"tenon-hoist-invariants"> {
  let summary = "Moves out of a loop the work that is the same on every trip and worth storing";
  let description = [{
    What is cheaper to compute again than to read, such as a broadcast, stays inside.

    ```mlir
    !t = tensor<8xf32>
    func.func @main(%x: !t, %more: tensor<i1>) -> !t {
      %0 = stablehlo.while(%y = %x) : !t cond {
        stablehlo.return %more : tensor<i1>
      } do {
        %same = stablehlo.exponential %x : !t
        %z = stablehlo.add %y, %same : !t
        stablehlo.return %z : !t
      }
      return %0 : !t
    }
    // becomes
    %0 = stablehlo.exponential %arg0 : !t
    %1 = stablehlo.while(%iterArg = %arg0) ... do {
      %2 = stablehlo.add %iterArg, %0 : !t
      stablehlo.return %2 : !t
    }
    ```
  }];
}

#endif // TENON_SIMPLIFY_PASSES
