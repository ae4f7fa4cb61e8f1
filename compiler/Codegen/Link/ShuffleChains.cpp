#include "Codegen/Link/ShuffleChains.h"

#include "llvm/IR/IRBuilder.h"

using namespace llvm;

/// A shallower chain is quick to merge, and may gain by it.
static constexpr int kMinDepth = 3;

/// Whether `instruction` fills whole registers from several that are known only at run time.
static bool mixesVectors(Instruction &instruction, unsigned vectorBits) {
  auto *shuffle = dyn_cast<ShuffleVectorInst>(&instruction);
  if (!shuffle || shuffle->isConcat() || shuffle->isZeroEltSplat() ||
      shuffle->getType()->getScalarSizeInBits() < 8)
    return false;
  uint64_t read = 0, written = shuffle->getType()->getPrimitiveSizeInBits();
  for (Value *operand : shuffle->operands())
    read += isa<Constant>(operand) ? 0 : operand->getType()->getPrimitiveSizeInBits();
  return read > vectorBits && written >= vectorBits && isPowerOf2_64(written);
}

static void fence(Instruction *shuffle) {
  SmallVector<Use *> uses(make_pointer_range(shuffle->uses()));
  IRBuilder<> b(shuffle->getNextNode());
  // Only floats have a fence.
  Type *type = shuffle->getType();
  Type *floats = type->getScalarType()->isDoubleTy()
                     ? type
                     : FixedVectorType::get(b.getFloatTy(), type->getPrimitiveSizeInBits() / 32);
  Value *fenced =
      b.CreateBitCast(b.CreateArithmeticFence(b.CreateBitCast(shuffle, floats), floats), type);
  for (Use *use : uses)
    use->set(fenced);
}

static void fenceBlock(BasicBlock &block, unsigned vectorBits) {
  // The longest chain that ends at each instruction, and the longest that begins after it.
  DenseMap<Value *, int> before, after;
  auto isLink = IsaPred<ShuffleVectorInst, BitCastInst, UnaryOperator>;
  for (Instruction &link : block)
    if (isLink(&link)) {
      int depth = 0;
      for (Value *operand : link.operands())
        depth = std::max(depth, before.lookup(operand));
      before[&link] = depth + mixesVectors(link, vectorBits);
    }
  SmallVector<Instruction *> inner;
  for (Instruction &link : reverse(block))
    if (isLink(&link)) {
      int rest = after.lookup(&link);
      bool mixes = mixesVectors(link, vectorBits);
      for (Value *operand : link.operands())
        after[operand] = std::max(after.lookup(operand), rest + mixes);
      if (mixes && rest > 0 && before.lookup(&link) + rest >= kMinDepth)
        inner.push_back(&link);
    }
  for (Instruction *shuffle : inner)
    fence(shuffle);
}

void tenon::fenceShuffleChains(Module &module, unsigned vectorBits) {
  for (Function &function : module)
    for (BasicBlock &block : function)
      fenceBlock(block, vectorBits);
}
