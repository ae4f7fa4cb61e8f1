#include "Dialect/Sdy/Syntax.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include "tenon/Dialect/Sdy/Dialect.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "tenon/Dialect/Sdy/Attributes.cpp.inc"

using namespace mlir;

namespace tenon::sdy {

using Delimiter = AsmParser::Delimiter;
using Integers = SmallVector<int64_t>;

void SdyDialect::registerAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "tenon/Dialect/Sdy/Attributes.cpp.inc"
      >();
}

//===----------------------------------------------------------------------===//
// Meshes and axes
//===----------------------------------------------------------------------===//

/// `"x"=2`
Attribute MeshAxisAttr::parse(AsmParser &parser, Type) {
  std::string name;
  int64_t size = 0;
  if (parser.parseString(&name) || parser.parseEqual() || parser.parseInteger(size))
    return {};
  return get(parser.getContext(), name, size);
}

void MeshAxisAttr::print(AsmPrinter &printer) const {
  printer.printString(getName());
  printer << '=' << getSize();
}

/// `<["x"=2], device_ids=[1, 0]>`
Attribute MeshAttr::parse(AsmParser &parser, Type) {
  SmallVector<MeshAxisAttr> axes;
  Integers ids;
  auto parseId = [&] { return parser.parseInteger(ids.emplace_back()); };
  if (parser.parseLess() || parseList(parser, Delimiter::Square, axes))
    return {};
  if (succeeded(parser.parseOptionalComma()) &&
      (parser.parseKeyword("device_ids") || parser.parseEqual() ||
       parser.parseCommaSeparatedList(Delimiter::Square, parseId)))
    return {};
  return parser.parseGreater() ? nullptr : get(parser.getContext(), axes, ids);
}

void MeshAttr::print(AsmPrinter &printer) const {
  printList(printer << '<', "[]", getAxes());
  if (!getDeviceIds().empty()) {
    llvm::interleaveComma(getDeviceIds(), printer << ", device_ids=[");
    printer << ']';
  }
  printer << '>';
}

/// `(1)2`
Attribute SubAxisInfoAttr::parse(AsmParser &parser, Type) {
  int64_t preSize = 0, size = 0;
  if (parser.parseLParen() || parser.parseInteger(preSize) || parser.parseRParen() ||
      parser.parseInteger(size))
    return {};
  return get(parser.getContext(), preSize, size);
}

void SubAxisInfoAttr::print(AsmPrinter &printer) const {
  printer << '(' << getPreSize() << ')' << getSize();
}

/// `"x"` or `"x":(1)2`
Attribute AxisRefAttr::parse(AsmParser &parser, Type) {
  std::string name;
  SubAxisInfoAttr factor;
  if (parser.parseString(&name) ||
      (succeeded(parser.parseOptionalColon()) && parser.parseCustomAttributeWithFallback(factor)))
    return {};
  return get(parser.getContext(), name, factor);
}

void AxisRefAttr::print(AsmPrinter &printer) const {
  printer.printString(getName());
  if (getSubAxisInfo())
    getSubAxisInfo().print(printer << ':');
}

/// `{"x", "y"}`
Attribute ManualAxesAttr::parse(AsmParser &parser, Type) {
  SmallVector<StringAttr> names;
  if (parser.parseCommaSeparatedList(Delimiter::Braces,
                                     [&] { return parser.parseAttribute(names.emplace_back()); }))
    return {};
  return get(parser.getContext(), names);
}

void ManualAxesAttr::print(AsmPrinter &printer) const {
  llvm::interleaveComma(getValue(), printer << '{');
  printer << '}';
}

//===----------------------------------------------------------------------===//
// Shardings
//===----------------------------------------------------------------------===//

/// `{"x", ?}p1`: the `?` leaves the dimension open to more axes, and `p` gives a priority.
Attribute DimensionShardingAttr::parse(AsmParser &parser, Type) {
  SmallVector<AxisRefAttr> axes;
  bool isClosed = true;
  if (parser.parseCommaSeparatedList(Delimiter::Braces, [&]() -> ParseResult {
        if (failed(parser.parseOptionalQuestion()))
          return parser.parseCustomAttributeWithFallback(axes.emplace_back());
        isClosed = false;
        return success();
      }))
    return {};
  std::optional<int64_t> priority;
  SMLoc location = parser.getCurrentLocation();
  StringRef word;
  if (succeeded(parser.parseOptionalKeyword(&word)) &&
      (word.front() != 'p' || word.drop_front().getAsInteger(10, priority.emplace()))) {
    parser.emitError(location) << "expected a priority like p0, but found " << word;
    return {};
  }
  return get(parser.getContext(), axes, isClosed, priority);
}

