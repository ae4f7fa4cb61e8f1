#include "Codegen/Link/X86Rewrites.h"

#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsX86.h"

using namespace llvm;

static bool hasOddWidth(const Value *value) {
  auto *type = dyn_cast<FixedVectorType>(value->getType());
  return type && !isPowerOf2_32(type->getNumElements());
}

void tenon::hideOddLoads(Module &module) {
  auto isOddShuffle = [](User *user) { return isa<ShuffleVectorInst>(user) && hasOddWidth(user); };
  for (Function &function : module)
    for (Instruction &load : instructions(function))
      if (isa<LoadInst>(load) && hasOddWidth(&load) && any_of(load.users(), isOddShuffle)) {
        auto *frozen = new FreezeInst(&load, "", std::next(load.getIterator()));
        load.replaceUsesWithIf(frozen, [&](Use &use) { return use.getUser() != frozen; });
      }
}

/// x86's instructions give their second operand for a tie or a NaN. So in both orders they give
/// the extreme twice, or else both operands, whose bits together are a NaN or the right zero.
static void expandExtreme(CallInst *call, bool isMaximum) {
  IRBuilder<> b(call);
  // A scalar is the first lane of a vector, so that its bits stay in that register.
  constexpr unsigned kRegisterBits = 128;
  bool isScalar = !call->getType()->isVectorTy();
  auto *type = isScalar
                   ? FixedVectorType::get(call->getType(),
                                          kRegisterBits / call->getType()->getScalarSizeInBits())
                   : cast<FixedVectorType>(call->getType());
  auto *integers = VectorType::getInteger(type);
  auto getOperand = [&](unsigned number) {
    Value *operand = call->getArgOperand(number);
    return isScalar ? b.CreateInsertElement(Constant::getNullValue(type), operand, uint64_t(0))
                    : operand;
  };
  auto pick = [&](Value *x, Value *y) {
    Value *wins = isMaximum ? b.CreateFCmpOGT(x, y) : b.CreateFCmpOLT(x, y);
    return b.CreateBitCast(b.CreateSelect(wins, x, y), integers);
  };
  Value *x = getOperand(0), *y = getOperand(1);
  Value *first = pick(x, y), *second = pick(y, x), *bits = b.CreateOr(first, second);
  if (isMaximum) {
    Value *sign = ConstantInt::get(integers, APInt::getSignMask(integers->getScalarSizeInBits()));
    bits = b.CreateXor(bits, b.CreateAnd(b.CreateXor(first, second), sign));
  }
  Value *result = b.CreateBitCast(bits, type);
  call->replaceAllUsesWith(isScalar ? b.CreateExtractElement(result, uint64_t(0)) : result);
  call->eraseFromParent();
}

void tenon::expandExtremes(Module &module) {
  for (Function &function : module) {
    bool isMaximum = function.getIntrinsicID() == Intrinsic::maximum;
    if (!isMaximum && function.getIntrinsicID() != Intrinsic::minimum)
      continue;
    for (User *user : make_early_inc_range(function.users()))
      // LLVM leaves out what a constant makes needless.
      if (auto *call = cast<CallInst>(user); none_of(call->args(), IsaPred<Constant>))
        expandExtreme(call, isMaximum);
  }
}

static constexpr unsigned kByteLanes = 64;

static Value *countLeadingZeros(IRBuilder<> &b, Value *bytes) {
  // Each half of a byte gives the count as if the other were zero.
  auto lookUp = [&](unsigned shift) {
    SmallVector<uint8_t, kByteLanes> table;
    for (unsigned lane = 0; lane < kByteLanes; ++lane)
      table.push_back(countl_zero(static_cast<uint8_t>((lane % 16) << shift)));
    return b.CreateIntrinsic(Intrinsic::x86_avx512_pshuf_b_512,
                             {ConstantDataVector::get(b.getContext(), table),
                              b.CreateAnd(b.CreateLShr(bytes, shift), 15)});
  };
  Value *high = lookUp(4);
  return b.CreateBinaryIntrinsic(Intrinsic::umin, high, lookUp(0));
}

void tenon::lookUpLeadingZeros(Module &module) {
  for (Function &function : module) {
    auto *type = dyn_cast<FixedVectorType>(function.getReturnType());
    if (function.getIntrinsicID() != Intrinsic::ctlz || !type || !type->isIntOrIntVectorTy(8) ||
        type->getNumElements() % kByteLanes != 0)
      continue;
    for (User *user : make_early_inc_range(function.users())) {
      auto *call = cast<CallInst>(user);
      IRBuilder<> b(call);
      SmallVector<Value *> counts;
      for (unsigned first = 0; first < type->getNumElements(); first += kByteLanes)
        counts.push_back(countLeadingZeros(
            b, b.CreateShuffleVector(call->getArgOperand(0),
                                     createSequentialMask(first, kByteLanes, 0))));
      call->replaceAllUsesWith(counts.size() == 1 ? counts[0] : concatenateVectors(b, counts));
      call->eraseFromParent();
    }
  }
}
