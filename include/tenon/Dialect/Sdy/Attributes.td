// The dialect and its attributes.

#ifndef TENON_SDY_ATTRIBUTES
#define TENON_SDY_ATTRIBUTES

include "mlir/IR/AttrTypeBase.td"

def Sdy_Dialect : Dialect {
  let name = "sdy";
  let cppNamespace = "::tenon::sdy";
  let summary = "The sharding annotations that JAX leaves in its programs";
  let useDefaultAttributePrinterParser = 1;
  let extraClassDeclaration = [{
  private:
    void registerAttributes();
  }];
}

class Sdy_Attr<string name, string keyword, string text> : AttrDef<Sdy_Dialect, name> {
  let mnemonic = keyword;
  let summary = text;
  let hasCustomAssemblyFormat = 1;
}

class Sdy_List<string type> : ArrayRefParameter<type>;
def Sdy_Ints : Sdy_List<"int64_t">;

def Sdy_MeshAxis : Sdy_Attr<"MeshAxis", "mesh_axis", "a named axis"> {
  let parameters = (ins StringRefParameter<>:$name, "int64_t":$size);
}

def Sdy_Mesh : Sdy_Attr<"Mesh", "mesh", "a grid of devices"> {
  let parameters = (ins Sdy_List<"MeshAxisAttr">:$axes, Sdy_Ints:$device_ids);
}

def Sdy_SubAxisInfo : Sdy_Attr<"SubAxisInfo", "sub_axis_info", "a factor of an axis"> {
  let parameters = (ins "int64_t":$pre_size, "int64_t":$size);
}

def Sdy_AxisRef : Sdy_Attr<"AxisRef", "axis_ref", "an axis, or a factor of one"> {
  let parameters = (ins StringRefParameter<>:$name,
                        OptionalParameter<"SubAxisInfoAttr">:$sub_axis_info);
}

def Sdy_DimensionSharding
    : Sdy_Attr<"DimensionSharding", "dimension_sharding", "the axes that split one dimension"> {
  let parameters = (ins Sdy_List<"AxisRefAttr">:$axes, "bool":$is_closed,
                        "std::optional<int64_t>":$priority);
}

// `reduction` says how the unreduced axes combine: "max", "min", or "" for a sum.
def Sdy_TensorSharding : Sdy_Attr<"TensorSharding", "sharding", "how a tensor lies on a mesh"> {
  let parameters = (ins "::mlir::Attribute":$mesh_or_ref,
                        Sdy_List<"DimensionShardingAttr">:$dim_shardings,
                        Sdy_List<"AxisRefAttr">:$replicated_axes,
                        Sdy_List<"AxisRefAttr">:$unreduced_axes,
                        StringRefParameter<>:$reduction);
  let builders = [AttrBuilder<(ins "::mlir::Attribute":$mesh,
                                   "::llvm::ArrayRef<DimensionShardingAttr>":$dimensions,
                                   "::llvm::ArrayRef<AxisRefAttr>":$replicated,
                                   "::llvm::ArrayRef<AxisRefAttr>":$unreduced), [{
    return $_get($_ctxt, mesh, dimensions, replicated, unreduced, "");
  }]>];
}

def Sdy_TensorShardingPerValue
    : Sdy_Attr<"TensorShardingPerValue", "sharding_per_value", "one sharding for each value"> {
  let parameters = (ins Sdy_List<"TensorShardingAttr">:$shardings);
}

def Sdy_ManualAxes : Sdy_Attr<"ManualAxes", "manual_axes", "the axes that a body handles itself"> {
  let parameters = (ins Sdy_List<"::mlir::StringAttr">:$value);
}

def Sdy_AxisRefList : Sdy_Attr<"AxisRefList", "axis_ref_list", "the axes of a collective"> {
  let parameters = (ins Sdy_List<"AxisRefAttr">:$value);
}

def Sdy_ListOfAxisRefLists
    : Sdy_Attr<"ListOfAxisRefLists", "list_of_axis_ref_lists", "axes for each dimension"> {
  let parameters = (ins Sdy_List<"AxisRefListAttr">:$value);
}

def Sdy_AllToAllParam
    : Sdy_Attr<"AllToAllParam", "all_to_all_param", "axes that move to another dimension"> {
  let parameters = (ins Sdy_List<"AxisRefAttr">:$axes, "int64_t":$src_dim, "int64_t":$tgt_dim);
}

def Sdy_AllToAllParamList
    : Sdy_Attr<"AllToAllParamList", "all_to_all_param_list", "the moves of an all-to-all"> {
  let parameters = (ins Sdy_List<"AllToAllParamAttr">:$value);
}

def Sdy_DimMapping : Sdy_Attr<"DimMapping", "dim_mapping", "the factors of one dimension"> {
  let parameters = (ins Sdy_Ints:$factor_indices);
}

def Sdy_TensorMapping : Sdy_Attr<"TensorMapping", "tensor_mapping", "the factors of a tensor"> {
  let parameters = (ins Sdy_List<"DimMappingAttr">:$dim_mappings);
}

def Sdy_OpShardingRule : Sdy_Attr<"OpShardingRule", "op_sharding_rule", "how an op can be split"> {
  let parameters = (ins Sdy_Ints:$factor_sizes, Sdy_List<"TensorMappingAttr">:$operand_mappings,
                        Sdy_List<"TensorMappingAttr">:$result_mappings, Sdy_Ints:$reduction_factors,
                        Sdy_Ints:$need_replication_factors, Sdy_Ints:$permutation_factors,
                        Sdy_Ints:$blocked_propagation_factors, "bool":$is_custom_rule);
}

#endif
