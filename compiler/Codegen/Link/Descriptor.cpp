#include "Codegen/Link/Descriptor.h"

#include "Codegen/Link/Architecture.h"
#include "Core/Mesh/Grid.h"
#include "Dialect/Tenon/Extents.h"
#include "Dialect/Tenon/Formulas.h"
#include "runtime/program.h"
#include "tenon/ElementType.h"
#include "tenon/Library.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ScopedPrinter.h"

using namespace mlir;
using namespace tenon;

using Symbol = DataObject::Symbol;
using Pointer = DataObject::Pointer;

static std::optional<tenon_element> getElement(Type tensor) {
  return findElement(getElementTypeOrSelf(tensor));
}

static tenon_node_kind getNodeKind(AffineBinaryOpExpr expression) {
  switch (expression.getKind()) {
  case AffineExprKind::Add:
    return TENON_NODE_ADD;
  case AffineExprKind::Mul:
    return TENON_NODE_MUL;
  case AffineExprKind::FloorDiv:
    return TENON_NODE_FLOOR_DIV;
  case AffineExprKind::CeilDiv:
    return TENON_NODE_CEIL_DIV;
  default:
    return TENON_NODE_MOD;
  }
}

static std::string format(AffineExpr extent, EntryOp entry) {
  return formatExtent(extent, entry->getAttrOfType<ArrayAttr>(kExtentNamesAttrName));
}

static ArrayRef<AffineExpr> getExpressions(std::optional<AffineMap> map) {
  return map ? map->getResults() : ArrayRef<AffineExpr>();
}

namespace {

/// Writes one `tenon_program`.
class ProgramWriter {
public:
  ProgramWriter(EntryOp entry, DataObject &data) : entry(entry), data(data) {}

  FailureOr<Symbol> write(const FunctionInterface &interface, StringRef code, int64_t firstSite) {
    FunctionType signature = entry.getSignature();
    for (AffineExpr extent : getExpressions(entry.getExtents()))
      require(extent);
    SmallVector<int64_t> argumentNodes, resultNodes;
    Symbol arguments = writeTypes(signature.getInputs(), interface.arguments, argumentNodes);
    Symbol results = writeTypes(signature.getResults(), interface.results, resultNodes);
    Symbol requirementTable = writeRequirements();
    SmallVector<Symbol> names;
    for (const std::string &name : interface.argumentNames)
      names.push_back(data.addString(name));

    tenon_program program = {};
    program.function.argument_count = signature.getNumInputs();
    program.function.result_count = signature.getNumResults();
    program.function.signature_hash = interface.hash();
    program.function.kernel_count = entry.getKernelCount();
    program.function.device_count = Grid(entry).size();
    program.requirement_count = requirements.size();
    program.arena_node = addLargest(entry.getArena());
    program.shared_scratch_node = addLargest(entry.getSharedScratch());
    program.task_scratch_node = addLargest(entry.getTaskScratch());
    program.first_site = firstSite;
    auto fingerprint = entry->getParentOp()->getAttrOfType<IntegerAttr>(kFingerprintAttrName);
    if (fingerprint)
      program.fingerprint = fingerprint.getValue().getLimitedValue();
    Symbol argumentBytes = writeSizes(signature.getInputs());
    Symbol resultBytes = writeSizes(signature.getResults());
    if (failed(checkSymbols(argumentNodes)))
      return failure();
    return data.addRecords<tenon_program>(
        program,
        {{offsetof(tenon_program, function.name), data.addString(interface.name)},
         {offsetof(tenon_program, function.arguments), arguments},
         {offsetof(tenon_program, function.results), results},
         {offsetof(tenon_program, function.argument_names), data.addPointers(names)},
         {offsetof(tenon_program, function.donors), data.addRecords<int32_t>(interface.donors)},
         {offsetof(tenon_program, function.prepare),
          data.getSymbol(fingerprint ? "tenon_prepare_devices" : "tenon_prepare")},
         {offsetof(tenon_program, function.call),
          data.getSymbol(fingerprint ? "tenon_call_devices" : "tenon_call")},
         {offsetof(tenon_program, entry), data.getSymbol(code)},
         {offsetof(tenon_program, nodes), data.addRecords<tenon_node>(nodes)},
         {offsetof(tenon_program, argument_nodes), data.addRecords<int64_t>(argumentNodes)},
         {offsetof(tenon_program, result_nodes), data.addRecords<int64_t>(resultNodes)},
         {offsetof(tenon_program, requirements), requirementTable},
         {offsetof(tenon_program, result_bytes_nodes), resultBytes},
         {offsetof(tenon_program, argument_bytes_nodes), argumentBytes}});
  }

private:
  int64_t addNode(tenon_node_kind kind, int64_t left, int64_t right = 0) {
    nodes.push_back({kind, left, right});
    return nodes.size() - 1;
  }

