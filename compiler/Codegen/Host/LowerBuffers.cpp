#include "Codegen/Host/Frame.h"
#include "Codegen/Host/Passes.h"
#include "Codegen/Kernel/Memory.h"
#include "Dialect/Tenon/Extents.h"
#include "Dialect/Tenon/Tenon.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

namespace tenon {
#define GEN_PASS_DEF_LOWERBUFFERSPASS
#include "Codegen/Host/Passes.h.inc"
} // namespace tenon

using namespace mlir;
using namespace tenon;

namespace {

/// One global for each distinct constant.
class Constants {
public:
  explicit Constants(SymbolTable &symbols) : symbols(symbols) {}

  Value getAddress(ImplicitLocOpBuilder &b, ElementsAttr contents) {
    LLVM::GlobalOp &global = globals[contents];
    if (!global) {
      OpBuilder detached(b.getContext());
      global = LLVM::GlobalOp::create(
          detached, b.getLoc(), LLVM::LLVMArrayType::get(b.getI8Type(), 0),
          /*isConstant=*/true, LLVM::Linkage::External,
          "tenon.constant." + std::to_string(globals.size() - 1), Attribute(), /*alignment=*/16);
      global.setVisibility_(LLVM::Visibility::Hidden);
      global->setDiscardableAttr(kContentsAttrName, contents);
      symbols.insert(global);
    }
    return LLVM::AddressOfOp::create(b, global);
  }

  Value getString(ImplicitLocOpBuilder &b, StringRef text) {
    SmallVector<char> bytes(text.begin(), text.end());
    bytes.push_back('\0');
    auto type = RankedTensorType::get(bytes.size(), b.getI8Type());
    return getAddress(b, DenseElementsAttr::getFromRawBuffer(type, bytes));
  }

private:
  SymbolTable &symbols;
  DenseMap<Attribute, LLVM::GlobalOp> globals;
};

/// The entry functions and their pieces, as opposed to the kernels that they run.
class HostFunctions {
public:
  void add(func::FuncOp function, const SymbolTable &symbols) {
    function.walk(
        [&](func::CallOp call) { add(symbols.lookup<func::FuncOp>(call.getCallee()), symbols); });
    bool isFallible = mayFail(function);
    fallible[function.getSymNameAttr()] = isFallible;
  }

  bool contains(func::FuncOp function) const {
    return fallible.contains(function.getSymNameAttr());
  }

  /// Whether `root` calls a native kernel.
  bool mayFail(Operation *root) const {
    auto check = [&](Operation *op) {
      auto call = dyn_cast<func::CallOp>(op);
      return WalkResult(
          failure(call ? fallible.lookup(call.getCalleeAttr().getAttr()) : isa<RunNativeOp>(op)));
    };
    return root->walk(check).wasInterrupted();
  }

private:
  DenseMap<StringAttr, bool> fallible;
};

/// Addresses and extents are computed just before the outermost op that needs them. That keeps
/// them out of loops, yet spares a long function thousands of live values.
class FunctionLowering {
public:
  FunctionLowering(func::FuncOp function, SymbolTable &symbols, Constants &constants,
                   int64_t &siteCount)
      : function(function), symbols(symbols), constants(constants), siteCount(siteCount),
        b(function.getLoc(), function), hoister(b),
        pointerType(LLVM::LLVMPointerType::get(b.getContext())) {}

  /// `entry` is null for any function but an entry function.
  void run(EntryOp entry, const HostFunctions &host) {
    Block &body = function.front();
    size_t bufferCount = entry ? body.getNumArguments() : 0;
    if (entry)
      addTables(entry.getSignature().getNumInputs());
    framePointer = body.addArgument(pointerType, function.getLoc());

    for (Operation *outermost : llvm::to_vector(llvm::make_pointer_range(body))) {
      hoister.setInsertionPoint(outermost);
      frame.emplace(hoister, framePointer);
      addresses.clear();
      mayFail = host.mayFail(outermost);
      if (mayFail)
        fallible.insert(outermost);
      outermost->walk([&](Operation *op) { lower(op, /*isCancellable=*/host.contains(function)); });
    }
    if (entry)
      returnStatus();
    for (Operation *op : llvm::reverse(dead))
      op->erase();
    body.eraseArguments(0, bufferCount);
    TypeRange results = function.getBody().back().getTerminator()->getOperandTypes();
    function.setType(b.getFunctionType(body.getArgumentTypes(), results));
  }

private:
  /// The runtime passes an array of the arguments' addresses and one of the results'.
  void addTables(size_t argumentCount) {
    SmallVector<Value> buffers(function.getArguments());
    Value arguments = function.front().addArgument(pointerType, function.getLoc());
    Value results = function.front().addArgument(pointerType, function.getLoc());
    for (auto [i, buffer] : llvm::enumerate(buffers))
      tableEntries[buffer] =
          i < argumentCount ? std::pair(arguments, i) : std::pair(results, i - argumentCount);
  }

