#include "Dialect/StableHLO/Checker.h"
#include "Dialect/StableHLO/Syntax.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/Dialect/Quant/IR/QuantTypes.h"

using namespace mlir;

namespace tenon::stablehlo {
namespace {

/// Where one tensor of a convolution has its two lettered dimensions, and its spatial ones.
struct Layout {
  StringRef tensor;
  StringRef letters;
  std::array<StringRef, 3> fieldNames;
  int64_t first = 0, second = 0;
  Shape spatial;

  Shape getAll() const { return join({first, second}, spatial); }
};

using Layouts = std::array<Layout, 3>;

} // namespace

static Layouts getBlankLayouts() {
  return {{{"lhs",
            "bf",
            {"input_batch_dimension", "input_feature_dimension", "input_spatial_dimensions"}},
           {"rhs",
            "io",
            {"kernel_input_feature_dimension", "kernel_output_feature_dimension",
             "kernel_spatial_dimensions"}},
           {"the result",
            "bf",
            {"output_batch_dimension", "output_feature_dimension", "output_spatial_dimensions"}}}};
}

static Layouts getLayouts(ConvDimensionNumbersAttr numbers) {
  Layouts layouts = getBlankLayouts();
  auto set = [](Layout &layout, int64_t first, int64_t second, Dims spatial) {
    layout.first = first;
    layout.second = second;
    layout.spatial.assign(spatial);
  };
  set(layouts[0], numbers.getInputBatchDimension(), numbers.getInputFeatureDimension(),
      numbers.getInputSpatialDimensions());
  set(layouts[1], numbers.getKernelInputFeatureDimension(),
      numbers.getKernelOutputFeatureDimension(), numbers.getKernelSpatialDimensions());
  set(layouts[2], numbers.getOutputBatchDimension(), numbers.getOutputFeatureDimension(),
      numbers.getOutputSpatialDimensions());
  return layouts;
}

static ConvDimensionNumbersAttr getNumbers(MLIRContext *context, const Layouts &layouts) {
  const auto &[input, kernel, output] = layouts;
  return ConvDimensionNumbersAttr::get(context, input.first, input.second, input.spatial,
                                       kernel.first, kernel.second, kernel.spatial, output.first,
                                       output.second, output.spatial);
}

//===----------------------------------------------------------------------===//
// Constraints
//===----------------------------------------------------------------------===//

static bool checkLayouts(const Checker &check, const Layouts &layouts, int64_t rank) {
  return llvm::all_of(layouts, [&](const Layout &layout) {
    Shape all = layout.getAll();
    return check.count("dimension numbers for " + layout.tensor, all.size(), rank) &&
           check.dimensions("the dimension numbers for " + layout.tensor, all, rank);
  });
}

static int64_t divide(int64_t extent, int64_t groups) {
  return ShapedType::isDynamic(extent) ? extent : extent / groups;
}

template <typename Adaptor>
static bool checkGroups(const Checker &check, Adaptor op) {
  ConvDimensionNumbersAttr numbers = op.getDimensionNumbers();
  Dims lhs = shapeOf(op.getLhs()), rhs = shapeOf(op.getRhs());
  int64_t featureGroups = op.getFeatureGroupCount(), batchGroups = op.getBatchGroupCount();
  int64_t features = lhs[numbers.getInputFeatureDimension()];
  return check.atLeast("feature_group_count", featureGroups, 1) &&
         check.atLeast("batch_group_count", batchGroups, 1) &&
         check.that(featureGroups == 1 || batchGroups == 1,
                    "feature_group_count or batch_group_count to be 1, but found ", featureGroups,
                    " and ", batchGroups) &&
         check.divisible("the batch of lhs", lhs[numbers.getInputBatchDimension()], batchGroups) &&
         check.divisible("the features of lhs", features, featureGroups) &&
         check.extent("the input features of rhs", rhs[numbers.getKernelInputFeatureDimension()],
                      divide(features, featureGroups)) &&
         check.divisible("the output features of rhs",
                         rhs[numbers.getKernelOutputFeatureDimension()],
                         featureGroups * batchGroups);
}

template <typename Adaptor>
static Inferred inferConvolution(const Checker &check, Adaptor op, DenseIntElementsAttr padding,
                                 bool isPaddingKnown) {
  Dims lhs = shapeOf(op.getLhs()), rhs = shapeOf(op.getRhs());
  Layouts layouts = getLayouts(op.getDimensionNumbers());
  const auto &[input, kernel, output] = layouts;
  auto reversal = op.getWindowReversal();
  if (!check.count("dimensions of rhs", rhs.size(), lhs.size()) ||
      !checkLayouts(check, layouts, lhs.size()) || !checkGroups(check, op) ||
      (reversal && !check.count("window reversals", reversal->size(), input.spatial.size())))
    return failure();
  FailureOr<Shape> windows =
      countWindows(check, pick(lhs, input.spatial), pick(rhs, kernel.spatial),
                   op.getWindowStrides(), op.getLhsDilation(), op.getRhsDilation(), padding);
  if (failed(windows))
    return failure();
  Shape shape(lhs.size());
  shape[output.first] = divide(lhs[input.first], op.getBatchGroupCount());
  shape[output.second] = rhs[kernel.second];
  for (auto [d, count] : llvm::zip_equal(output.spatial, *windows))
    shape[d] = isPaddingKnown ? count : ShapedType::kDynamic;
  return RankedTensorType::get(shape, elementOf(op.getLhs()));
}

Inferred ConvolutionOp::infer(const Checker &check, Adaptor op) {
  return inferConvolution(check, op, op.getPaddingAttr(), true);
}

Inferred DynamicConvOp::infer(const Checker &check, Adaptor op) {
  Dims found = shapeOf(op.getPadding());
  Shape expected = {int64_t(op.getDimensionNumbers().getInputSpatialDimensions().size()), 2};
  if (found != Dims(expected))
    return check.expects("padding to have shape ", expected, ", but found ", found);
  DenseIntElementsAttr padding = matchIntegers(op.getPadding());
  return inferConvolution(check, op, padding, padding != nullptr);
}

template <typename Op>
static LogicalResult verifyElements(Op op) {
  Checker check(op);
  auto checkAxis = [&](StringRef what, Value tensor, int64_t features) {
    auto perAxis = dyn_cast<quant::UniformQuantizedPerAxisType>(elementOf(tensor));
    return !perAxis || check.extent("the quantized dimension of " + what,
                                    perAxis.getQuantizedDimension(), features);
  };
  Type lhs = elementOf(op.getLhs()), rhs = elementOf(op.getRhs());
  bool mayDiffer = isa<quant::QuantizedType>(rhs) || (lhs.isFloat(8) && rhs.isFloat(8));
  ConvDimensionNumbersAttr numbers = op.getDimensionNumbers();
  return success(checkProductElements(check, op, op.getPrecisionConfigAttr()) &&
                 (mayDiffer || check.element("rhs", rhs, lhs)) &&
                 checkAxis("rhs", op.getRhs(), numbers.getKernelOutputFeatureDimension()) &&
                 checkAxis("the result", op.getResult(), numbers.getOutputFeatureDimension()));
}

LogicalResult ConvolutionOp::verify() { return verifyElements(*this); }

LogicalResult DynamicConvOp::verify() { return verifyElements(*this); }

//===----------------------------------------------------------------------===//
// Syntax
//===----------------------------------------------------------------------===//

/// `[b, 0, 1, f]`
static ParseResult parseLayout(AsmParser &parser, Layout &layout) {
  SMLoc location = parser.getCurrentLocation();
  // The role of each dimension is its position in Layout::getAll.
  Shape roles;
  auto parseRole = [&]() -> ParseResult {
    for (int64_t role : {0, 1}) {
      if (succeeded(parser.parseOptionalKeyword(layout.letters.substr(role, 1)))) {
        roles.push_back(role);
        return success();
      }
    }
    uint32_t spatial = 0;
    ParseResult parsed = parser.parseInteger(spatial);
    roles.push_back(int64_t(spatial) + 2);
    return parsed;
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseRole))
    return failure();
  Shape sorted = roles;
  llvm::sort(sorted);
  if (roles.size() < 2 || !isIota(sorted))
    return parser.emitError(location) << "expected each of " << layout.letters.take_front() << ", "
                                      << layout.letters.take_back() << ", 0, 1, ... once";
  Shape all(roles.size());
  for (auto [d, role] : llvm::enumerate(roles))
    all[role] = d;
  layout.first = all[0];
  layout.second = all[1];
  layout.spatial.assign(all.begin() + 2, all.end());
  return success();
}