  int64_t addExpression(AffineExpr expression) {
    if (auto known = positions.find(expression); known != positions.end())
      return known->second;
    int64_t position;
    if (auto binary = dyn_cast<AffineBinaryOpExpr>(expression)) {
      int64_t left = addExpression(binary.getLHS());
      position = addNode(getNodeKind(binary), left, addExpression(binary.getRHS()));
    } else if (auto symbol = dyn_cast<AffineSymbolExpr>(expression)) {
      position = addNode(TENON_NODE_SYMBOL, symbol.getPosition());
    } else {
      position = addNode(TENON_NODE_CONSTANT, cast<AffineConstantExpr>(expression).getValue());
    }
    return positions[expression] = position;
  }

  int64_t addLargest(std::optional<AffineMap> sizes) {
    int64_t fixed = 0;
    SmallVector<AffineExpr> symbolic;
    for (AffineExpr size : getExpressions(sizes)) {
      if (auto constant = dyn_cast<AffineConstantExpr>(size))
        fixed = std::max(fixed, constant.getValue());
      else
        symbolic.push_back(size);
    }
    int64_t largest = addNode(TENON_NODE_CONSTANT, fixed);
    for (AffineExpr size : symbolic)
      largest = addNode(TENON_NODE_MAX, largest, addExpression(size));
    return largest;
  }

  void require(AffineExpr size) {
    if (isa<AffineSymbolExpr>(size))
      addExpression(size); // For checkSymbols.
    else if (!isa<AffineConstantExpr>(size))
      requirements.insert(size);
  }

  Symbol writeTypes(TypeRange types, ArrayRef<FunctionInterface::Tensor> tensors,
                    SmallVectorImpl<int64_t> &dynamicNodes) {
    SmallVector<tenon_type> records;
    SmallVector<Pointer> pointers;
    for (auto [type, tensor] : llvm::zip_equal(types, tensors)) {
      ArrayRef<int64_t> extents = tensor.extents;
      SmallVector<Symbol> formulas;
      for (auto [size, formula, extent] : llvm::zip(extents, tensor.formulas, getExtents(type))) {
        formulas.push_back(data.addString(formula));
        if (size == TENON_DYNAMIC)
          dynamicNodes.push_back(addExpression(extent));
        require(extent);
      }
      require(getByteSize(type));
      size_t start = records.size() * sizeof(tenon_type);
      records.push_back({tensor.element, static_cast<int32_t>(extents.size())});
      pointers.push_back(
          {start + offsetof(tenon_type, extents), data.addRecords<int64_t>(extents)});
      pointers.push_back({start + offsetof(tenon_type, formulas), data.addPointers(formulas)});
    }
    return data.addRecords<tenon_type>(records, pointers);
  }

  Symbol writeSizes(TypeRange types) {
    SmallVector<int64_t> sizes;
    for (Type type : types)
      sizes.push_back(addExpression(getByteSize(type)));
    return data.addRecords<int64_t>(sizes);
  }

  Symbol writeRequirements() {
    SmallVector<tenon_requirement> records;
    SmallVector<Pointer> pointers;
    for (AffineExpr size : requirements) {
      size_t start = records.size() * sizeof(tenon_requirement);
      records.push_back({addExpression(size)});
      pointers.push_back(
          {start + offsetof(tenon_requirement, formula), data.addString(format(size, entry))});
    }
    return data.addRecords<tenon_requirement>(records, pointers);
  }

