// The network moves entries of 64 bits: an element's keys above its position, so no two are equal
// and the sort is stable. Read as f64 they are positive normal numbers in the same order, and every
// vector unit has the minimum and maximum of those.
#include "Targets/Cpu/Sort/Network.h"

#include "Targets/Cpu/Loops/LaneSets.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/bit.h"

using namespace mlir;

namespace tenon::sorting {

constexpr int64_t kKeyBits = 32, kPositionBits = 29;
constexpr int64_t kLeastEntry = int64_t(1) << (kKeyBits + kPositionBits);
/// The registers of a block, which is sorted without touching memory.
constexpr int64_t kRegisters = 4;

bool fitsNetwork(ArrayRef<Key> keys, const Index &length) {
  int64_t count = length.getConstant().value_or(0);
  return !keys.empty() && countBits(keys) <= kKeyBits && count >= kKeyWidth &&
         count < (int64_t(1) << kPositionBits) - kKeyWidth;
}

int64_t getMaxNetworkLength(ArrayRef<Key> keys, const Processor &target) {
  // Its time for an element grows with the logarithm of the length squared, and a radix sort's with
  // the bytes of the keys.
  int64_t lanes = target.vectorBytes / 8, bytes = llvm::divideCeil(countBits(keys), 8);
  return 4 * lanes * lanes * bytes * bytes;
}

static int64_t getBlockSize(const Processor &target) { return kRegisters * target.vectorBytes / 8; }

/// With twice as many groups as places, about 1.4 elements for each place pass the bar.
static int64_t countGroups(int64_t places) { return llvm::alignTo(2 * places, kKeyWidth); }

bool repaysSelection(int64_t places, int64_t length) {
  constexpr int64_t kMinGroupSize = 3;
  return length / kMinGroupSize >= countGroups(places);
}

namespace {
class Network {
public:
  Network(Evaluator &b, int64_t capacity)
      : b(b), capacity(capacity), lanes(b.target.vectorBytes / 8),
        blockSize(getBlockSize(b.target)),
        entries(b.scratch((capacity + blockSize) * int64_t(sizeof(int64_t)))) {}

  /// `key` is an i32, or a vector of them.
  void set(const Index &place, Value key, const Index &position) const {
    int64_t width = getWidth(key);
    Value high = arith::ExtUIOp::create(b, getVectorType(b.getI64Type(), width), key);
    high = arith::ShLIOp::create(b, high, b.splat(b.emit(kPositionBits), width));
    b.store(arith::OrIOp::create(b, high, b.splat(b.emit(position + kLeastEntry), width)), entries,
            place, b.getI64Type());
  }

  void sort(const Index &count) const {
    b.store(b.emit(2 * kLeastEntry), entries, count + b.indices.lanes(blockSize), b.getI64Type());
    Index blocks = ceilDiv(count, blockSize);
    changeBlocks(blocks, [&](Values &block) {
      for (int64_t size = 2; size <= blockSize; size *= 2) {
        exchangeWithin(block, size - 1);
        mergeWithin(block, size / 4);
      }
    });
    if (blocks == 1)
      return;
    Value zeros = LLVM::CountLeadingZerosOp::create(b, b.getI64Type(), b.emit(blocks - 1),
                                                    /*is_zero_poison=*/false);
    b.loop(0, Index(64) - b.indices.variable({0, 64}, zeros), [&](const Index &level) {
      exchangeBetween(blocks, level, /*mirrors=*/true);
      b.loop(0, level, [&](const Index &step) {
        exchangeBetween(blocks, level - 1 - step, /*mirrors=*/false);
      });
      changeBlocks(blocks, [&](Values &block) { mergeWithin(block, blockSize / 2); });
    });
  }

  Value getKey(const Index &rank) const {
    return arith::TruncIOp::create(b, b.getI32Type(),
                                   arith::ShRUIOp::create(b, get(rank), b.emit(kPositionBits)));
  }

  Index getPosition(const Index &rank, int64_t length) const {
    return b.indices.variable(
        {0, length - 1}, arith::AndIOp::create(b, get(rank), b.emit((1 << kPositionBits) - 1)));
  }

private:
  /// Neighbouring ranks meet most often, so they lie in different registers and need no shuffle.
  Value get(const Index &rank) const {
    Index inBlock = mod(rank, blockSize);
    return b.load(entries,
                  rank - inBlock + mod(rank, kRegisters) * lanes + floorDiv(inBlock, kRegisters),
                  b.getI64Type());
  }