static void printLayout(AsmPrinter &printer, const Layout &layout) {
  Shape all = layout.getAll();
  printer << '[';
  llvm::interleaveComma(llvm::seq<int64_t>(all.size()), printer, [&](int64_t d) {
    int64_t role = llvm::find(all, d) - all.begin();
    role < 2 ? printer << layout.letters[role] : printer << role - 2;
  });
  printer << ']';
}

ParseResult parseConvLayouts(AsmParser &parser, ConvDimensionNumbersAttr &numbers) {
  Layouts layouts = getBlankLayouts();
  if (parseLayout(parser, layouts[0]) || parser.parseKeyword("x") ||
      parseLayout(parser, layouts[1]) || parser.parseArrow() || parseLayout(parser, layouts[2]))
    return failure();
  numbers = getNumbers(parser.getContext(), layouts);
  return success();
}

void printConvLayouts(AsmPrinter &printer, Operation *, ConvDimensionNumbersAttr numbers) {
  Layouts layouts = getLayouts(numbers);
  printLayout(printer, layouts[0]);
  printLayout(printer << 'x', layouts[1]);
  printLayout(printer << "->", layouts[2]);
}

Attribute ConvDimensionNumbersAttr::parse(AsmParser &parser, Type) {
  if (parser.parseLess())
    return {};
  if (failed(parser.parseOptionalKeyword("raw"))) {
    ConvDimensionNumbersAttr numbers;
    return parseConvLayouts(parser, numbers) || parser.parseGreater() ? nullptr : numbers;
  }
  Layouts layouts = getBlankLayouts();
  SmallVector<Field> fields;
  for (Layout &layout : layouts)
    fields.append({{layout.fieldNames[0], &layout.first},
                   {layout.fieldNames[1], &layout.second},
                   {layout.fieldNames[2], &layout.spatial}});
  return parseFields(parser, fields) ? nullptr : getNumbers(parser.getContext(), layouts);
}

