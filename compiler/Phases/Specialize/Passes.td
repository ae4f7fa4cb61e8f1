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

def FollowJaxPass : Pass<"tenon-follow-jax", "mlir::ModuleOp"> {
  let summary = "Marks the ops of a program from JAX that JAX documents otherwise than StableHLO";
  let description = [{
    A scatter gets `tenon.drops_windows`: an update window that is partly out of bounds is dropped
    whole, as on XLA. The gradient of a gather relies on that.
  }];
}

def SelectEntryPass : Pass<"tenon-select-entry", "mlir::ModuleOp"> {
  let summary = "Makes the entry the only public function";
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
    `shape_assertion`s, and gives `dynamic_*` ops and custom calls their static forms. A function
    is copied for each distinct list of argument types and integer constants; `--symbol-dce` removes
    the originals. What does not follow stays dynamic.
  }];
  let options = [
    ListOption<"extents", "extents", "int64_t", "The size of each `?` of the entry's arguments">];
  let dependentDialects = ["stablehlo::StablehloDialect", "chlo::ChloDialect"];
}

#endif // TENON_SPECIALIZE_PASSES