  /// The runtime learns each symbol's value from an argument's extent that is just that symbol.
  LogicalResult checkSymbols(ArrayRef<int64_t> argumentNodes) {
    for (int64_t position : argumentNodes)
      if (nodes[position].kind != TENON_NODE_SYMBOL || nodes[position].left >= TENON_MAX_SYMBOLS)
        return emitError(entry.getLoc(),
                         "expected each dynamic dimension of an argument to be one of ")
               << TENON_MAX_SYMBOLS << " symbols, found " << entry.getSignature();
    for (auto [position, node] : llvm::enumerate(nodes))
      if (node.kind == TENON_NODE_SYMBOL && !llvm::is_contained(argumentNodes, position))
        return emitError(entry.getLoc(), "no argument has the dimension s") << node.left;
    return success();
  }

  EntryOp entry;
  DataObject &data;
  SmallVector<tenon_node> nodes;
  DenseMap<AffineExpr, int64_t> positions;
  llvm::SetVector<AffineExpr> requirements;
};

} // namespace

static FunctionInterface::Tensor describe(Type type, EntryOp entry) {
  FunctionInterface::Tensor tensor{*getElement(type)};
  for (auto [size, extent] : llvm::zip(cast<ShapedType>(type).getShape(), getExtents(type))) {
    tensor.extents.push_back(ShapedType::isDynamic(size) ? TENON_DYNAMIC : size);
    tensor.formulas.push_back(format(extent, entry));
  }
  return tensor;
}

FailureOr<FunctionInterface> tenon::getInterface(EntryOp entry) {
  FunctionType signature = entry.getSignature();
  for (Type type : llvm::concat<const Type>(signature.getInputs(), signature.getResults()))
    if (!getElement(type))
      return emitError(entry.getLoc(), "a library cannot take or return elements of type ")
             << getElementTypeOrSelf(type);
  // The library holds names as C strings.
  auto toName = [](StringRef text) { return text.split('\0').first.str(); };
  FunctionInterface interface{toName(entry.getPublicName())};
  for (Type type : signature.getInputs())
    interface.arguments.push_back(describe(type, entry));
  for (Type type : signature.getResults())
    interface.results.push_back(describe(type, entry));
  if (ArrayAttr given = entry.getArgumentNamesAttr())
    for (StringRef name : given.getAsValueRange<StringAttr>())
      interface.argumentNames.push_back(toName(name));
  interface.argumentNames.resize(signature.getNumInputs());
  interface.donors = entry.getDonors().value_or(ArrayRef<int32_t>());
  interface.donors.resize(signature.getNumResults(), -1);
  return interface;
}

FailureOr<Symbol> tenon::writeProgram(EntryOp entry, const FunctionInterface &interface,
                                      StringRef code, int64_t firstSite, DataObject &data) {
  return ProgramWriter(entry, data).write(interface, code, firstSite);
}

void tenon::writeImage(ArrayRef<Symbol> programs, const LibraryInterface &interface,
                       const Processor &target, bool hasSites, const SideFileSummary &weights,
                       DataObject &data) {
  // Padding is zeroed too, so that equal programs give equal files.
  tenon_image image;
  std::memset(&image, 0, sizeof image);
  image.library.abi_version = TENON_ABI_VERSION;
  image.library.function_count = programs.size();
  image.features = getFeatureBits(target);
  SmallVector<Pointer> pointers = {
      {offsetof(tenon_image, library.functions), data.addPointers(programs)},
      {offsetof(tenon_image, library.cpu), data.addString(interface.cpu)}};
  if (hasSites)
    pointers.push_back({offsetof(tenon_image, load), data.getSymbol("tenon_load_kernels")});
  if (!interface.weightsFile.empty()) {
    image.weights_header = weights.header;
    image.weights_checksum = weights.checksum;
    pointers.append(
        {{offsetof(tenon_image, library.weights_file), data.addString(interface.weightsFile)},
         {offsetof(tenon_image, library.load_weights), data.getSymbol("tenon_load_weights")},
         {offsetof(tenon_image, weights_room), data.getSymbol(ConstantPool::kWeightsSymbol)}});
  }
  llvm::sort(pointers, [](const Pointer &a, const Pointer &b) { return a.offset < b.offset; });
  data.addRecords<tenon_image>(image, pointers, data.getSymbol("tenon_compiled_image"));
}
