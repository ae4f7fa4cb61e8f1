// The dialect, and the type constraints, traits and op classes that its families share.

#ifndef TENON_STABLEHLO_BASE
#define TENON_STABLEHLO_BASE

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Stablehlo_Dialect : Dialect {
  let name = "stablehlo";
  let cppNamespace = "::tenon::stablehlo";
  let summary = "The portable operation set of JAX and PyTorch programs";
  let dependentDialects = ["::mlir::quant::QuantDialect"];
  let hasConstantMaterializer = 1;
  let hasCanonicalizer = 1;
  let useDefaultTypePrinterParser = 1;
  let extraClassDeclaration = [{
    ::mlir::Attribute parseAttribute(::mlir::DialectAsmParser &, ::mlir::Type) const override;
    void printAttribute(::mlir::Attribute, ::mlir::DialectAsmPrinter &) const override;
    ::llvm::unique_function<void(::mlir::Operation *, ::mlir::OpAsmPrinter &)>
    getOperationPrinter(::mlir::Operation *) const override;

  private:
    void registerAttributes();
    void registerBinaryOps();
    void registerCallOps();
    void registerCommunicationOps();
    void registerContractionOps();
    void registerControlOps();
    void registerDynamicOps();
    void registerIndexingOps();
    void registerNumericsOps();
    void registerReductionOps();
    void registerShapeOps();
    void registerUnaryOps();
  }];
}

//===----------------------------------------------------------------------===//
// Tensor constraints
//===----------------------------------------------------------------------===//

// Mirrors ElementKind in Traits.h. One call tests a set of kinds, which keeps generated code small.
class Hlo_Kind<int bitValue, string text> {
  int mask = bitValue;
  string summary = text;
}
def Bool : Hlo_Kind<1, "boolean">;
def Signed : Hlo_Kind<2, "signed integer">;
def Unsigned : Hlo_Kind<4, "unsigned integer">;
def Float : Hlo_Kind<8, "floating-point">;
def Cplx : Hlo_Kind<16, "complex">;
def Quantized : Hlo_Kind<32, "per-tensor quantized">;
def PerAxis : Hlo_Kind<64, "per-axis quantized">;
def IndexKind : Hlo_Kind<128, "index">;

defvar Integers = [Signed, Unsigned];
defvar Unquantized = [Bool, Signed, Unsigned, Float, Cplx];