  Index locate(const Index &block, int64_t number) const {
    return block * blockSize + number * lanes + b.indices.lanes(lanes);
  }
  Value load(const Index &block, int64_t number) const {
    return b.load(entries, locate(block, number), b.getF64Type());
  }
  void store(Value value, const Index &block, int64_t number) const {
    b.store(value, entries, locate(block, number), b.getF64Type());
  }

  Value choose(arith::CmpFPredicate predicate, Value x, Value y) const {
    return b.select(arith::CmpFOp::create(b, predicate, x, y), x, y);
  }
  Value lesser(Value x, Value y) const { return choose(arith::CmpFPredicate::OLT, x, y); }
  Value greater(Value x, Value y) const { return choose(arith::CmpFPredicate::OGT, x, y); }

  /// Lane i of the result is lane `i ^ mask` of `value`.
  Value swapLanes(Value value, int64_t mask) const {
    auto source = [&](int64_t lane) { return lane ^ mask; };
    return mask == 0 ? value : b.pickLanes(value, llvm::map_to_vector(llvm::seq(lanes), source));
  }

  void changeBlocks(const Index &blocks, function_ref<void(Values &)> change) const {
    b.loop(0, blocks, [&](const Index &number) {
      Values block =
          llvm::map_to_vector(llvm::seq(kRegisters), [&](int64_t i) { return load(number, i); });
      change(block);
      for (auto [i, value] : llvm::enumerate(block))
        store(value, number, i);
    });
  }

  /// Puts each rank r in order with rank `r ^ mask`.
  void exchangeWithin(Values &block, int64_t mask) const {
    int64_t laneMask = mask / kRegisters, upper = llvm::bit_floor(uint64_t(laneMask));
    auto sides = llvm::map_to_vector(
        llvm::seq(lanes), [&](int64_t lane) { return lane & upper ? lanes + lane : lane; });
    block = llvm::map_to_vector(llvm::seq(kRegisters), [&](int64_t own) {
      int64_t other = own ^ (mask % kRegisters);
      Value x = block[own], y = swapLanes(block[other], laneMask);
      if (laneMask == 0)
        return own < other ? lesser(x, y) : greater(x, y);
      Value low = lesser(x, y);
      return shuffleLanes(b, low, greater(x, y), sides);
    });
  }

  void mergeWithin(Values &block, int64_t distance) const {
    for (; distance >= 1; distance /= 2)
      exchangeWithin(block, distance);
  }

  /// The same for the blocks whose numbers differ in `bit`, or if it `mirrors` in all bits up to
  /// that one. Blocks past the end would hold the greatest entries, so nothing would move.
  void exchangeBetween(const Index &blocks, const Index &bit, bool mirrors) const {
    int64_t most = llvm::divideCeil(capacity, blockSize);
    auto asIndex = [&](Value value) { return b.indices.variable({0, 2 * most}, value); };
    auto keep = [&](const Index &value, const Index &mask) {
      return asIndex(arith::AndIOp::create(b, b.emit(value), b.emit(mask)));
    };
    Index distance = asIndex(arith::ShLIOp::create(b, b.emit(1), b.emit(bit)));
    Index odd = keep(blocks, distance * 2 - 1);
    b.loop(0, floorDiv(blocks - odd, 2) + max(odd - distance, 0), [&](const Index &pair) {
      Index within = keep(pair, distance - 1), high = pair * 2 - within + distance;
      Index low = mirrors ? high - within * 2 - 1 : high - distance;
      for (int64_t i = 0; i < kRegisters; ++i) {
        int64_t other = mirrors ? kRegisters - 1 - i : i, mask = mirrors ? lanes - 1 : 0;
        Value x = load(low, i), y = swapLanes(load(high, other), mask);
        store(lesser(x, y), low, i);
        store(swapLanes(greater(x, y), mask), high, other);
      }
    });
  }

