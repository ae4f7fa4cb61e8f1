// Ops that name their meaning instead of spelling it out.

#ifndef TENON_STABLEHLO_CALL
#define TENON_STABLEHLO_CALL

include "mlir/IR/SymbolInterfaces.td"
include "tenon/Dialect/StableHLO/Attributes.td"

// It declares no effects, since its decomposition may have any.
def Hlo_CompositeOp : Hlo_Op<"composite", "A named op that means the same as a function",
                             [DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let arguments = (ins Variadic<Hlo_Value>:$inputs, StrAttr:$name,
                       DefaultValuedOptionalAttr<DictionaryAttr, "{}">:$composite_attributes,
                       FlatSymbolRefAttr:$decomposition,
                       DefaultValuedOptionalAttr<I32Attr, "0">:$version);
  let results = (outs Variadic<Hlo_Value>);
  let regions = (region VariadicRegion<AnyRegion>:$composite_regions);
  let builders = [
    OpBuilder<(ins "::mlir::TypeRange":$types, "::mlir::ValueRange":$inputs,
                   "::llvm::StringRef":$name, "::mlir::DictionaryAttr":$attributes,
                   "::llvm::StringRef":$decomposition, CArg<"uint32_t", "0">:$version), [{
      build($_builder, $_state, types, inputs, name, attributes, decomposition, version, 0);
    }]>
  ];
  let assemblyFormat = "$name $inputs (` ` `(` $composite_regions^ `)`)?" # signature;
  let hasVerifier = 1;
}

def Hlo_CallValue : AnyTypeOf<[Hlo_Value, AnyUnrankedTensor]>;
def Hlo_Layouts : TypedArrayAttrBase<IndexElementsAttr, "a list of index tensors">;
def Hlo_Aliases : TypedArrayAttrBase<Hlo_OutputOperandAlias, "a list of aliases">;
def Hlo_Callees : TypedArrayAttrBase<FlatSymbolRefAttr, "a list of functions"> {
  let constBuilderCall = "$_builder.getArrayAttr($0)";
}

def Hlo_CustomCallOp : Hlo_Op<"custom_call", "Calls code from outside the program",
                              [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let arguments = (ins
    Variadic<Hlo_CallValue>:$inputs,
    StrAttr:$call_target_name,
    Hlo_Flag<>:$has_side_effect,
    OptionalAttr<AnyAttrOf<[StrAttr, DictionaryAttr]>>:$backend_config,
    DefaultValuedOptionalAttr<Hlo_CustomCallApiVersion,
        "::tenon::stablehlo::CustomCallApiVersion::API_VERSION_ORIGINAL">:$api_version,
    DefaultValuedOptionalAttr<Hlo_Callees, "{}">:$called_computations,
    OptionalAttr<Hlo_Layouts>:$operand_layouts,
    OptionalAttr<Hlo_Layouts>:$result_layouts,
    DefaultValuedOptionalAttr<Hlo_Aliases, "{}">:$output_operand_aliases,
    OptionalAttr<TypedArrayAttrBase<Hlo_Layouts, "a list of tilings">>:$result_tilings);
  let results = (outs Variadic<Hlo_CallValue>);
  let assemblyFormat = "custom<Target>($call_target_name) `(` $inputs `)`" # signature;
  let hasVerifier = 1;
}

#endif
