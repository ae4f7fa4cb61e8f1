#include "Codegen/Host/Frame.h"
#include "Codegen/Kernel/Memory.h"
#include "Dialect/Tenon/Extents.h"
#include "Dialect/Tenon/Tenon.h"
#include "Targets/Cpu/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/RegionUtils.h"

namespace tenon {
#define GEN_PASS_DEF_LOWERPARALLELPASS
#include "Targets/Cpu/Passes.h.inc"
} // namespace tenon

using namespace mlir;
using namespace tenon;

static bool isPointer(Value value) { return isa<LLVM::LLVMPointerType>(value.getType()); }

/// Whether `pointer` is the only way to what it points at, among pointers of which this holds.
static bool isUnique(Value pointer) {
  auto argument = dyn_cast<BlockArgument>(pointer);
  if (!argument)
    return isa<ScratchOp, LLVM::AllocaOp>(pointer.getDefiningOp());
  auto function = dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp());
  return function &&
         function.getArgAttr(argument.getArgNumber(), LLVM::LLVMDialect::getNoAliasAttrName());
}

static bool isKernelArgument(Value pointer) {
  auto argument = dyn_cast<BlockArgument>(pointer);
  return argument && isa<func::FuncOp>(argument.getOwner()->getParentOp());
}

static int64_t getWidth(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.getNumElements() : 1;
}

/// Passes what `region` uses from above as further arguments, and returns those values. Upstream's
/// makeRegionIsolatedFromAbove misses the uses in nested regions.
static SmallVector<Value> isolate(Region &region) {
  SmallVector<Value> captured;
  auto builder = OpBuilder::atBlockBegin(&region.front());
  IRMapping inside;
  std::function<void(Value)> bringIn = [&](Value value) {
    if (inside.contains(value))
      return;
    // Constants stay visible to LLVM, and addresses keep their bases.
    Operation *source = value.getDefiningOp();
    if (source && (source->hasTrait<OpTrait::ConstantLike>() ||
                   isa<LLVM::GEPOp, vector::BroadcastOp>(source))) {
      llvm::for_each(source->getOperands(), bringIn);
      builder.clone(*source, inside);
    } else {
      captured.push_back(value);
      inside.map(value, region.addArgument(value.getType(), value.getLoc()));
    }
  };
  SetVector<Value> used;
  getUsedValuesDefinedAbove(region, region, used);
  for (Value value : used) {
    bringIn(value);
    replaceAllUsesInRegionWith(value, inside.lookup(value), region);
  }
  return captured;
}

namespace {

/// The stack memory through which a kernel hands values to its tasks.
class Closure {
public:
  explicit Closure(ValueRange values) : values(values) {
    for (Value value : values) {
      offsets.push_back(size);
      Type element = getElementTypeOrSelf(value);
      bool isWord = isPointer(value) || element.isIndex();
      size += llvm::alignTo(isWord ? 8 : getElementBytes(element) * getWidth(value.getType()), 8);
    }
  }

  Value pack(ImplicitLocOpBuilder &b) const {
    Value closure = allocateOnStack(b, size);
    for (auto [original, offset] : llvm::zip(values, offsets)) {
      Value field = addBytes(b, closure, offset), value = original;
      if (value.getType().isIndex())
        value = arith::IndexCastOp::create(b, b.getI64Type(), value);
      if (isPointer(value))
        LLVM::StoreOp::create(b, value, field);
      else
        emitStore(b, value, field, arith::ConstantIntOp::create(b, 0, 64),
                  getElementTypeOrSelf(value));
    }
    return closure;
  }

  Value unpack(ImplicitLocOpBuilder &b, Value closure, size_t i) const {
    Value field = addBytes(b, closure, offsets[i]);
    Type type = values[i].getType();
    if (isPointer(values[i]))
      return LLVM::LoadOp::create(b, type, field);
    if (type.isIndex())
      return arith::IndexCastOp::create(b, type, LLVM::LoadOp::create(b, b.getI64Type(), field));
    Value value = emitLoad(b, field, arith::ConstantIntOp::create(b, 0, 64),
                           getElementTypeOrSelf(type), getWidth(type));
    return value.getType() == type ? value : vector::BroadcastOp::create(b, type, value);
  }

private:
  SmallVector<Value> values;
  SmallVector<int64_t> offsets;
  int64_t size = 0;
};

/// Scratch ops, side by side.
struct ScratchLayout {
  explicit ScratchLayout(Operation *scope) : size(getAffineConstantExpr(0, scope->getContext())) {
    scope->walk([&](ScratchOp op) {
      offsets.emplace_back(op, size);
      size = size + op.getBytes().getResult(0).ceilDiv(TENON_WORKSPACE_ALIGNMENT) *
                        TENON_WORKSPACE_ALIGNMENT;
    });
  }

