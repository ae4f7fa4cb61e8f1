// KernelBuilder's loads and stores.
#include "Codegen/Kernel/Gathers.h"
#include "Codegen/Kernel/KernelBuilder.h"
#include "Codegen/Kernel/Memory.h"
#include "Codegen/Kernel/Shuffles.h"
#include "Core/Ops/Invariant.h"
#include "Dialect/Tenon/Extents.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace tenon;

/// Lanes whose elements lie within this many vectors are loaded together and shuffled.
static constexpr int64_t kMaxShuffledVectors = 4;
/// Only whole cache lines are streamed.
static constexpr int64_t kLineBytes = 64;

std::optional<SmallVector<int64_t>> KernelBuilder::getLanePattern(const Index &offset) {
  int64_t width = offset.getWidth();
  Index lanes = indices.lanes(width);
  std::optional<int64_t> stride = offset.getStride(lanes);
  Index first = offset.substitute(lanes, 0);
  SmallVector<int64_t> pattern;
  for (int64_t lane = 0; lane < width; ++lane) {
    std::optional<int64_t> distance =
        stride ? *stride * lane : (offset.substitute(lanes, lane) - first).getConstant();
    if (!distance)
      return std::nullopt;
    pattern.push_back(*distance);
  }
  return pattern;
}

Values KernelBuilder::emitLaneOffsets(const Index &offset) {
  int64_t width = offset.getWidth();
  // Scalar arithmetic is cheaper than taking a vector apart, unless it repeats a lookup's work.
  bool hasLookup = false;
  offset.walk([&](const Atom &atom) { hasLookup |= atom.kind == Atom::Lookup && atom.width > 1; });
  Values offsets;
  for (int64_t lane = 0; lane < width; ++lane)
    offsets.push_back(hasLookup ? pickLanes(emit(offset), lane)
                                : emit(offset.substitute(indices.lanes(width), lane)));
  return offsets;
}

bool KernelBuilder::hasMaskedLoads(Type element) const {
  return !target.isAArch64() && !isa<ComplexType>(element) &&
         target.vectorBytes >= (getElementBytes(element) >= 4 ? 32 : 64);
}

static Value emitAddress(KernelBuilder &b, Value pointer, const Index &offset, Type element) {
  return LLVM::GEPOp::create(b, pointer.getType(), getStorageType(element), pointer,
                             ValueRange(b.emit(offset)));
}

/// A vector of `width` booleans, of which the first `count` are true.
static Value emitPrefixMask(KernelBuilder &b, int64_t count, int64_t width) {
  SmallVector<bool> bits(count, true);
  bits.resize(width, false);
  return arith::ConstantOp::create(b, cast<TypedAttr>(b.getBoolVectorAttr(bits)));
}

Value KernelBuilder::emitActiveMask(int64_t width) {
  // Bytes, since a register of them holds the lanes of any other.
  Type bytes = getVectorType(getI8Type(), width);
  return arith::CmpIOp::create(
      *this, arith::CmpIPredicate::ult,
      arith::TruncIOp::create(*this, bytes, emit(indices.lanes(width))),
      splat(arith::TruncIOp::create(*this, getI8Type(), emit(*activeLanes)), width));
}

Value KernelBuilder::loadWhere(Value mask, Value pointer, const Index &first, Type element) {
  if (activeLanes)
    mask = arith::AndIOp::create(*this, mask, emitActiveMask(getWidth(mask)));
  auto type = VectorType::get(getWidth(mask), getStorageType(element));
  Value zeros = arith::ConstantOp::create(*this, getZeroAttr(type));
  return fromStorage(*this,
                     LLVM::MaskedLoadOp::create(*this, type,
                                                emitAddress(*this, pointer, first, element), mask,
                                                zeros, uint32_t(getElementBytes(element))),
                     element);
}

