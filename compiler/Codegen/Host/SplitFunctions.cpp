#include "Codegen/Host/Frame.h"
#include "Codegen/Host/Passes.h"
#include "Dialect/Tenon/Extents.h"
#include "Dialect/Tenon/Tenon.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/IRMapping.h"

namespace tenon {
#define GEN_PASS_DEF_SPLITFUNCTIONSPASS
#include "Codegen/Host/Passes.h.inc"
} // namespace tenon

using namespace mlir;
using namespace tenon;

using Piece = SmallVector<Operation *>;

/// Each piece makes its own copy of such an op.
static bool isSource(Operation *op) {
  return isa_and_present<ArenaOp, DataOp, ExtentOp, arith::ConstantOp>(op);
}

static bool isElement(Value value) {
  return !isa<LLVM::LLVMPointerType, IndexType>(value.getType());
}

/// Roughly the instructions that `root` becomes.
static int64_t getSize(Operation *root) {
  int64_t size = 0;
  root->walk([&](Operation *op) {
    size += isa<RunOp, RunNativeOp, CopyOp>(op) ? 8 * op->getNumOperands() : !isSource(op);
  });
  return size;
}

/// The pieces of a long block. A check returns from the entry function, and so stays in it.
static std::vector<Piece> cut(Block &block, int64_t pieceSize) {
  std::vector<Piece> pieces;
  int64_t total = 0, room = 0;
  for (Operation &op : block.without_terminator()) {
    if (isa<CheckOp>(op))
      room = 0;
    if (isa<CheckOp, LLVM::AllocaOp>(op) || isSource(&op))
      continue;
    if (room <= 0) {
      pieces.emplace_back();
      room = pieceSize;
    }
    pieces.back().push_back(&op);
    int64_t size = getSize(&op);
    room -= size;
    total += size;
  }
  return total >= 8 * pieceSize ? pieces : std::vector<Piece>();
}

namespace {
class Splitter {
public:
  Splitter(func::FuncOp entry, SymbolTable &symbols)
      : entry(entry), symbols(symbols), b(entry.getLoc(), entry) {}

  void split(Block &block, int64_t pieceSize) {
    // A store made for an inner block is an op like any other here, and may move away from its
    // value.
    positions.clear();
    for (const Piece &piece : cut(block, pieceSize))
      outline(piece);
  }

private:
  /// Moves the ops to a new function, which takes and returns only what is not an element.
  void outline(const Piece &piece) {
    b.setLoc(piece.front()->getLoc());
    b.clearInsertionPoint();
    auto function = func::FuncOp::create(b, "tenon.piece." + std::to_string(pieceCount++),
                                         b.getFunctionType({}, {}));
    function.setPrivate();
    symbols.insert(function);
    Block *body = function.addEntryBlock();
    Operation *next = piece.back()->getNextNode();
    for (Operation *op : piece)
      op->moveBefore(body, body->end());

    SmallVector<Value> results = exportValues(function, next);
    SmallVector<Value> arguments = importValues(function);
    function.setType(b.getFunctionType(body->getArgumentTypes(), ValueRange(results).getTypes()));
    b.setInsertionPoint(next);
    auto call = func::CallOp::create(b, function, arguments);
    for (auto [inner, outer] : llvm::zip(results, call.getResults()))
      inner.replaceUsesWithIf(outer, [&](OpOperand &use) { return !isIn(function, use); });
  }

  static bool isIn(func::FuncOp function, OpOperand &use) {
    return function->isAncestor(use.getOwner());
  }

  /// Has later ops load the elements that they need of `function`, which returns the other values.
  /// `next` stays the first op after the call.
  SmallVector<Value> exportValues(func::FuncOp function, Operation *&next) {
    SmallVector<Value> escaping, returned;
    auto isOutside = [&](OpOperand &use) { return !isIn(function, use); };
    for (Operation &op : function.front())
      for (Value result : op.getResults())
        if (llvm::any_of(result.getUses(), isOutside))
          (isElement(result) ? escaping : returned).push_back(result);
    for (Value value : escaping) {
      AffineMap position = getCell(value);
      b.setInsertionPoint(next);
      auto load = LoadOp::create(b, value.getType(), cells, position);
      value.replaceUsesWithIf(load, isOutside);
      positions[load] = position;
      next = load;
    }
    b.setInsertionPointToEnd(&function.front());
    func::ReturnOp::create(b, returned);
    return returned;
  }

  /// Returns the arguments for the call.
  SmallVector<Value> importValues(func::FuncOp function) {
    SmallVector<Value> arguments;
    IRMapping inside;
    std::function<Value(Value, Operation *)> bringIn = [&](Value value, Operation *user) {
      if (Value known = inside.lookupOrNull(value))
        return known;
      Value copy;
      if (isSource(value.getDefiningOp())) {
        b.setInsertionPoint(user);
        copy = b.clone(*value.getDefiningOp())->getResult(0);
      } else if (isElement(value)) {
        AffineMap position = getCell(value);
        Value buffer = bringIn(cells, user);
        b.setInsertionPoint(user);
        copy = LoadOp::create(b, value.getType(), buffer, position);
      } else {
        copy = function.front().addArgument(value.getType(), value.getLoc());
        arguments.push_back(value);
      }
      inside.map(value, copy);
      return copy;
    };
    for (Operation &outermost : function.front())
      outermost.walk([&](Operation *op) {
        for (OpOperand &operand : op->getOpOperands())
          if (!function.getBody().isAncestor(operand.get().getParentRegion()))
            operand.set(bringIn(operand.get(), &outermost));
      });
    return arguments;
  }

  /// The position in `cells` at which `value` is stored as soon as it is known.
  AffineMap getCell(Value value) {
    if (AffineMap known = positions.lookup(value))
      return known;
    int64_t bytes = getElementBytes(value.getType());
    int64_t position = llvm::divideCeil(cellBytes, bytes);
    cellBytes = (position + 1) * bytes;
    if (!cells) {
      b.setInsertionPointToStart(&entry.front());
      cells = allocateOnStack(b, 0);
    }
    auto size = cells.getDefiningOp<LLVM::AllocaOp>().getArraySize();
    size.getDefiningOp<arith::ConstantOp>().setValueAttr(b.getI64IntegerAttr(cellBytes));

    AffineMap map = b.getConstantAffineMap(position);
    b.setInsertionPointAfterValue(value);
    StoreOp::create(b, value, cells, map);
    return positions[value] = map;
  }

  func::FuncOp entry;
  SymbolTable &symbols;
  ImplicitLocOpBuilder b;
  int64_t pieceCount = 0;
  /// Stack memory for the elements that pass from one function to another.
  Value cells;
  int64_t cellBytes = 0;
  DenseMap<Value, AffineMap> positions;
};

struct SplitFunctions : tenon::impl::SplitFunctionsPassBase<SplitFunctions> {
  using Base::Base;

  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (EntryOp entry : getOperation().getOps<EntryOp>()) {
      auto function = symbols.lookup<func::FuncOp>(entry.getFunction());
      Splitter splitter(function, symbols);
      function.walk([&](Block *block) { splitter.split(*block, pieceSize); });
      function.walk([](LoadOp load) {
        if (load->use_empty())
          load.erase();
      });
    }
  }
};
} // namespace