void DimensionShardingAttr::print(AsmPrinter &printer) const {
  printer << '{';
  llvm::interleaveComma(getAxes(), printer, [&](AxisRefAttr axis) { axis.print(printer); });
  if (!getIsClosed())
    printer << (getAxes().empty() ? "?" : ", ?");
  printer << '}';
  if (getPriority())
    printer << 'p' << *getPriority();
}

static Attribute parseMeshOrName(AsmParser &parser) {
  if (succeeded(parser.parseOptionalKeyword("mesh")))
    return MeshAttr::parse(parser, {});
  StringAttr name;
  return parser.parseSymbolName(name) ? nullptr : FlatSymbolRefAttr::get(name);
}

/// `<@mesh, [{"x"}, {}], replicated={"y"}, unreduced=max{"z"}>`
Attribute TensorShardingAttr::parse(AsmParser &parser, Type) {
  Attribute mesh = parser.parseLess() ? nullptr : parseMeshOrName(parser);
  SmallVector<DimensionShardingAttr> dimensions;
  if (!mesh || parser.parseComma() || parseList(parser, Delimiter::Square, dimensions))
    return {};
  SmallVector<AxisRefAttr> replicated, unreduced;
  StringRef reduction;
  while (succeeded(parser.parseOptionalComma())) {
    bool isReplicated = succeeded(parser.parseOptionalKeyword("replicated"));
    if ((!isReplicated && parser.parseKeyword("unreduced")) || parser.parseEqual())
      return {};
    if (!isReplicated)
      (void)parser.parseOptionalKeyword(&reduction, {"sum", "max", "min"});
    if (parseList(parser, Delimiter::Braces, isReplicated ? replicated : unreduced))
      return {};
  }
  if (parser.parseGreater())
    return {};
  return get(parser.getContext(), mesh, dimensions, replicated, unreduced,
             reduction == "sum" ? "" : reduction);
}

void TensorShardingAttr::print(AsmPrinter &printer) const {
  printer << '<';
  if (auto mesh = llvm::dyn_cast<MeshAttr>(getMeshOrRef()))
    mesh.print(printer << "mesh");
  else
    printer << getMeshOrRef();
  printList(printer << ", ", "[]", getDimShardings());
  if (!getReplicatedAxes().empty())
    printList(printer << ", replicated=", "{}", getReplicatedAxes());
  if (!getUnreducedAxes().empty())
    printList(printer << ", unreduced=" << getReduction(), "{}", getUnreducedAxes());
  printer << '>';
}

Attribute TensorShardingPerValueAttr::parse(AsmParser &parser, Type) {
  SmallVector<TensorShardingAttr> shardings;
  if (parser.parseLess() || parseList(parser, Delimiter::Square, shardings) ||
      parser.parseGreater())
    return {};
  return get(parser.getContext(), shardings);
}

void TensorShardingPerValueAttr::print(AsmPrinter &printer) const {
  printList(printer << '<', "[]", getShardings());
  printer << '>';
}

//===----------------------------------------------------------------------===//
// The axes of collectives
//===----------------------------------------------------------------------===//

template <typename List, typename Entry>
static Attribute parseListAttribute(AsmParser &parser, Delimiter delimiter) {
  SmallVector<Entry> entries;
  return parseList(parser, delimiter, entries) ? nullptr : List::get(parser.getContext(), entries);
}

/// `{"x", "y"}`
Attribute AxisRefListAttr::parse(AsmParser &parser, Type) {
  return parseListAttribute<AxisRefListAttr, AxisRefAttr>(parser, Delimiter::Braces);
}

void AxisRefListAttr::print(AsmPrinter &printer) const { printList(printer, "{}", getValue()); }

/// `[{"x"}, {}]`
Attribute ListOfAxisRefListsAttr::parse(AsmParser &parser, Type) {
  return parseListAttribute<ListOfAxisRefListsAttr, AxisRefListAttr>(parser, Delimiter::Square);
}

void ListOfAxisRefListsAttr::print(AsmPrinter &printer) const {
  printList(printer, "[]", getValue());
}

/// `{"x"}: 0->1`
Attribute AllToAllParamAttr::parse(AsmParser &parser, Type) {
  SmallVector<AxisRefAttr> axes;
  int64_t source = 0, target = 0;
  if (parseList(parser, Delimiter::Braces, axes) || parser.parseColon() ||
      parser.parseInteger(source) || parser.parseArrow() || parser.parseInteger(target))
    return {};
  return get(parser.getContext(), axes, source, target);
}

void AllToAllParamAttr::print(AsmPrinter &printer) const {
  printList(printer, "{}", getAxes());
  printer << ": " << getSrcDim() << "->" << getTgtDim();
}

Attribute AllToAllParamListAttr::parse(AsmParser &parser, Type) {
  return parseListAttribute<AllToAllParamListAttr, AllToAllParamAttr>(parser, Delimiter::Square);
}

