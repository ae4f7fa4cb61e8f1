// Upstream's lowering would give elements its own form in memory and call malloc. A kernel must use
// Tenon's form, and allocate nothing.
#include "Codegen/Kernel/Memory.h"
#include "Core/Scalar/ElementOps.h"
#include "Dialect/Tenon/Extents.h"
#include "Dialect/Tenon/Tenon.h"
#include "Targets/Cpu/Foreign/Foreign.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/DialectConversion.h"

using namespace mlir;
using namespace tenon;

static bool isMemRef(Type type) { return isa<BaseMemRefType>(type); }

namespace {
class PointerLowering {
public:
  PointerLowering(func::FuncOp function, bool isConfined)
      : function(function), isConfined(isConfined), b(function.getLoc(), function.getContext()),
        pointerType(LLVM::LLVMPointerType::get(function.getContext())) {}

  LogicalResult run() {
    SmallVector<Operation *> ops;
    function.walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (llvm::any_of(op->getOperandTypes(), isMemRef) ||
          llvm::any_of(op->getResultTypes(), isMemRef))
        ops.push_back(op);
    });
    // Control flow and arguments keep their ops, and only change their types in the end.
    SmallVector<Operation *> lowered;
    for (Operation *op : ops) {
      if (isa<scf::SCFDialect>(op->getDialect()) || isa<arith::SelectOp>(op))
        continue;
      b.setInsertionPoint(op);
      b.setLoc(op->getLoc());
      if (failed(lower(op)))
        return failure();
      lowered.push_back(op);
    }
    for (auto [memref, pointer] : llvm::reverse(pointers))
      memref.replaceAllUsesWith(pointer);
    for (Operation *op : llvm::reverse(lowered))
      op->erase();
    retype();
    return success();
  }

