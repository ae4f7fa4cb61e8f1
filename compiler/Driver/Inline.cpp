#include "tenon/Inline.h"

#include "Core/Ops/FirstError.h"
#include "Core/Ops/Tuples.h"
#include "Phases/Import/Import.h"
#include "Phases/Specialize/Passes.h"
#include "Pipeline.h"
#include "tenon/Dialect/StableHLO.h"
#include "tenon/JaxAttributes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace tenon;

static bool fits(Type a, Type b) {
  return a == b || (isa<RankedTensorType>(a) && isa<RankedTensorType>(b) &&
                    getElementTypeOrSelf(a) == getElementTypeOrSelf(b) &&
                    succeeded(verifyCompatibleShape(a, b)));
}

static LogicalResult checkTypes(Operation *op, StringRef verb, TypeRange found,
                                TypeRange expected) {
  if (llvm::all_of_zip(getLeafTypes(found), getLeafTypes(expected), fits))
    return success();
  auto format = [](TypeRange types) {
    std::string text;
    llvm::raw_string_ostream out(text);
    llvm::interleaveComma(types, out);
    return "(" + text + ")";
  };
  auto name =
      op->getAttrOfType<StringAttr>(isa<stablehlo::CompositeOp>(op) ? "name" : "call_target_name");
  return emitError(op->getLoc()) << "the program given for '"
                                 << (name ? name.getValue() : op->getName().getStringRef()) << "' "
                                 << verb << " " << format(found) << "; expected "
                                 << format(expected);
}

/// Gives `values`, whose leaves fit those of `types`, exactly these types.
static SmallVector<Value> conform(OpBuilder &builder, Location loc, ValueRange values,
                                  TypeRange types) {
  SmallVector<Value> leaves = unpackTuples(builder, values);
  for (auto [leaf, type] : llvm::zip_equal(leaves, getLeafTypes(types)))
    if (leaf.getType() != type)
      leaf = stablehlo::ConvertOp::create(builder, loc, type, leaf);
  return packTuples(builder, loc, types, leaves);
}

/// JAX puts a token for each ordered effect before the arguments, and before the results.
static unsigned countEffectTokens(func::FuncOp entry) {
  unsigned count = 0;
  while (count < std::min(entry.getNumArguments(), entry.getNumResults()) &&
         entry.getArgAttr(count, kTokenAttrName) &&
         isa<stablehlo::TokenType>(entry.getArgumentTypes()[count]))
    ++count;
  return count;
}

/// Gives a `program` that takes `declared` the shapes of the `operands`, if those are all known.
static LogicalResult refineFor(ModuleOp program, TypeRange declared, TypeRange operands) {
  SmallVector<int64_t> extents;
  for (auto [type, operand] : llvm::zip_equal(getLeafTypes(declared), getLeafTypes(operands)))
    if (auto tensor = dyn_cast<RankedTensorType>(type))
      for (auto [size, found] : llvm::zip(tensor.getShape(), cast<ShapedType>(operand).getShape()))
        if (ShapedType::isDynamic(size))
          extents.push_back(found);
  if (extents.empty() || !ShapedType::isStaticShape(extents))
    return success();
  PassManager pm(program.getContext());
  pm.enableVerifier(false);
  pm.addPass(createRefineShapesPass({extents}));
  pm.addPass(createSymbolDCEPass());
  return pm.run(program);
}

/// Renames the symbols of `program` that `host` has too.
static void avoidNamesOf(ModuleOp host, ModuleOp program) {
  SymbolTable theirs(host), ours(program);
  DenseMap<Attribute, FlatSymbolRefAttr> renamed;
  unsigned counter = host.getBody()->getOperations().size();
  for (auto symbol : program.getOps<SymbolOpInterface>()) {
    StringAttr name = symbol.getNameAttr();
    if (!theirs.lookup(name))
      continue;
    auto isTaken = [&](StringRef candidate) {
      return theirs.lookup(candidate) || ours.lookup(candidate);
    };
    SymbolTable::setSymbolName(symbol, SymbolTable::generateSymbolName<32>(name, isTaken, counter));
    renamed[FlatSymbolRefAttr::get(name)] = FlatSymbolRefAttr::get(symbol.getNameAttr());
  }
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](FlatSymbolRefAttr use) -> std::pair<Attribute, WalkResult> {
    return {renamed.lookup_or(use, use), WalkResult::skip()};
  });
  replacer.recursivelyReplaceElementsIn(program);
}

llvm::Expected<OwningOpRef<ModuleOp>> tenon::readProgram(llvm::MemoryBufferRef source,
                                                         MLIRContext &context,
                                                         const CallingConvention &convention) {
  FirstError error(context, source.getBufferIdentifier());
  OwningOpRef<ModuleOp> program =
      importModule(source, context, createDefaultTarget()->getPlatform(), convention);
  PassManager pm(&context);
  pm.enableVerifier(false);
  addSpecializePasses(pm);
  if (!program || failed(pm.run(*program)))
    return error.take();
  return program;
}

LogicalResult tenon::replaceWithProgram(Operation *op, ValueRange operands, ModuleOp program,
                                        PatternRewriter &rewriter) {
  func::FuncOp entry = *llvm::find_if(program.getOps<func::FuncOp>(),
                                      [](func::FuncOp function) { return function.isPublic(); });
  unsigned tokens = countEffectTokens(entry);
  auto takes = [&] { return TypeRange(entry.getArgumentTypes().drop_front(tokens)); };
  if (failed(checkTypes(op, "takes", takes(), operands.getTypes())) ||
      failed(refineFor(program, takes(), operands.getTypes())) ||
      failed(checkTypes(op, "returns", entry.getResultTypes().drop_front(tokens),
                        op->getResultTypes())))
    return failure();

  auto host = op->getParentOfType<ModuleOp>();
  avoidNamesOf(host, program);
  entry.setPrivate();
  Location loc = op->getLoc();
  program.walk([&](Operation *inner) { inner->setLoc(CallSiteLoc::get(inner->getLoc(), loc)); });
  rewriter.setInsertionPointToEnd(host.getBody());
  for (auto symbol : program.getOps<SymbolOpInterface>())
    rewriter.clone(*symbol);

  rewriter.setInsertionPoint(op);
  SmallVector<Value> arguments;
  for (Type token : entry.getArgumentTypes().take_front(tokens))
    arguments.push_back(stablehlo::AfterAllOp::create(rewriter, loc, token, ValueRange()));
  llvm::append_range(arguments, conform(rewriter, loc, operands, takes()));
  ValueRange results = func::CallOp::create(rewriter, loc, entry, arguments).getResults();
  rewriter.replaceOp(op, conform(rewriter, loc, results.drop_front(tokens), op->getResultTypes()));
  return success();
}
