// VHLO flattens StableHLO's structured attributes and writes out its defaults. This undoes both.

#include "Phases/Import/Vhlo.h"

#include "Base/Support/Limits.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/IR/BuiltinOps.h"

using namespace mlir;
using namespace tenon;
using namespace tenon::stablehlo;

namespace {

constexpr StringLiteral kIntegerLists[] = {"base_dilations",
                                           "broadcast_dimensions",
                                           "broadcast_sizes",
                                           "dimensions",
                                           "edge_padding_high",
                                           "edge_padding_low",
                                           "fft_length",
                                           "interior_padding",
                                           "known_expanding_dimensions",
                                           "known_nonexpanding_dimensions",
                                           "lhs_dilation",
                                           "limit_indices",
                                           "permutation",
                                           "rhs_dilation",
                                           "slice_sizes",
                                           "start_indices",
                                           "strides",
                                           "window_dilations",
                                           "window_dimensions",
                                           "window_strides"};

constexpr StringLiteral kAbsentWhenEmpty[] = {"arg_attrs",
                                              "backend_config",
                                              "called_computations",
                                              "composite_attributes",
                                              "infeed_config",
                                              "known_expanding_dimensions",
                                              "known_nonexpanding_dimensions",
                                              "layout",
                                              "outfeed_config",
                                              "output_operand_aliases",
                                              "precision_config",
                                              "res_attrs",
                                              "result_tilings",
                                              "sym_visibility"};

bool isNone(Attribute attribute) {
  auto type = dyn_cast_or_null<TypeAttr>(attribute);
  return type && isa<NoneType>(type.getValue());
}

bool isEmpty(Attribute attribute) {
  return attribute &&
         llvm::TypeSwitch<Attribute, bool>(attribute)
             .Case<ArrayAttr, DenseArrayAttr, DenseElementsAttr, DictionaryAttr, StringAttr>(
                 [](auto list) { return list.empty(); })
             .Default(isNone);
}

/// The attributes of one op on their way from VHLO to StableHLO.
class Attributes {
public:
  explicit Attributes(Operation *op) : op(op), builder(op) {
    for (NamedAttribute attribute : op->getAttrs())
      (isVhloProperty(op->getName(), attribute.getName()) ? list : foreign).push_back(attribute);
  }

  FailureOr<NamedAttrList> convert(StringRef kind) {
    gatherStructures(kind);
    restoreKinds();
    dropDefaults(kind);
    if (!intact)
      return failure();
    for (NamedAttribute attribute : list)
      foreign.set(attribute.getName(), attribute.getValue());
    return foreign;
  }

private:
  void refuse(StringRef name) {
    if (std::exchange(intact, false))
      emitError(op->getLoc()) << op->getName() << " has a missing or malformed '" << name << "'";
  }

  template <typename T>
  T take(StringRef name) {
    auto value = dyn_cast_or_null<T>(list.erase(name));
    if (!value)
      refuse(name);
    return value;
  }

  int64_t takeInteger(StringRef name) {
    auto value = take<IntegerAttr>(name);
    return value ? value.getValue().getLimitedValue() : 0;
  }

  Type takeType(StringRef name) {
    auto value = take<TypeAttr>(name);
    return value ? value.getValue() : builder.getNoneType();
  }

  /// A list that an op's first version lacks is empty.
  template <typename Element = int64_t>
  SmallVector<Element> takeList(StringRef name) {
    auto tensor = list.get(name) ? take<DenseIntElementsAttr>(name) : nullptr;
    if (!tensor)
      return {};
    if (tensor.size() > kMaxListLength ||
        !tensor.getElementType().isSignlessInteger(std::is_same_v<Element, bool> ? 1 : 64)) {
      refuse(name);
      return {};
    }
    return SmallVector<Element>(tensor.getValues<Element>());
  }

  /// The same for a list that is an array of integers.
  SmallVector<int64_t> takeArray(StringRef name) {
    SmallVector<int64_t> values;
    if (ArrayAttr array = list.get(name) ? take<ArrayAttr>(name) : nullptr)
      for (Attribute entry : array) {
        auto integer = dyn_cast<IntegerAttr>(entry);
        integer ? values.push_back(integer.getValue().getLimitedValue()) : refuse(name);
      }
    return values;
  }

  /// What `read` takes from the entries of the dictionary `name`, or null if there is none.
  template <typename Read>
  std::invoke_result_t<Read> takeDictionary(StringRef name, Read read) {
    if (!list.get(name) || isNone(list.get(name))) {
      list.erase(name);
      return {};
    }
    NamedAttrList entries(take<DictionaryAttr>(name));
    std::swap(list, entries);
    auto result = read();
    std::swap(list, entries);
    if (!entries.empty())
      refuse(name);
    return result;
  }