void AllToAllParamListAttr::print(AsmPrinter &printer) const {
  printList(printer, "[]", getValue());
}

//===----------------------------------------------------------------------===//
// Sharding rules
//===----------------------------------------------------------------------===//

// Factors are named i, j, ..., z, z_1, z_2, ...
constexpr int64_t kLastLetter = 'z' - 'i';

static void printFactor(AsmPrinter &printer, int64_t factor) {
  if (factor <= kLastLetter)
    printer << static_cast<char>('i' + factor);
  else
    printer << "z_" << factor - kLastLetter;
}

/// Reads one word of factor names, such as `ij`.
static ParseResult parseFactors(AsmParser &parser, Integers &factors) {
  SMLoc location = parser.getCurrentLocation();
  StringRef word;
  if (parser.parseKeyword(&word))
    return failure();
  for (StringRef rest = word; !rest.empty();) {
    uint32_t number = 0;
    if (rest.consume_front("z_") && !rest.consumeInteger(10, number)) {
      factors.push_back(kLastLetter + number);
    } else if (!rest.empty() && 'i' <= rest.front() && rest.front() <= 'z') {
      factors.push_back(rest.front() - 'i');
      rest = rest.drop_front();
    } else {
      return parser.emitError(location) << "expected factors from i to z, but found " << word;
    }
  }
  return success();
}

Attribute DimMappingAttr::parse(AsmParser &parser, Type) {
  Integers factors;
  return parseFactors(parser, factors) ? nullptr : get(parser.getContext(), factors);
}

void DimMappingAttr::print(AsmPrinter &printer) const {
  for (int64_t factor : getFactorIndices())
    printFactor(printer, factor);
}

Attribute TensorMappingAttr::parse(AsmParser &parser, Type) {
  SmallVector<DimMappingAttr> dimensions;
  if (parseList(parser, Delimiter::Square, dimensions))
    return {};
  return get(parser.getContext(), dimensions);
}

void TensorMappingAttr::print(AsmPrinter &printer) const {
  printList(printer, "[]", getDimMappings());
}

constexpr std::array<StringLiteral, 4> kFactorSets = {"reduction", "need_replication",
                                                      "permutation", "blocked_propagation"};

/// `<([i, k], [k, j])->([i, j]) {i=8, j=8, k=16} reduction={k}, custom>`
Attribute OpShardingRuleAttr::parse(AsmParser &parser, Type) {
  SmallVector<TensorMappingAttr> operands, results;
  Integers names, sizes;
  auto parseSize = [&]() -> ParseResult {
    return failure(parseFactors(parser, names) || parser.parseEqual() ||
                   parser.parseInteger(sizes.emplace_back()));
  };
  if (parser.parseLess() || parseList(parser, Delimiter::Paren, operands) || parser.parseArrow() ||
      parseList(parser, Delimiter::Paren, results) ||
      parser.parseCommaSeparatedList(Delimiter::OptionalBraces, parseSize))
    return {};
  if (!llvm::equal(names, llvm::seq<int64_t>(sizes.size()))) {
    parser.emitError(parser.getCurrentLocation(), "expected the sizes of i, j, ... in that order");
    return {};
  }
  std::array<Integers, kFactorSets.size()> sets;
  for (size_t i = 0; i < sets.size(); ++i)
    if (succeeded(parser.parseOptionalKeyword(kFactorSets[i])) &&
        (parser.parseEqual() || parser.parseCommaSeparatedList(Delimiter::Braces, [&] {
          return parseFactors(parser, sets[i]);
        })))
      return {};
  bool isCustom = succeeded(parser.parseOptionalComma());
  if ((isCustom && parser.parseKeyword("custom")) || parser.parseGreater())
    return {};
  return get(parser.getContext(), sizes, operands, results, sets[0], sets[1], sets[2], sets[3],
             isCustom);
}

void OpShardingRuleAttr::print(AsmPrinter &printer) const {
  printList(printer << '<', "()", getOperandMappings());
  printList(printer << "->", "()", getResultMappings());
  if (!getFactorSizes().empty()) {
    llvm::interleaveComma(llvm::enumerate(getFactorSizes()), printer << " {", [&](auto size) {
      printFactor(printer, size.index());
      printer << '=' << size.value();
    });
    printer << '}';
  }
  std::array sets = {getReductionFactors(), getNeedReplicationFactors(), getPermutationFactors(),
                     getBlockedPropagationFactors()};
  for (auto [name, factors] : llvm::zip_equal(kFactorSets, sets)) {
    if (factors.empty())
      continue;
    printer << ' ' << name << "={";
    llvm::interleaveComma(factors, printer, [&](int64_t factor) { printFactor(printer, factor); });
    printer << '}';
  }
  printer << (getIsCustomRule() ? ", custom>" : ">");
}

} // namespace tenon::sdy