int64_t KernelBuilder::getMaskedWidth(int64_t count, Type element) const {
  // Only AVX-512 masks its stores as cheaply as its loads.
  if (!masksEdges || target.vectorBytes < 64 || !hasMaskedLoads(element))
    return 0;
  int64_t rest = count % (target.vectorBytes / getElementBytes(element));
  return llvm::popcount(uint64_t(rest)) > 1 ? int64_t(llvm::PowerOf2Ceil(count)) : 0;
}

Value KernelBuilder::loadRun(Value pointer, const Index &first, Type element, int64_t count) {
  if (activeLanes && count > 1)
    return loadWhere(emitPrefixMask(*this, count, count), pointer, first, element);
  int64_t width = getMaskedWidth(count, element);
  if (width == 0)
    return emitLoad(*this, pointer, emit(first), element, count);
  return pickLanes(loadWhere(emitPrefixMask(*this, count, width), pointer, first, element),
                   llvm::to_vector(llvm::seq(count)));
}

static void storeWhere(KernelBuilder &b, Value mask, Value value, Value address, Type element) {
  SmallVector<int64_t> lanes = llvm::to_vector(llvm::seq(getWidth(value)));
  lanes.resize(getWidth(mask), /*any lane*/ -1);
  LLVM::MaskedStoreOp::create(b, b.pickLanes(toStorage(b, value, element), lanes), address, mask,
                              uint32_t(getElementBytes(element)));
}

/// Whether an address is aligned is known only at run time, since it may be the caller's.
static void stream(KernelBuilder &b, Value value, Value address, Type element) {
  auto store = [&](bool isStreamed) {
    return [&, isStreamed] {
      emitStore(b, value, address, b.emit(0), element);
      if (auto op = cast<LLVM::StoreOp>(b.getInsertionBlock()->back()); isStreamed) {
        op.setAlignment(kLineBytes);
        op.setNontemporal(true);
      }
      return Values();
    };
  };
  Value bits = LLVM::PtrToIntOp::create(b, b.getI64Type(), address);
  Value isAligned =
      arith::CmpIOp::create(b, arith::CmpIPredicate::eq,
                            arith::AndIOp::create(b, bits, b.emit(kLineBytes - 1)), b.emit(0));
  b.branch(isAligned, {}, store(true), store(false));
}

void KernelBuilder::finishStreaming() {
  LLVM::CallIntrinsicOp::create(*this, getStringAttr("llvm.x86.sse.sfence"), ValueRange());
}

void KernelBuilder::storeRun(Value value, Value pointer, const Index &first, Type element) {
  int64_t count = getWidth(value), width = getMaskedWidth(count, element);
  auto address = [&] { return emitAddress(*this, pointer, first, element); };
  if (activeLanes && count > 1)
    storeWhere(*this, emitActiveMask(count), value, address(), element);
  else if (width != 0)
    storeWhere(*this, emitPrefixMask(*this, count, width), value, address(), element);
  else if (streams && count * getElementBytes(element) % kLineBytes == 0)
    stream(*this, value, address(), element);
  else
    emitStore(*this, value, pointer, emit(first), element);
}

Value KernelBuilder::load(Value pointer, const Index &offset, Type element) {
  int64_t width = offset.getWidth();
  if (std::optional<SmallVector<int64_t>> pattern = getLanePattern(offset)) {
    int64_t lowest = *llvm::min_element(*pattern), span = *llvm::max_element(*pattern) - lowest + 1;
    int64_t vectors = llvm::divideCeilSigned(span, width);
    if (vectors <= kMaxShuffledVectors || isShuffledStride(target, vectors, element, width)) {
      observe(offset, Observer::Whole);
      Index start = offset.substitute(indices.lanes(width), 0) + lowest;
      for (int64_t &lane : *pattern)
        lane -= lowest;
      if (vectors == 1) {
        Value loaded = loadRun(pointer, start, element, span);
        return llvm::equal(*pattern, llvm::seq(width)) ? loaded : pickLanes(loaded, *pattern);
      }
      // The last vector overlaps the one before, and so ends with the span.
      Values pieces;
      for (int64_t piece : llvm::seq(vectors))
        pieces.push_back(
            loadRun(pointer, start + std::min(piece * width, span - width), element, width));
      for (int64_t &lane : *pattern)
        lane += lane >= (vectors - 1) * width ? vectors * width - span : 0;
      return takeLanes(*this, pieces, *pattern);
    }
  }
  if (Value chosen = loadAndChoose(*this, pointer, offset, element))
    return chosen;
  observe(offset, Observer::LaneLoad);
  if (Value gathered = gatherLanes(*this, pointer, offset, element))
    return gathered;
  Values elements = llvm::map_to_vector(
      emitLaneOffsets(offset), [&](Value lane) { return emitLoad(*this, pointer, lane, element); });
  return joinLanes(*this, elements);
}

