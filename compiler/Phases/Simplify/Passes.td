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
}

def FlattenPass : FunctionPass<"tenon-flatten"> {
  let summary = "Replaces tuples by their leaves, and drops barriers, shardings and the entry's tokens";
}

def PrunePass : FunctionPass<"tenon-prune"> {
  let summary = "Removes dead code, dead carries and results, and carries that never change";
}

def LowerQuantizedPass : FunctionPass<"tenon-lower-quantized"> {
  let summary = "Replaces quantized tensors by their integers, and computes with them in floats";
}

def BindExtentsPass : FunctionPass<"tenon-bind-extents"> {
  let summary = "Gives each `?` its expression in the extents of the function's arguments";
  let description = [{
    Shape arithmetic is evaluated symbolically, and the `dynamic_*` ops become their static
    counterparts. Argument dimensions that must be equal share a symbol; any other requirement
    that cannot be proved becomes a `tenon.check`.
  }];
  let dependentDialects = ["tenon::stablehlo::StablehloDialect", "tenon::TenonDialect",
                           "mlir::arith::ArithDialect", "mlir::tensor::TensorDialect"];
}

def MeetAccuracyPass : FunctionPass<"tenon-meet-accuracy"> {
  let summary = "Spells out a product's `algorithm`, and meets or refuses a `result_accuracy`";
}

def ExpandPass : FunctionPass<"tenon-expand"> {
  let summary = "Expresses rare ops by the core, and makes implicit broadcasts and converts explicit";
  let constructor = "createExpandPass(getDefaultTuning())";
}

def RegionsToLoopsPass : FunctionPass<"tenon-regions-to-loops"> {
  let summary = "Turns an op into loops if no kernel can inline its reducer or comparator";
}

def ExpandRandomPass : FunctionPass<"tenon-expand-random"> {
  let summary = "Expresses `rng_bit_generator` by element ops";
}

def ExpandRngPass : FunctionPass<"tenon-expand-rng"> {
  let summary = "Expresses `rng` by element ops on a count of the library's draws";
  let dependentDialects = ["tenon::stablehlo::StablehloDialect", "tenon::TenonDialect"];
}

def WidenSumsPass : FunctionPass<"tenon-widen-sums"> {
  let summary = "Keeps the totals of reductions, windows, scans and scatters in a wider type";
  let constructor = "createWidenSumsPass(getDefaultTuning())";
  let description = [{
    A reducer that rounds to a float narrower than f32 computes in f32 instead, between conversions
    of the op's operands and results. `Reducer::getSumType` has the whole rule.
  }];
  let options = [
    Option<"sparseScatters", "sparse-scatters", "bool", "true",
           "Off, a scatter of few updates is left to the emitter, which widens only what they reach">];
}

def ExpandFftPass : FunctionPass<"tenon-expand-fft"> {
  let summary = "Expresses `fft` by transforms along one dimension that fit the cache";
  let constructor = "createExpandFftPass(getDefaultTuning())";
  let dependentDialects = ["tenon::stablehlo::StablehloDialect", "tenon::TenonDialect"];
}

def RemoveEmptyTensorsPass : FunctionPass<"tenon-remove-empty-tensors"> {
  let summary = "Rewrites the ops that read or make tensors without elements";
}

def RecognizeScansPass : FunctionPass<"tenon-recognize-scans"> {
  let summary = "Turns a cumulative `reduce_window` into a `tenon.scan`";
  let dependentDialects = ["tenon::stablehlo::StablehloDialect", "tenon::TenonDialect"];
}

def MergeDuplicatesPass : FunctionPass<"tenon-merge-duplicates"> {
  let summary = "Eliminates common subexpressions";
  let description = [{
    Upstream's `--cse` hashes an op without its regions, so it takes quadratic time on branches that
    share a predicate and on loops that start alike. It also takes the constants out of reducers.
  }];
}

def PlaceConstantsPass : FunctionPass<"tenon-place-constants"> {
  let summary = "Turns splats into broadcasts, and gives reducers their own constants";
}

def CheckCorePass : FunctionPass<"tenon-check-core"> {
  let summary = "Refuses whatever is not in the core";
}

//===------------------------------------------------------------------------------------------===//
// Optimisations, which keep every value
//===------------------------------------------------------------------------------------------===//

def UnrollLoopsPass : FunctionPass<"tenon-unroll-loops"> {
  let summary = "Unrolls short loops of element ops, so that they fuse into one kernel";
}

def PeepholePass : FunctionPass<"tenon-peephole"> {
  let summary = "Folds small constants and applies local rewrites to a fixed point";
  let constructor = "createPeepholePass(getDefaultTuning())";
}

def DropUnitDimsPass : FunctionPass<"tenon-drop-unit-dims"> {
  let summary = "Computes on shapes without unit dimensions, so that the reshapes between cancel";
}

def HoistInvariantsPass : FunctionPass<"tenon-hoist-invariants"> {
  let summary = "Moves out of a loop the work that is the same on every trip and worth storing";
}

#endif // TENON_SIMPLIFY_PASSES