  SmallVector<std::pair<ScratchOp, AffineExpr>> offsets;
  AffineExpr size;
};

/// A parallel body becomes two functions. The task has the signature that executors call, and
/// finds the pointers. The body takes them as arguments, since only arguments can be `noalias`.
class Outliner {
public:
  Outliner(ParallelOp op, func::FuncOp kernel, SymbolTable &symbols)
      : op(op), kernel(kernel), symbols(symbols), b(op.getLoc(), op),
        pointerType(LLVM::LLVMPointerType::get(op.getContext())) {}

  /// Returns the scratch bytes that each task needs.
  AffineExpr run() {
    SmallVector<Value> captured = isolate(op.getRegion());
    Value frame = kernel.getArguments().back();
    SmallVector<Value> fields = captured;
    fields.push_back(frame);
    Closure closure(fields);
    ScratchLayout scratch(op);

    func::FuncOp body = createBody(captured, closure, scratch);
    LLVM::LLVMFuncOp task = createTask(body, captured, closure, scratch);
    b.setInsertionPoint(op);
    callRuntime(b, symbols, "tenon_parallel", LLVM::LLVMVoidType::get(b.getContext()),
                {frame, op.getCount(), LLVM::AddressOfOp::create(b, task), closure.pack(b)});
    op.erase();
    return scratch.size;
  }

private:
  /// Takes the task's number, the captured pointers, the closure and the scratch pointers.
  func::FuncOp createBody(ArrayRef<Value> captured, const Closure &closure,
                          const ScratchLayout &scratch) {
    b.setInsertionPoint(kernel);
    auto body =
        func::FuncOp::create(b, (kernel.getSymName() + ".body").str(), b.getFunctionType({}, {}));
    body.setPrivate();
    symbols.insert(body);
    body.getBody().takeBody(op.getRegion());
    Block &block = body.front();
    block.getTerminator()->erase();
    b.setInsertionPointToEnd(&block);
    func::ReturnOp::create(b);

    b.setInsertionPointToStart(&block);
    Value closurePointer = block.addArgument(pointerType, b.getLoc());
    for (auto [i, value] : llvm::enumerate(captured))
      if (!isPointer(value))
        block.getArgument(i + 1).replaceAllUsesWith(closure.unpack(b, closurePointer, i));
    block.eraseArguments([](BlockArgument a) { return a.getArgNumber() != 0 && !isPointer(a); });
    for (ScratchOp memory : llvm::make_first_range(scratch.offsets)) {
      memory.replaceAllUsesWith(Value(block.addArgument(pointerType, memory.getLoc())));
      memory.erase();
    }
    body.setType(b.getFunctionType(block.getArgumentTypes(), {}));
    // An argument without the attribute overlaps only others without it.
    SmallVector<Value> pointers = llvm::filter_to_vector<6>(captured, isPointer);
    if (!llvm::all_of(pointers, [](Value p) { return isUnique(p) || isKernelArgument(p); }))
      return body;
    for (unsigned i = 1; i < block.getNumArguments(); ++i)
      if (i > pointers.size() || isUnique(pointers[i - 1]))
        body.setArgAttr(i, LLVM::LLVMDialect::getNoAliasAttrName(), b.getUnitAttr());
    return body;
  }

  LLVM::LLVMFuncOp createTask(func::FuncOp body, ArrayRef<Value> captured, const Closure &closure,
                              const ScratchLayout &scratch) {
    b.setInsertionPoint(kernel);
    auto task = LLVM::LLVMFuncOp::create(
        b, (kernel.getSymName() + ".task").str(),
        LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(b.getContext()),
                                    {pointerType, b.getI64Type(), b.getI32Type()}));
    symbols.insert(task);
    b.setInsertionPointToStart(task.addEntryBlock(b));
    Value closurePointer = task.getArgument(0);
    SmallVector<Value> arguments = {task.getArgument(1)};
    for (auto [i, value] : llvm::enumerate(captured))
      if (isPointer(value))
        arguments.push_back(closure.unpack(b, closurePointer, i));
    arguments.push_back(closurePointer);
    if (!scratch.offsets.empty()) {
      Frame frame(b, closure.unpack(b, closurePointer, captured.size()));
      Value worker = arith::ExtUIOp::create(b, b.getI64Type(), task.getArgument(2));
      Value start = arith::MulIOp::create(
          b, worker, frame.loadInteger(offsetof(tenon_frame, task_scratch_bytes)));
      Value own = addBytes(b, frame.loadPointer(offsetof(tenon_frame, task_scratch)), start);
      for (AffineExpr offset : llvm::make_second_range(scratch.offsets))
        arguments.push_back(addBytes(b, own, frame.evaluate(offset)));
    }
    func::CallOp::create(b, body, arguments);
    LLVM::ReturnOp::create(b, ValueRange());
    return task;
  }

  ParallelOp op;
  func::FuncOp kernel;
  SymbolTable &symbols;
  ImplicitLocOpBuilder b;
  Type pointerType;
};

} // namespace

/// The scratch bytes of a kernel, and of each of its tasks.
using Needs = std::array<AffineExpr, 2>;