void KernelBuilder::store(Value value, Value pointer, const Index &offset, Type element) {
  int64_t width = offset.getWidth();
  Index lanes = indices.lanes(width);
  std::optional<int64_t> stride = offset.getStride(lanes);
  value = splat(value, width);
  ensure(getWidth(value) == width, getLoc(), "an address for each lane that is stored");
  if (width == 1 || stride == 1 || stride == -1) {
    observe(offset, Observer::Whole);
    if (stride == -1)
      value = pickLanes(value, llvm::to_vector(llvm::reverse(llvm::seq(width))));
    return storeRun(value, pointer, offset.substitute(lanes, stride == -1 ? width - 1 : 0),
                    element);
  }
  if (stride && joining == getInsertionBlock())
    return waiting.push_back({value, pointer, offset, element});
  storeLanes(value, pointer, offset, element);
}

void KernelBuilder::storeLanes(Value value, Value pointer, const Index &offset, Type element) {
  observe(offset, Observer::LaneStore);
  for (auto [lane, laneOffset] : llvm::enumerate(emitLaneOffsets(offset)))
    emitStore(*this, pickLanes(value, int64_t(lane)), pointer, laneOffset, element);
}

void KernelBuilder::storeTogether(ArrayRef<WaitingStore> stores) {
  const auto &[_, pointer, offset, element] = stores.front();
  int64_t count = stores.size(), width = offset.getWidth();
  Index lanes = indices.lanes(width);
  bool leavesNoGaps = offset.getStride(lanes) == count;
  if (count == 1 || (!leavesNoGaps && count > width)) {
    for (const WaitingStore &store : stores)
      storeLanes(store.value, pointer, store.offset, element);
    return;
  }
  for (const WaitingStore &store : stores)
    observe(store.offset, Observer::Whole);
  Values pieces = interleave(*this, llvm::map_to_vector(stores, std::mem_fn(&WaitingStore::value)));
  if (leavesNoGaps) {
    for (auto [number, piece] : llvm::enumerate(pieces))
      storeRun(piece, pointer, offset.substitute(lanes, 0) + int64_t(number) * width, element);
    return;
  }
  for (int64_t lane : llvm::seq(width))
    storeRun(takeLanes(*this, pieces, llvm::to_vector(llvm::seq(lane * count, (lane + 1) * count))),
             pointer, offset.substitute(lanes, lane), element);
}

void KernelBuilder::joinStores(function_ref<void()> body) {
  {
    llvm::SaveAndRestore here(joining, getInsertionBlock());
    body();
  }
  std::vector<WaitingStore> stores = std::exchange(waiting, {});
  while (!stores.empty()) {
    SmallVector<WaitingStore> run = {stores.front()};
    stores.erase(stores.begin());
    auto extends = [&](const WaitingStore &store) {
      return store.pointer == run.back().pointer && store.offset == run.back().offset + 1;
    };
    for (auto next = llvm::find_if(stores, extends); next != stores.end();
         next = llvm::find_if(stores, extends)) {
      run.push_back(*next);
      stores.erase(next);
    }
    storeTogether(run);
  }
}
