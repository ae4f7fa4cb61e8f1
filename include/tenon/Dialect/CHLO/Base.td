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
    void registerElementOps();
    void registerStructuredOps();
  }];
}

def Chlo_Precision : I32EnumAttr<"Precision", "precision", [
    I32EnumAttrCase<"DEFAULT", 0>, I32EnumAttrCase<"HIGH", 1>, I32EnumAttrCase<"HIGHEST", 2>]> {
  let cppNamespace = "::tenon::chlo";
  let genSpecializedAttr = 0;
}

def Chlo_PrecisionAttr : EnumAttr<Chlo_Dialect, Chlo_Precision, "precision">;

def Chlo_RaggedDotDimensionNumbers : AttrDef<Chlo_Dialect, "RaggedDotDimensionNumbers"> {
  let mnemonic = "ragged_dot";
  let summary = "the dimension numbers of a ragged product";
  let parameters = (ins Hlo_Dims:$lhsBatchingDimensions, Hlo_Dims:$rhsBatchingDimensions,
                        Hlo_Dims:$lhsContractingDimensions, Hlo_Dims:$rhsContractingDimensions,
                        Hlo_Dims:$lhsRaggedDimensions, Hlo_Dims:$rhsGroupDimensions);
  let hasCustomAssemblyFormat = 1;
}

class Chlo_Op<string mnemonic, string text, list<Trait> traits>
    : Hlo_OpOf<Chlo_Dialect, mnemonic, text, traits>;

#endif