  /// The address of a buffer that is known from the frame alone, or null for any other value.
  Value computeAddress(Value value) {
    if (auto arena = value.getDefiningOp<ArenaOp>()) {
      Value base = frame->loadPointer(offsetof(tenon_frame, arena));
      return addBytes(hoister, base, evaluate(arena.getOffset()));
    }
    if (auto data = value.getDefiningOp<DataOp>()) {
      hoister.setLoc(data.getLoc());
      return constants.getAddress(hoister, data.getValue());
    }
    auto [table, index] = tableEntries.lookup(value);
    if (!table)
      return nullptr;
    return LLVM::LoadOp::create(hoister, pointerType,
                                addBytes(hoister, table, index * sizeof(void *)));
  }

  Value evaluate(AffineMap map) { return frame->evaluate(map.getResult(0)); }

  void lower(Operation *op, bool isCancellable) {
    for (OpOperand &operand : op->getOpOperands()) {
      if (operand.get().getType() != pointerType)
        continue;
      auto [address, isNew] = addresses.try_emplace(operand.get());
      if (isNew)
        address->second = computeAddress(operand.get());
      if (address->second)
        operand.set(address->second);
    }
    b.setInsertionPoint(op);
    b.setLoc(op->getLoc());
    if (auto loop = dyn_cast<scf::WhileOp>(op); loop && isCancellable)
      stopEarly(loop);
    TypeSwitch<Operation *>(op)
        .Case<ArenaOp, DataOp, ExtentOp, RunOp, RunNativeOp, CopyOp, LoadOp, StoreOp>(
            [&](auto typed) {
              replace(typed);
              dead.push_back(op);
            })
        .Case([&](func::CallOp call) {
          if (!symbols.lookup<func::FuncOp>(call.getCallee()).isExternal())
            call.getOperandsMutable().append(framePointer);
        });
  }

  // Their users compute the addresses.
  void replace(ArenaOp) {}
  void replace(DataOp) {}

  void replace(ExtentOp extent) { extent.replaceAllUsesWith(evaluate(extent.getExpression())); }

  void replace(RunOp run) {
    SmallVector<Value> arguments(run.getOperands());
    arguments.push_back(framePointer);
    func::CallOp::create(b, run.getKernelAttr(), TypeRange(), arguments);
  }

  void replace(RunNativeOp run) {
    FunctionType signature = run.getSignature();
    auto atEnd = OpBuilder::atBlockEnd(function->getBlock());
    SiteOp::create(atEnd, run.getLoc(), run.getSubject(), run.getKernel(), run.getConfig(),
                   signature);

    Value null = LLVM::ZeroOp::create(b, pointerType);
    SmallVector<Value> buffers;
    SmallVector<AffineExpr> extents;
    auto next = run.getBuffers().begin();
    for (Type type : llvm::concat<const Type>(signature.getInputs(), signature.getResults())) {
      buffers.push_back(isa<NoneType>(type) ? null : *next++);
      if (!isa<NoneType>(type))
        llvm::append_range(extents, getExtents(type));
    }
    Value sizes = null;
    if (!llvm::all_of(extents, llvm::IsaPred<AffineConstantExpr>))
      sizes = storeWords(
          llvm::map_to_vector(extents, [&](AffineExpr extent) { return frame->evaluate(extent); }));
    callRuntime(b, symbols, "tenon_call_kernel", LLVM::LLVMVoidType::get(b.getContext()),
                {framePointer, arith::ConstantIntOp::create(b, siteCount++, 64),
                 storeWords(buffers), sizes});
  }

  /// An array on the stack of pointers or of i64s.
  Value storeWords(ValueRange words) {
    Value array = allocateOnStack(b, words.size() * sizeof(int64_t));
    for (auto [i, word] : llvm::enumerate(words))
      LLVM::StoreOp::create(b, word, addBytes(b, array, i * sizeof(int64_t)));
    return array;
  }

  Value loadStatus() {
    return LLVM::LoadOp::create(b, b.getI32Type(),
                                addBytes(b, framePointer, offsetof(tenon_frame, status)));
  }

  Value isZero(Value word) {
    return arith::CmpIOp::create(b, arith::CmpIPredicate::eq, word,
                                 arith::ConstantIntOp::create(b, 0, 32));
  }

  void replace(CopyOp copy) {
    Value bytes = evaluate(copy.getBytes());
    if (copy.getMayCoincide()) {
      Value differ =
          LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::ne, copy.getTarget(), copy.getSource());
      bytes = arith::SelectOp::create(b, differ, bytes, arith::ConstantIntOp::create(b, 0, 64));
    }
    // The runtime shares out no less than this, and LLVM inlines a short copy.
    constexpr int64_t kSharedBytes = 1 << 18;
    if (AffineMap size = copy.getBytes();
        size.isSingleConstant() && size.getSingleConstantResult() < kSharedBytes)
      LLVM::MemcpyOp::create(b, copy.getTarget(), copy.getSource(), bytes, /*isVolatile=*/false);
    else
      callRuntime(b, symbols, "tenon_copy", LLVM::LLVMVoidType::get(b.getContext()),
                  {framePointer, copy.getTarget(), copy.getSource(), bytes});
  }