// Letters cannot spell numbers that are wrong, and a message may have to show those.
void ConvDimensionNumbersAttr::print(AsmPrinter &printer) const {
  Layouts layouts = getLayouts(*this);
  Checker silent(getContext(), std::nullopt, {});
  printer << '<';
  if (checkLayouts(silent, layouts, layouts[0].getAll().size())) {
    printConvLayouts(printer, nullptr, *this);
  } else {
    FieldPrinter fields(printer << "raw ");
    for (const Layout &layout : layouts) {
      fields.begin(layout.fieldNames[0]) << layout.first;
      fields.begin(layout.fieldNames[1]) << layout.second;
      fields.always(layout.fieldNames[2], layout.spatial);
    }
  }
  printer << '>';
}

/// `[[0, 1], [2, 2]]`
static ParseResult parsePadding(OpAsmParser &parser, Shape &amounts) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
    return failure(parser.parseLSquare() || parser.parseInteger(amounts.emplace_back()) ||
                   parser.parseComma() || parser.parseInteger(amounts.emplace_back()) ||
                   parser.parseRSquare());
  });
}

// An empty list asks for the default, like an absent one. `true` and `false` read as integers.
ParseResult parseWindow(OpAsmParser &parser, DenseI64ArrayAttr &strides,
                        DenseIntElementsAttr &padding, DenseI64ArrayAttr &lhsDilation,
                        DenseI64ArrayAttr &rhsDilation, DenseBoolArrayAttr &reversal) {
  Shape stride, pad, lhs, rhs, reverse;
  if (parser.parseLBrace() || parseFields(parser,
                                          {{"stride", &stride},
                                           {"pad", [&] { return parsePadding(parser, pad); }},
                                           {"lhs_dilate", &lhs},
                                           {"rhs_dilate", &rhs},
                                           {"reverse", &reverse}},
                                          '}'))
    return failure();
  Builder &builder = parser.getBuilder();
  auto unlessEmpty = [&](Dims steps) {
    return steps.empty() ? nullptr : builder.getDenseI64ArrayAttr(steps);
  };
  strides = unlessEmpty(stride);
  lhsDilation = unlessEmpty(lhs);
  rhsDilation = unlessEmpty(rhs);
  if (int64_t rank = pad.size() / 2)
    padding = DenseIntElementsAttr::get(RankedTensorType::get({rank, 2}, builder.getI64Type()),
                                        Dims(pad));
  if (!reverse.empty())
    reversal = builder.getDenseBoolArrayAttr(SmallVector<bool>(reverse.begin(), reverse.end()));
  return success();
}

void printWindow(OpAsmPrinter &printer, Operation *, DenseI64ArrayAttr strides,
                 DenseIntElementsAttr padding, DenseI64ArrayAttr lhsDilation,
                 DenseI64ArrayAttr rhsDilation, DenseBoolArrayAttr reversal) {
  FieldPrinter fields(printer << '{');
  auto printPresent = [&](StringRef name, auto list) {
    if (list)
      fields.begin(name).printStrippedAttrOrType(list);
  };
  printPresent("stride", strides);
  if (padding) {
    Shape amounts = readIntegers(padding);
    fields.begin("pad") << '[';
    llvm::interleaveComma(llvm::seq(amounts.size() / 2), printer,
                          [&](size_t d) { printIntegers(printer, Dims(amounts).slice(2 * d, 2)); });
    printer << ']';
  }
  printPresent("lhs_dilate", lhsDilation);
  printPresent("rhs_dilate", rhsDilation);
  printPresent("reverse", reversal);
  printer << '}';
}

} // namespace tenon::stablehlo
