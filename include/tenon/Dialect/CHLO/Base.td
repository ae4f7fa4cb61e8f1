// The dialect and its attributes.

#ifndef TENON_CHLO_BASE
#define TENON_CHLO_BASE

include "mlir/IR/EnumAttr.td"
include "tenon/Dialect/StableHLO/Base.td"

def Chlo_Dialect : Dialect {
  let name = "chlo";
  let cppNamespace = "::tenon::chlo";
  let summary = "Ops that frameworks emit beside StableHLO, and that StableHLO can express";
  let dependentDialects = ["::tenon::stablehlo::StablehloDialect"];
  let useDefaultAttributePrinterParser = 1;
  let extraClassDeclaration = [{
  private:
    void registerBroadcastOps();
    void registerElementOps();
    void registerStructuredOps();
  }];
}

class Chlo_Enum<string name, string text, list<string> names> : I32EnumAttr<name, text,
    !foreach(i, !range(names), I32EnumAttrCase<names[i], i>)> {
  let cppNamespace = "::tenon::chlo";
  let genSpecializedAttr = 0;
}

// Each has the cases of its StableHLO namesake, with the same numbers.
def Chlo_ComparisonDirection
    : Chlo_Enum<"ComparisonDirection", "relation", ["EQ", "NE", "GE", "GT", "LE", "LT"]>;
def Chlo_ComparisonType : Chlo_Enum<"ComparisonType", "ordering",
                                    ["NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"]>;
def Chlo_Precision : Chlo_Enum<"Precision", "precision", ["DEFAULT", "HIGH", "HIGHEST"]>;

def Chlo_ComparisonDirectionAttr
    : EnumAttr<Chlo_Dialect, Chlo_ComparisonDirection, "comparison_direction">;
def Chlo_ComparisonTypeAttr : EnumAttr<Chlo_Dialect, Chlo_ComparisonType, "comparison_type">;
def Chlo_PrecisionAttr : EnumAttr<Chlo_Dialect, Chlo_Precision, "precision">;

def Chlo_RaggedDotDimensionNumbers : AttrDef<Chlo_Dialect, "RaggedDotDimensionNumbers"> {
  let mnemonic = "ragged_dot";
  let summary = "the dimension numbers of a ragged product";
  let parameters = (ins Hlo_Dims:$lhsBatchingDimensions, Hlo_Dims:$rhsBatchingDimensions,
                        Hlo_Dims:$lhsContractingDimensions, Hlo_Dims:$rhsContractingDimensions,
                        Hlo_Dims:$lhsRaggedDimensions, Hlo_Dims:$rhsGroupDimensions);
  let hasCustomAssemblyFormat = 1;
}

// A tensor may be unranked until import gives it its rank. Such an op's shapes go unchecked.
class Chlo_TensorOf<list<Hlo_Kind> kinds> : Type<
    CPred<"::tenon::stablehlo::detail::isAnyTensorOf($_self, " #
          !foldl(0, kinds, all, kind, !or(all, kind.mask)) # ")">,
    "a tensor of " # !interleave(!foreach(kind, kinds, kind.summary), " or ") # " elements",
    "::mlir::TensorType">;

def Chlo_Tensor : Chlo_TensorOf<Unquantized # [Quantized]>;
def Chlo_BoolTensor : Chlo_TensorOf<[Bool]>;
def Chlo_IntTensor : Chlo_TensorOf<Integers>;
def Chlo_BitsTensor : Chlo_TensorOf<[Bool] # Integers>;
def Chlo_FloatTensor : Chlo_TensorOf<[Float]>;
def Chlo_FloatOrComplexTensor : Chlo_TensorOf<[Float, Cplx]>;
def Chlo_InexactTensor : Chlo_TensorOf<[Float, Cplx, Quantized]>;
def Chlo_NumberTensor : Chlo_TensorOf<Integers # [Float, Cplx, Quantized]>;

class Chlo_Op<string mnemonic, string text, list<Trait> traits>
    : Hlo_OpOf<Chlo_Dialect, mnemonic, text, traits>;

#endif