  void replace(LoadOp load) {
    load.replaceAllUsesWith(
        emitLoad(b, load.getBuffer(), evaluate(load.getPosition()), load.getType()));
  }

  void replace(StoreOp store) {
    emitStore(b, store.getValue(), store.getBuffer(), evaluate(store.getPosition()),
              store.getValue().getType());
  }

  /// Ends the loop once the call is cancelled or a native kernel has failed. What follows it runs
  /// on as usual, but for native kernels; no access to memory depends on values making sense.
  void stopEarly(scf::WhileOp loop) {
    Value flag = frame->loadPointer(offsetof(tenon_frame, cancel));
    scf::ConditionOp condition = loop.getConditionOp();
    b.setInsertionPoint(condition);
    auto isRaised = LLVM::LoadOp::create(b, b.getI32Type(), flag, /*alignment=*/4);
    isRaised.setOrdering(LLVM::AtomicOrdering::monotonic);
    Value mayGoOn = isZero(isRaised);
    if (mayFail)
      mayGoOn = arith::AndIOp::create(b, mayGoOn, isZero(loadStatus()));
    condition.getConditionMutable().assign(
        arith::AndIOp::create(b, condition.getCondition(), mayGoOn));
  }

  void returnStatus() {
    Operation *terminator = function.front().getTerminator();
    b.setInsertionPoint(terminator);
    terminator->setOperands(Value(arith::ConstantIntOp::create(b, TENON_OK, 32)));
    // From the end, so that each op moves to another block only once.
    for (Operation *op :
         llvm::to_vector(llvm::make_pointer_range(llvm::reverse(function.front())))) {
      if (auto check = dyn_cast<CheckOp>(op))
        returnIfFailed(check);
      else if (fallible.contains(op))
        returnIfKernelFailed(op);
    }
  }

  void returnIfKernelFailed(Operation *last) {
    Block *head = last->getBlock();
    Block *tail = head->splitBlock(last->getNextNode());
    b.setLoc(last->getLoc());
    Block *failure = b.createBlock(tail);
    func::ReturnOp::create(b, loadStatus());
    b.setInsertionPointToEnd(head);
    cf::CondBranchOp::create(b, isZero(loadStatus()), tail, failure);
  }

  void returnIfFailed(CheckOp check) {
    Block *head = check->getBlock();
    Block *tail = head->splitBlock(check);
    b.setLoc(check.getLoc());
    Block *failure = b.createBlock(tail);
    ValueRange values = check.getValues();
    Value array = storeWords(values);
    LLVM::CallOp status = callRuntime(b, symbols, "tenon_fail_check", b.getI32Type(),
                                      {framePointer, constants.getString(b, check.getMessage()),
                                       array, arith::ConstantIntOp::create(b, values.size(), 64)});
    func::ReturnOp::create(b, status.getResult());
    b.setInsertionPointToEnd(head);
    cf::CondBranchOp::create(b, check.getCondition(), tail, failure);
    check.erase();
  }

  func::FuncOp function;
  SymbolTable &symbols;
  Constants &constants;
  int64_t &siteCount;
  ImplicitLocOpBuilder b, hoister;
  Type pointerType;
  Value framePointer;
  DenseMap<Value, std::pair<Value, size_t>> tableEntries;
  SmallVector<Operation *> dead;
  /// The outermost ops that call native kernels.
  DenseSet<Operation *> fallible;
  /// These three hold for the current outermost op.
  bool mayFail = false;
  std::optional<Frame> frame;
  DenseMap<Value, Value> addresses;
};

struct LowerBuffers : tenon::impl::LowerBuffersPassBase<LowerBuffers> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    SymbolTable symbols(module);
    Constants constants(symbols);
    int64_t siteCount = 0;
    DenseMap<StringRef, EntryOp> entries;
    HostFunctions host;
    for (EntryOp entry : module.getOps<EntryOp>()) {
      entries[entry.getFunction()] = entry;
      host.add(symbols.lookup<func::FuncOp>(entry.getFunction()), symbols);
    }
    for (auto function : module.getOps<func::FuncOp>()) {
      if (function.isExternal())
        continue;
      SmallVector<DictionaryAttr> attributes;
      function.getAllArgAttrs(attributes);
      FunctionLowering(function, symbols, constants, siteCount)
          .run(entries.lookup(function.getSymName()), host);
      attributes.resize(function.getNumArguments());
      function.setAllArgAttrs(attributes);
    }
  }
};

} // namespace