class Hlo_TensorOf<list<Hlo_Kind> kinds, int rank = -1> : Type<
    CPred<"::tenon::stablehlo::detail::isTensorOf($_self, " #
          !foldl(0, kinds, all, kind, !or(all, kind.mask)) # ", " # rank # ")">,
    !if(!lt(rank, 0), "a ranked", "a rank-" # rank) # " tensor of " #
        !interleave(!foreach(kind, kinds, kind.summary), " or ") # " elements",
    "::mlir::RankedTensorType">;

def Hlo_Tensor : Hlo_TensorOf<Unquantized # [Quantized]>;
def Hlo_AnyTensor : Hlo_TensorOf<Unquantized # [Quantized, PerAxis]>;
def Hlo_Scalar : Hlo_TensorOf<Unquantized # [Quantized], 0>;
def Hlo_BoolTensor : Hlo_TensorOf<[Bool]>;
def Hlo_IntTensor : Hlo_TensorOf<Integers>;
def Hlo_IntScalar : Hlo_TensorOf<Integers, 0>;
def Hlo_BitsTensor : Hlo_TensorOf<[Bool] # Integers>;
def Hlo_FloatTensor : Hlo_TensorOf<[Float]>;
def Hlo_FloatOrComplexTensor : Hlo_TensorOf<[Float, Cplx]>;
def Hlo_RealTensor : Hlo_TensorOf<[Float, Quantized]>;
def Hlo_InexactTensor : Hlo_TensorOf<[Float, Cplx, Quantized]>;
def Hlo_NumberTensor : Hlo_TensorOf<Integers # [Float, Cplx, Quantized]>;
def Hlo_ShapeTensor : Hlo_TensorOf<Integers # [IndexKind], 1>;

class Hlo_ScalarOf<Type element> : Type<
    0DTensorOf<[element]>.predicate, "a rank-0 tensor of " # element.summary,
    "::mlir::RankedTensorType">;

def Hlo_Value : Type<CPred<"::tenon::stablehlo::detail::isValueType($_self)">,
                     "a ranked tensor, token, buffer, future or tuple of these">;

//===----------------------------------------------------------------------===//
// Attribute constraints
//===----------------------------------------------------------------------===//

// An i64 attribute that reads as a signed number, like the extents it is compared with.
def Hlo_I64Attr : SignlessIntegerAttrBase<I64, "64-bit signless integer attribute"> {
  let returnType = "int64_t";
  let convertFromStorage = "$_self.getInt()";
}

class Hlo_Flag<string default = "false"> : DefaultValuedOptionalAttr<BoolAttr, default>;

def Hlo_Dims : ArrayRefParameter<"int64_t">;

//===----------------------------------------------------------------------===//
// Traits
//===----------------------------------------------------------------------===//

class Hlo_Trait<string name, code declaration = [{}], code definition = [{}]>
    : NativeOpTrait<name, [], declaration, definition> {
  let cppNamespace = "::tenon::stablehlo";
}

def Hlo_ElementOp : Hlo_Trait<"ElementOp">;
def Hlo_WellFormedTensors : Hlo_Trait<"WellFormedTensors">;
def Hlo_Speculatable
    : TraitList<[ConditionallySpeculatable, Hlo_Trait<"SpeculatableIfExtentsKnown">]>;
def Hlo_Pure : TraitList<[NoMemoryEffect, Hlo_Speculatable]>;
def Hlo_PureBody : TraitList<[SingleBlock, RecursiveMemoryEffects, Hlo_Speculatable]>;

// One function, `infer`, checks an op's operands and computes its result types, for builders and
// for the verifier alike. `match` says how closely the declared results must agree with them.
// Ops that share a function name it in `shared`; the others define `infer` themselves.
class Hlo_Infers<string match = "Exact", string shared = ""> : TraitList<[
  Hlo_Trait<"MatchesInferredTypes",
    !if(!empty(shared), [{
    static ::tenon::stablehlo::Inferred infer(const ::tenon::stablehlo::Checker &check, Adaptor op);
    }], "") # [{
    // The interface's verifier calls this, after the trait has checked the same.
    static ::llvm::LogicalResult refineReturnTypes(
        ::mlir::MLIRContext *, ::std::optional<::mlir::Location>, ::mlir::ValueRange,
        ::mlir::DictionaryAttr, ::mlir::OpaqueProperties, ::mlir::RegionRange,
        ::llvm::SmallVectorImpl<::mlir::Type> &) {
      return ::mlir::success();
    }
    static bool isCompatibleReturnTypes(::mlir::TypeRange lhs, ::mlir::TypeRange rhs) {
      return ::tenon::stablehlo::areCompatible(lhs, rhs, ::tenon::stablehlo::Match::}]
          # match # [{);
    }
  }], [{
    ::llvm::LogicalResult $cppClass::inferReturnTypes(
        ::mlir::MLIRContext *context, ::std::optional<::mlir::Location> location,
        ::mlir::ValueRange operands, ::mlir::DictionaryAttr attributes,
        ::mlir::OpaqueProperties properties, ::mlir::RegionRange regions,
        ::llvm::SmallVectorImpl<::mlir::Type> &types) {
      const ::tenon::stablehlo::Checker check(context, location, getOperationName());
      if (!::tenon::stablehlo::detail::areRanked(operands.getTypes()))
        return check.expects("ranked operands, from which to infer its result");
      return }] # !if(!empty(shared),
                      "infer(check, Adaptor(operands, attributes, properties, regions))",
                      "::tenon::stablehlo::" # shared # "(check, operands)") # [{.appendTo(types);
    }
  }]>,
  DeclareOpInterfaceMethods<InferTypeOpInterface>]>;

def Hlo_SameType : Hlo_Infers<"Baseline", "inferSameType">;
def Hlo_Predicate : Hlo_Infers<"Exact", "inferPredicate">;

class Hlo_OpOf<Dialect dialect, string mnemonic, string text, list<Trait> traits>
    : Op<dialect, mnemonic, [Hlo_WellFormedTensors] # traits> {
  let summary = text;
  // How most assembly formats end.
  string signature = " attr-dict `:` functional-type(operands, results)";
}

class Hlo_Op<string mnemonic, string text, list<Trait> traits = []>
    : Hlo_OpOf<Stablehlo_Dialect, mnemonic, text, traits>;

#endif
