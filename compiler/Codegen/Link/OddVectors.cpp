#include "Codegen/Link/OddVectors.h"

#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

static unsigned countLanes(Value *vector) {
  return cast<FixedVectorType>(vector->getType())->getNumElements();
}

/// `vector` with lanes added or dropped at its end, computed before `place`.
static Value *resize(Value *vector, unsigned lanes, BasicBlock::iterator place) {
  unsigned kept = std::min(lanes, countLanes(vector));
  return IRBuilder<>(place->getParent(), place)
      .CreateShuffleVector(vector, createSequentialMask(0, kept, lanes - kept));
}

static void padBetweenBlocks(Function &function, int64_t registerBytes) {
  SmallVector<Instruction *> odd;
  for (Instruction &instruction : instructions(function))
    if (auto *type = dyn_cast<FixedVectorType>(instruction.getType());
        type && !isPowerOf2_32(type->getNumElements()) &&
        int64_t(type->getPrimitiveSizeInBits().getFixedValue()) > 8 * registerBytes)
      odd.push_back(&instruction);

  DenseMap<Value *, Value *> padded;
  auto getPadded = [&](Value *vector, BasicBlock::iterator place) {
    unsigned lanes = PowerOf2Ceil(countLanes(vector));
    auto *source = dyn_cast<Instruction>(vector);
    if (!source)
      return resize(vector, lanes, place);
    if (!padded.contains(source))
      padded[source] = resize(source, lanes, std::next(source->getIterator()));
    return padded[source];
  };
  auto phis = to_vector(make_filter_range(odd, IsaPred<PHINode>));
  for (Instruction *phi : phis)
    padded[phi] = PHINode::Create(
        FixedVectorType::get(phi->getType()->getScalarType(), PowerOf2Ceil(countLanes(phi))),
        phi->getNumOperands(), "", phi->getIterator());

  for (Instruction *vector : odd) {
    SmallVector<Use *> uses;
    for (Use &use : vector->uses())
      if (auto *user = cast<Instruction>(use.getUser());
          !isa<PHINode>(user) && (isa<PHINode>(vector) || user->getParent() != vector->getParent()))
        uses.push_back(&use);
    for (Use *use : uses) {
      BasicBlock::iterator place = cast<Instruction>(use->getUser())->getIterator();
      use->set(resize(getPadded(vector, place), countLanes(vector), place));
    }
  }
  for (Instruction *phi : phis)
    for (auto [value, block] : zip_equal(phi->operands(), cast<PHINode>(phi)->blocks()))
      cast<PHINode>(padded.lookup(phi))
          ->addIncoming(getPadded(value, block->getTerminator()->getIterator()), block);
  for (Instruction *phi : phis)
    phi->dropAllReferences();
  for (Instruction *phi : phis)
    phi->eraseFromParent();
}

void tenon::padOddVectorsBetweenBlocks(Module &module, int64_t registerBytes) {
  for (Function &function : module)
    padBetweenBlocks(function, registerBytes);
}

void tenon::shuffleWholeBytes(Module &module) {
  for (Function &function : module)
    for (Instruction &instruction : make_early_inc_range(instructions(function))) {
      auto *shuffle = dyn_cast<ShuffleVectorInst>(&instruction);
      unsigned bits = shuffle ? shuffle->getType()->getScalarSizeInBits() : 0;
      if (bits <= 1 || bits >= 8)
        continue;
      IRBuilder<> b(shuffle);
      Type *bytes = shuffle->getOperand(0)->getType()->getWithNewBitWidth(8);
      Value *first = b.CreateZExt(shuffle->getOperand(0), bytes);
      Value *second = b.CreateZExt(shuffle->getOperand(1), bytes);
      Value *moved = b.CreateShuffleVector(first, second, shuffle->getShuffleMask());
      shuffle->replaceAllUsesWith(b.CreateTrunc(moved, shuffle->getType()));
      shuffle->eraseFromParent();
    }
}