  Evaluator &b;
  int64_t capacity, lanes, blockSize;
  Value entries;
};
} // namespace

static Value emitKeys(Evaluator &b, ArrayRef<Key> keys, ValueRange elements) {
  return b.convert(emitPackedKeys(b, keys, elements), b.getI64Type(), b.getI32Type());
}

Order emitNetworkSort(Evaluator &b, Reader read, const Columns &columns, int64_t length,
                      ArrayRef<Key> keys) {
  Network network(b, length);
  forVectors(b, length, [&](const Index &positions) {
    Values elements = readVectors(b, read, positions);
    columns.set(positions, elements);
    network.set(positions, emitKeys(b, keys, elements), positions);
  });
  network.sort(length);
  return [network, length](const Index &rank) { return network.getPosition(rank, length); };
}

// The row is dealt into groups. Among the groups' best keys, the one in the last place wanted is a
// bar that enough elements pass, and few more. Only those are sorted. If many pass after all, as in
// a row whose period divides the number of groups, the best of them so far raise the bar.
Order emitNetworkSelection(Evaluator &b, Reader read, int64_t length, int64_t places,
                           ArrayRef<Key> keys) {
  // What has passed is counted after so many vectors.
  constexpr int64_t kChunkVectors = 64;
  Type i32 = b.getI32Type();
  Index lanes = b.indices.lanes(kKeyWidth);
  int64_t groups = countGroups(places), vectors = llvm::divideCeil(length, kKeyWidth);
  int64_t kept = llvm::alignTo(places, getBlockSize(b.target)), tooMany = 3 * kept;
  int64_t capacity = std::min(vectors * kKeyWidth, tooMany + kChunkVectors * kKeyWidth);
  Network network(b, capacity);
  Value memory = b.scratch((length + kKeyWidth) * int64_t(sizeof(int32_t)));
  Value worst = b.splat(arith::ConstantIntOp::create(b, i32, -1), kKeyWidth);
  b.store(worst, memory, lanes + length, i32);
  forVectors(b, length, [&](const Index &positions) {
    b.store(emitKeys(b, keys, readVectors(b, read, positions)), memory, positions, i32);
  });

  auto takeBestOfGroups = [&]() -> Values {
    b.loop(0, groups / kKeyWidth, [&](const Index &number) {
      Index group = number * kKeyWidth + lanes;
      Values best = b.loop(0, length / groups, worst, [&](const Index &member, ValueRange sofar) {
        return Values{
            arith::MinUIOp::create(b, sofar[0], b.load(memory, member * groups + group, i32))};
      });
      network.set(group, best.front(), 0);
    });
    return {b.emit(groups), b.emit(0)};
  };
  // The entries in the network, and the elements so far that equal the bar.
  enum Field { Taken, Tied, Bar };
  auto getCount = [&](Value count) {
    return b.indices.variable({0, length + kKeyWidth + places}, count);
  };
  auto takeWhatPasses = [&](const Index &chunk, ValueRange state) {
    Value bar = b.splat(state[Bar], kKeyWidth);
    auto step = [&](const Index &trip, ValueRange counts) -> Values {
      Index first = trip * kKeyWidth, tied = getCount(counts[Tied]);
      auto compare = [&](arith::CmpIPredicate predicate) {
        return toLaneSet(
            b, arith::CmpIOp::create(b, predicate, b.load(memory, first + lanes, i32), bar));
      };
      // Of the elements that equal the bar, only the first can be wanted.
      Value ties = compare(arith::CmpIPredicate::eq);
      Value passes =
          arith::OrIOp::create(b, compare(arith::CmpIPredicate::ult),
                               b.select(b.emitConditions(tied - places), b.emit(0), ties));
      Values taken =
          forLanes(b, passes, kKeyWidth, counts[Taken], [&](const Index &lane, ValueRange count) {
            Index place = getCount(count[0]);
            network.set(place, b.load(memory, first + lane, i32), first + lane);
            return Values{b.emit(place + 1)};
          });
      return {taken.front(), b.emit(tied + countLanes(b, ties, kKeyWidth))};
    };
    return b.loop(chunk * kChunkVectors, min((chunk + 1) * kChunkVectors, vectors),
                  state.take_front(Bar), step);
  };
  // The groups come as a round before the chunks, so that all sorts are the same code.
  int64_t chunks = llvm::divideCeil(vectors, kChunkVectors);
  Values start = {b.emit(0), b.emit(0), arith::ConstantIntOp::create(b, i32, -1)};
  b.loop(0, chunks + 1, start, [&](const Index &round, ValueRange state) {
    Value isChunk = b.emitConditions(round - 1);
    Values next = b.branch(
        isChunk, state.take_front(Bar).getTypes(), [&] { return takeWhatPasses(round - 1, state); },
        takeBestOfGroups);
    next.push_back(state[Bar]);
    Index taken = getCount(next[Taken]);
    // Sorted entries that set the bar win each tie with a later element.
    auto raiseBar = [&]() -> Values {
      network.sort(taken);
      return {b.select(isChunk, b.emit(kept), b.emit(0)),
              b.select(isChunk, b.emit(places), b.emit(0)), network.getKey(places - 1)};
    };
    Value isDue = b.emitConditions(max(max(round * -1, round - chunks), taken - tooMany));
    return b.branch(isDue, state.getTypes(), raiseBar, [&] { return next; });
  });
  return [network, length](const Index &rank) { return network.getPosition(rank, length); };
}

} // namespace tenon::sorting