private:
  static Type getStoredType(Value memref) {
    Type element = getElementTypeOrSelf(memref);
    return element.isIndex() ? IntegerType::get(memref.getContext(), 64) : element;
  }

  Value cast(Value value, Type type) {
    if (value.getType() == type)
      return value;
    if (type.isIndex() || value.getType().isIndex())
      return arith::IndexCastOp::create(b, type, value);
    return UnrealizedConversionCastOp::create(b, type, value).getResult(0);
  }

  /// The distance in elements from the first of `memref` to that at `index`, as an i64.
  FailureOr<Value> getOffset(Value memref, ArrayRef<OpFoldResult> index) {
    auto type = llvm::cast<MemRefType>(memref.getType());
    Value offset = arith::ConstantIndexOp::create(b, 0);
    for (auto [coordinate, stride] : llvm::zip_equal(index, type.getStridesAndOffset().first)) {
      if (ShapedType::isDynamic(stride))
        return emitError(b.getLoc(), "a foreign kernel's tensor has a stride that is not static");
      Value step =
          arith::MulIOp::create(b, getValueOrCreateConstantIndexOp(b, b.getLoc(), coordinate),
                                arith::ConstantIndexOp::create(b, stride));
      offset = arith::AddIOp::create(b, offset, step);
    }
    return cast(offset, b.getI64Type());
  }

  LogicalResult allocate(Value memref) {
    auto type = llvm::cast<MemRefType>(memref.getType());
    if (!type.hasStaticShape())
      return emitError(b.getLoc(),
                       "a foreign kernel needs memory for a tensor whose size is not static");
    int64_t bytes = type.getNumElements() * getElementBytes(getStoredType(memref));
    pointers[memref] = ScratchOp::create(b, pointerType, b.getConstantAffineMap(bytes));
    return success();
  }

  /// An offset in elements from the first of a memref.
  struct Place {
    Value memref, offset;
  };

  Place inWholeBuffer(Place place) {
    auto view = views.find(place.memref);
    if (view == views.end())
      return place;
    return {view->second.memref, arith::AddIOp::create(b, view->second.offset, place.offset)};
  }

  /// Without an offset, `start` is the first element.
  void noteView(Value view, Place start) {
    if (isConfined)
      views.insert(
          {view, inWholeBuffer({start.memref, start.offset ? start.offset : getNumber(0)})});
  }

  Value getNumber(int64_t number) { return arith::ConstantIntOp::create(b, number, 64); }

  /// Turns off the lanes of `mask` that are not among the `size` elements of their buffer.
  Value confineMask(Value mask, Value offset, int64_t size) {
    int64_t lanes = llvm::cast<VectorType>(mask.getType()).getNumElements();
    Value end = getNumber(size);
    Value room = arith::SubIOp::create(b, end, arith::MinUIOp::create(b, offset, end));
    room = arith::TruncIOp::create(b, b.getI32Type(),
                                   arith::MinUIOp::create(b, room, getNumber(lanes)));
    Value numbers = arith::ConstantOp::create(
        b, b.getI32VectorAttr(llvm::to_vector(llvm::seq<int32_t>(lanes))));
    Value inside = arith::CmpIOp::create(b, arith::CmpIPredicate::slt, numbers,
                                         vector::BroadcastOp::create(b, numbers.getType(), room));
    return arith::AndIOp::create(b, mask, inside);
  }

  /// Where an access of `lanes` elements starts. Confining it may narrow `mask`, if it has one.
  FailureOr<Place> locate(Value memref, ValueRange index, int64_t lanes = 1,
                          Value *mask = nullptr) {
    FailureOr<Value> offset = getOffset(memref, getAsOpFoldResult(index));
    if (failed(offset))
      return failure();
    if (!isConfined)
      return Place{memref, *offset};
    Place place = inWholeBuffer({memref, *offset});
    auto whole = llvm::cast<MemRefType>(place.memref.getType());
    if (!whole.hasStaticShape() || !whole.getLayout().isIdentity() ||
        (!mask && whole.getNumElements() < lanes))
      return emitError(b.getLoc(),
                       "the rules left an access that Tenon cannot keep inside its buffer; "
                       "if you trust them, pass --trust-rules or trust_rules=True");
    if (mask)
      *mask = confineMask(*mask, place.offset, whole.getNumElements());
    else
      place.offset =
          arith::MinUIOp::create(b, place.offset, getNumber(whole.getNumElements() - lanes));
    return place;
  }

  LogicalResult lower(memref::LoadOp op) {
    FailureOr<Place> at = locate(op.getMemRef(), op.getIndices());
    if (succeeded(at))
      op.replaceAllUsesWith(
          cast(emitLoad(b, at->memref, at->offset, getStoredType(op.getMemRef())), op.getType()));
    return at;
  }

  LogicalResult lower(memref::StoreOp op) {
    Type stored = getStoredType(op.getMemRef());
    FailureOr<Place> at = locate(op.getMemRef(), op.getIndices());
    if (succeeded(at))
      emitStore(b, cast(op.getValue(), getScalarType(stored)), at->memref, at->offset, stored);
    return at;
  }

  /// Where the lanes of a vector access start, and their type in memory.
  struct Lanes {
    Value address, mask;
    Type element;
    VectorType stored;
    unsigned alignment;
  };

  template <typename Access>
  FailureOr<Lanes> findLanes(Access op, Value mask = {}) {
    VectorType type = op.getVectorType();
    Type element = op.getMemRefType().getElementType();
    if (type.getRank() > 1 || !element.isSignlessIntOrFloat())
      return emitError(b.getLoc()) << "a foreign kernel cannot load or store a " << type;
    FailureOr<Place> at =
        locate(op.getBase(), op.getIndices(), type.getNumElements(), mask ? &mask : nullptr);
    if (failed(at))
      return failure();
    Type stored = getStorageType(element);
    return Lanes{LLVM::GEPOp::create(b, pointerType, stored, at->memref, at->offset), mask, element,
                 VectorType::get(type.getNumElements(), stored),
                 unsigned(getElementBytes(element))};
  }

  LogicalResult lower(vector::LoadOp op) {
    FailureOr<Lanes> at = findLanes(op);
    if (failed(at))
      return failure();
    Value value = fromStorage(b, LLVM::LoadOp::create(b, at->stored, at->address, at->alignment),
                              at->element);
    if (op.getVectorType().getRank() == 0)
      value = vector::BroadcastOp::create(b, op.getType(), vector::ExtractOp::create(b, value, 0));
    op.replaceAllUsesWith(value);
    return success();
  }

  LogicalResult lower(vector::StoreOp op) {
    FailureOr<Lanes> at = findLanes(op);
    if (failed(at))
      return failure();
    Value value = op.getValueToStore();
    if (op.getVectorType().getRank() == 0)
      value = vector::ExtractOp::create(b, value);
    LLVM::StoreOp::create(b, toStorage(b, value, at->element), at->address, at->alignment);
    return success();
  }

  LogicalResult lower(vector::MaskedLoadOp op) {
    FailureOr<Lanes> at = findLanes(op, op.getMask());
    if (failed(at))
      return failure();
    Value stored =
        LLVM::MaskedLoadOp::create(b, at->stored, at->address, at->mask,
                                   toStorage(b, op.getPassThru(), at->element), at->alignment);
    op.replaceAllUsesWith(fromStorage(b, stored, at->element));
    return success();
  }

  LogicalResult lower(vector::MaskedStoreOp op) {
    FailureOr<Lanes> at = findLanes(op, op.getMask());
    if (succeeded(at))
      LLVM::MaskedStoreOp::create(b, toStorage(b, op.getValueToStore(), at->element), at->address,
                                  at->mask, at->alignment);
    return at;
  }

  LogicalResult lower(memref::SubViewOp op) {
    FailureOr<Value> offset = getOffset(op.getSource(), op.getMixedOffsets());
    if (failed(offset))
      return failure();
    pointers[op] = LLVM::GEPOp::create(b, pointerType, getStorageType(getStoredType(op)),
                                       op.getSource(), *offset);
    noteView(op, {op.getSource(), *offset});
    return success();
  }

  LogicalResult lower(Operation *op) {
    return TypeSwitch<Operation *, LogicalResult>(op)
        .Case<memref::LoadOp, memref::StoreOp, memref::SubViewOp, vector::LoadOp, vector::StoreOp,
              vector::MaskedLoadOp, vector::MaskedStoreOp>([&](auto typed) { return lower(typed); })
        .Case<memref::AllocOp, memref::AllocaOp>([&](auto alloc) { return allocate(alloc); })
        .Case<memref::CastOp, memref::ExpandShapeOp, memref::CollapseShapeOp, memref::ReshapeOp>(
            [&](Operation *view) {
              pointers[view->getResult(0)] = view->getOperand(0);
              noteView(view->getResult(0), {view->getOperand(0)});
              return success();
            })
        .Default([](Operation *other) {
          return emitError(other->getLoc())
                 << "a foreign kernel needs '" << other->getName() << "', which is not supported";
        });
  }

  void retype() {
    auto toPointers = [&](ValueRange values) {
      for (Value value : values)
        if (isMemRef(value.getType()))
          value.setType(pointerType);
    };
    SmallVector<UnrealizedConversionCastOp> casts;
    function.walk([&](Operation *op) {
      toPointers(op->getResults());
      for (Region &region : op->getRegions())
        if (!region.empty())
          toPointers(region.getArguments());
      if (auto signedness = dyn_cast<UnrealizedConversionCastOp>(op))
        casts.push_back(signedness);
    });
    reconcileUnrealizedCasts(casts);
    function.setType(b.getFunctionType(function.front().getArgumentTypes(), {}));
  }

  func::FuncOp function;
  bool isConfined;
  ImplicitLocOpBuilder b;
  Type pointerType;
  llvm::MapVector<Value, Value> pointers;
  /// Where each view starts, in a buffer that is no view.
  DenseMap<Value, Place> views;
};
} // namespace

LogicalResult tenon::lowerMemRefsToPointers(func::FuncOp function, bool isConfined) {
  return PointerLowering(function, isConfined).run();
}