  /// A `Config` of what `readSide` takes for each factor of a product.
  template <typename Config, typename Read>
  void gatherSides(StringRef name, Read readSide) {
    Config config = takeDictionary(name, [&] {
      return Config::get(builder.getContext(), takeDictionary("lhs", readSide),
                         takeDictionary("rhs", readSide));
    });
    if (config)
      list.set(name, config);
  }

  template <typename T, typename... Fields>
  void put(StringRef name, const Fields &...fields) {
    list.set(name, T::get(builder.getContext(), fields...));
  }

  void gatherStructures(StringRef kind);
  void gatherDot();
  void gatherDotExtensions();
  void gatherChannel(bool required);
  void restoreKinds();
  void dropDefaults(StringRef kind);

  Operation *op;
  Builder builder;
  NamedAttrList list, foreign;
  bool intact = true;
};

void Attributes::gatherStructures(StringRef kind) {
  if (kind == "dot_general")
    gatherDot();
  if (kind == "gather" || kind == "dynamic_gather")
    put<GatherDimensionNumbersAttr>(
        "dimension_numbers", takeList("offset_dims"), takeList("collapsed_slice_dims"),
        takeList("operand_batching_dims"), takeList("start_indices_batching_dims"),
        takeList("start_index_map"), takeInteger("index_vector_dim"));
  if (kind == "scatter")
    put<ScatterDimensionNumbersAttr>(
        "scatter_dimension_numbers", takeList("update_window_dims"),
        takeList("inserted_window_dims"), takeList("input_batching_dims"),
        takeList("scatter_indices_batching_dims"), takeList("scatter_dims_to_operand_dims"),
        takeInteger("index_vector_dim"));
  if (kind == "convolution" || kind == "dynamic_conv")
    put<ConvDimensionNumbersAttr>(
        "dimension_numbers", takeInteger("input_batch_dimension"),
        takeInteger("input_feature_dimension"), takeList("input_spatial_dimensions"),
        takeInteger("kernel_input_feature_dimension"),
        takeInteger("kernel_output_feature_dimension"), takeList("kernel_spatial_dimensions"),
        takeInteger("output_batch_dimension"), takeInteger("output_feature_dimension"),
        takeList("output_spatial_dimensions"));
  if (list.get("channel_id"))
    gatherChannel(/*required=*/kind == "send" || kind == "recv");
}

void Attributes::gatherDot() {
  put<DotDimensionNumbersAttr>("dot_dimension_numbers", takeList("lhs_batching_dimensions"),
                               takeList("rhs_batching_dimensions"),
                               takeList("lhs_contracting_dimensions"),
                               takeList("rhs_contracting_dimensions"));
  if (Attribute type = list.get("accumulation_type"); type && !isNone(type))
    put<DotAlgorithmAttr>("algorithm", takeType("lhs_precision_type"),
                          takeType("rhs_precision_type"), takeType("accumulation_type"),
                          takeInteger("lhs_component_count"), takeInteger("rhs_component_count"),
                          takeInteger("num_primitive_operations"),
                          takeInteger("allow_imprecise_accumulation") != 0);
  for (StringRef name :
       {"lhs_precision_type", "rhs_precision_type", "accumulation_type", "lhs_component_count",
        "rhs_component_count", "num_primitive_operations", "allow_imprecise_accumulation"})
    list.erase(name);
  gatherDotExtensions();
}

void Attributes::gatherDotExtensions() {
  MLIRContext *context = builder.getContext();
  gatherSides<BlockScalingConfigAttr>("block_scaling_config", [&] {
    auto zero = list.get("zero_idx") ? std::optional(takeInteger("zero_idx")) : std::nullopt;
    return TensorBlockScalingConfigAttr::get(context, takeInteger("scale_idx"), zero,
                                             takeArray("strides"), takeArray("steps"),
                                             takeArray("block_sizes"));
  });
  gatherSides<SparsityConfigAttr>("sparsity_config", [&] {
    return TensorSparsityConfigAttr::get(context, takeInteger("num_non_zero"),
                                         takeInteger("block_size"), takeInteger("dimension"),
                                         takeInteger("stride"), takeInteger("idx"));
  });
}

void Attributes::gatherChannel(bool required) {
  int64_t id = takeInteger("channel_id");
  if (required || id != 0)
    put<ChannelHandleAttr>("channel_handle", id, required ? takeInteger("channel_type") : 0);
}

void Attributes::restoreKinds() {
  for (StringRef name : kIntegerLists)
    if (list.get(name))
      list.set(name, builder.getDenseI64ArrayAttr(takeList(name)));
  if (list.get("window_reversal"))
    list.set("window_reversal", builder.getDenseBoolArrayAttr(takeList<bool>("window_reversal")));

  for (StringRef name : {"use_global_device_ids", "has_dynamic_root"})
    if (list.get(name) && takeInteger(name))
      list.set(name, builder.getUnitAttr());

  auto toSymbol = [](Attribute value) -> Attribute {
    auto name = dyn_cast<StringAttr>(value);
    return name ? FlatSymbolRefAttr::get(name) : value;
  };
  for (StringRef name : {"callee", "decomposition"})
    if (Attribute value = list.get(name))
      list.set(name, toSymbol(value));
  if (auto names = dyn_cast_or_null<ArrayAttr>(list.get("called_computations")))
    list.set("called_computations", builder.getArrayAttr(llvm::map_to_vector(names, toSymbol)));
}

void Attributes::dropDefaults(StringRef kind) {
  for (StringRef name : kAbsentWhenEmpty)
    if (isEmpty(list.get(name)))
      list.erase(name);
  if (isEmpty(list.get("operand_layouts")) && isEmpty(list.get("result_layouts"))) {
    list.erase("operand_layouts");
    list.erase("result_layouts");
  }
  if (kind != "collective_permute" && isEmpty(list.get("source_target_pairs")))
    list.erase("source_target_pairs");
  // The first version had this attribute, unused, beside the operand.
  if (kind == "dynamic_conv")
    list.erase("padding");

  MLIRContext *context = builder.getContext();
  Attribute precision = PrecisionAttr::get(context, Precision::DEFAULT);
  std::pair<StringRef, Attribute> defaults[] = {
      {"api_version", builder.getI32IntegerAttr(1)},
      {"compare_type", ComparisonTypeAttr::get(context, ComparisonType::NOTYPE)},
      {"has_side_effect", builder.getBoolAttr(false)},
      {"precision_config", builder.getArrayAttr({precision, precision})},
      {"result_accuracy", ResultAccuracyAttr::get(context)},
      {"version", builder.getI64IntegerAttr(0)}};
  for (auto [name, value] : defaults)
    if (list.get(name) == value)
      list.erase(name);
}

std::optional<RegisteredOperationName> findCounterpart(Operation *op, StringRef kind,
                                                       StringRef version) {
  if (!op->isRegistered() && version != "1")
    return std::nullopt;
  Operation *parent = op->getParentOp();
  bool leavesFunction =
      kind == "return" && parent && parent->getName().getStringRef() == "vhlo.func_v1";
  StringRef dialect = kind == "func" || kind == "call" || leavesFunction ? "func." : "stablehlo.";
  return RegisteredOperationName::lookup((dialect + kind).str(), op->getContext());
}

LogicalResult convertOp(Operation *op) {
  auto [kind, version] = op->getName().stripDialect().rsplit("_v");
  std::optional<RegisteredOperationName> name = findCounterpart(op, kind, version);
  if (!name)
    return emitError(op->getLoc()) << "unknown operation " << op->getName();

  // An op takes no attribute of the wrong kind as a property, and would use the default instead.
  FailureOr<NamedAttrList> attributes = Attributes(op).convert(kind);
  auto emitOpError = [&] { return emitError(op->getLoc()) << "'" << *name << "' op "; };
  if (failed(attributes) || failed(name->verifyInherentAttrs(*attributes, emitOpError)))
    return failure();

  OperationState state(op->getLoc(), *name, op->getOperands(), op->getResultTypes(), *attributes);
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  op->replaceAllUsesWith(OpBuilder(op).create(state));
  op->erase();
  return success();
}

/// Casts surround the ops of other dialects. With VHLO's types read as builtin, they do nothing.
void eraseIfIdentity(UnrealizedConversionCastOp cast) {
  if (!llvm::equal(cast->getOperandTypes(), cast->getResultTypes()) ||
      llvm::is_contained(cast->getUsers(), cast))
    return;
  cast->replaceAllUsesWith(cast->getOperands());
  cast->erase();
}

} // namespace

LogicalResult tenon::convertVhloToStablehlo(Block &block) {
  WalkResult result = block.walk([](Operation *op) -> WalkResult {
    if (op->getName().getDialectNamespace() == "vhlo")
      return convertOp(op);
    if (auto cast = dyn_cast<UnrealizedConversionCastOp>(op))
      eraseIfIdentity(cast);
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}