static AffineExpr getEnoughForBoth(AffineExpr a, AffineExpr b) {
  auto first = dyn_cast<AffineConstantExpr>(a), second = dyn_cast<AffineConstantExpr>(b);
  return !first || !second ? a + b : first.getValue() < second.getValue() ? b : a;
}

/// A task that runs whole kernels gives them a frame with one thread, and scratch of its own.
static void lendOwnFrame(ParallelOp op, Value frame, const DenseMap<StringRef, Needs> &needs) {
  auto b = ImplicitLocOpBuilder::atBlockBegin(op.getLoc(), op.getBody());
  Needs most;
  most.fill(b.getAffineConstantExpr(0));
  bool runsKernels = false;
  op.walk([&](func::CallOp call) {
    if (auto found = needs.find(call.getCallee());
        found != needs.end() && llvm::is_contained(call.getOperands(), frame)) {
      runsKernels = true;
      for (auto [bytes, needed] : llvm::zip_equal(most, found->second))
        bytes = getEnoughForBoth(bytes, needed);
    }
  });
  if (!runsKernels)
    return;
  Value size = arith::ConstantIntOp::create(b, sizeof(tenon_frame), 64);
  Value own = LLVM::AllocaOp::create(b, frame.getType(), b.getI8Type(), size, /*alignment=*/16);
  replaceAllUsesInRegionWith(frame, own, op.getRegion());
  LLVM::MemcpyOp::create(b, own, frame, size, /*isVolatile=*/false);
  auto set = [&](size_t field, Value value) {
    LLVM::StoreOp::create(b, value, addBytes(b, own, field));
  };
  set(offsetof(tenon_frame, threads), arith::ConstantIntOp::create(b, 1, 32));
  set(offsetof(tenon_frame, shared_scratch),
      ScratchOp::create(b, frame.getType(), getExtentMap(most[0])));
  set(offsetof(tenon_frame, task_scratch),
      ScratchOp::create(b, frame.getType(), getExtentMap(most[1])));
}

static void inlineOnlyTask(ParallelOp op) {
  IRRewriter rewriter(op);
  rewriter.eraseOp(op.getBody()->getTerminator());
  rewriter.inlineBlockBefore(op.getBody(), op,
                             Value(arith::ConstantIntOp::create(rewriter, op.getLoc(), 0, 64)));
  rewriter.eraseOp(op);
}

/// Returns the scratch bytes that the kernel needs.
static AffineExpr lowerSharedScratch(func::FuncOp kernel) {
  ScratchLayout scratch(kernel);
  for (auto [op, offset] : scratch.offsets) {
    auto b = ImplicitLocOpBuilder::atBlockBegin(op.getLoc(), &kernel.front());
    Frame frame(b, kernel.getArguments().back());
    Value base = frame.loadPointer(offsetof(tenon_frame, shared_scratch));
    op.replaceAllUsesWith(addBytes(b, base, frame.evaluate(offset)));
    op.erase();
  }
  return scratch.size;
}

/// LLVM reserves an alloca outside the entry block anew each time that it runs.
static void hoistAllocas(func::FuncOp function) {
  function.walk([&](LLVM::AllocaOp alloca) {
    if (alloca->getBlock() == &function.front() ||
        !matchPattern(alloca.getArraySize(), m_Constant()))
      return;
    auto builder = OpBuilder::atBlockBegin(&function.front());
    Operation *size = builder.clone(*alloca.getArraySize().getDefiningOp());
    alloca.getArraySizeMutable().assign(size->getResult(0));
    alloca->moveAfter(size);
  });
}

static std::optional<AffineMap> getSizes(llvm::SetVector<AffineExpr> &sizes) {
  sizes.remove_if([](AffineExpr size) { return size == 0; });
  return sizes.empty() ? std::nullopt : std::optional(getExtentMap(sizes.getArrayRef()));
}

namespace {
struct LowerParallel : tenon::impl::LowerParallelPassBase<LowerParallel> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    SymbolTable symbols(module);
    llvm::SetVector<AffineExpr> sharedSizes, taskSizes;
    // Kernels come before the functions that run them in tasks.
    DenseMap<StringRef, Needs> needs;
    for (auto kernel : module.getOps<func::FuncOp>()) {
      AffineExpr perTask = getAffineConstantExpr(0, &getContext());
      kernel.walk([&](ParallelOp op) {
        if (matchPattern(op.getCount(), m_One()))
          return inlineOnlyTask(op);
        lendOwnFrame(op, kernel.getArguments().back(), needs);
        AffineExpr bytes = Outliner(op, kernel, symbols).run();
        taskSizes.insert(bytes);
        perTask = getEnoughForBoth(perTask, bytes);
      });
      AffineExpr shared = lowerSharedScratch(kernel);
      sharedSizes.insert(shared);
      needs[kernel.getSymName()] = {shared, perTask};
    }
    for (auto function : module.getOps<func::FuncOp>())
      hoistAllocas(function);
    for (EntryOp entry : module.getOps<EntryOp>()) {
      entry.setSharedScratch(getSizes(sharedSizes));
      entry.setTaskScratch(getSizes(taskSizes));
    }
  }
};
} // namespace
