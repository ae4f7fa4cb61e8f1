#include "Codegen/Link/StackVectors.h"

#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

#include <map>

using namespace llvm;

/// More would not stay in registers.
static constexpr uint64_t kMaxBytes = 256;

namespace {
class StackBuffer {
public:
  explicit StackBuffer(AllocaInst *buffer) : buffer(buffer), layout(buffer->getDataLayout()) {}

  /// Gives each vector a variable of its own type, of which only whole values are loaded and
  /// stored.
  bool split() {
    std::optional<TypeSize> size = buffer->getAllocationSize(layout);
    if (!size || *size > kMaxBytes || !collect(buffer, 0) || !findParts(*size))
      return false;
    IRBuilder<> b(buffer);
    for (auto &[start, part] : parts)
      part.variable = b.CreateAlloca(part.type);
    for (auto [use, offset] : accesses) {
      auto *access = cast<Instruction>(use->getUser());
      b.SetInsertPoint(access);
      if (auto *copy = dyn_cast<MemCpyInst>(access))
        splitCopy(b, copy, /*isTarget=*/use == &copy->getRawDestUse());
      else
        redirect(b, access, offset);
      access->eraseFromParent();
    }
    return true;
  }

private:
  struct Part {
    FixedVectorType *type;
    AllocaInst *variable = nullptr;
  };

  /// Fails if the address is put to any other use, or an offset is not known.
  bool collect(Value *address, int64_t offset) {
    return all_of(address->uses(), [&](Use &use) {
      User *user = use.getUser();
      if (auto *step = dyn_cast<GetElementPtrInst>(user)) {
        APInt bytes(64, 0);
        return step->accumulateConstantOffset(layout, bytes) &&
               collect(step, offset + bytes.getSExtValue());
      }
      accesses.emplace_back(&use, offset);
      return isa<MemCpyInst>(user) || address == getLoadStorePointerOperand(user);
    });
  }

  int64_t getBytes(Type *type) const { return layout.getTypeStoreSize(type); }

  /// Fails unless some accesses are vectors, all have one element type, and no vectors overlap.
  bool findParts(int64_t size) {
    Type *element = nullptr;
    for (auto [use, offset] : accesses) {
      if (auto *copy = dyn_cast<MemCpyInst>(use->getUser())) {
        auto *length = dyn_cast<ConstantInt>(copy->getLength());
        if (offset != 0 || !length || length->getSExtValue() != size)
          return false;
        continue;
      }
      Type *type = getLoadStoreType(use->getUser());
      element = element ? element : type->getScalarType();
      if (type->getScalarType() != element || !VectorType::isValidElementType(element) ||
          element->isPointerTy() || offset % getBytes(element) != 0 ||
          size % getBytes(element) != 0 || offset < 0 || offset + getBytes(type) > size)
        return false;
      if (auto *vector = dyn_cast<FixedVectorType>(type);
          vector && parts.try_emplace(offset, Part{vector}).first->second.type != vector)
        return false;
    }
    if (parts.empty())
      return false;
    int64_t end = 0;
    auto fillUpTo = [&](int64_t start) {
      if (end < start)
        parts[end] = {FixedVectorType::get(element, (start - end) / getBytes(element))};
      return end <= start;
    };
    for (auto &[start, part] : parts) {
      if (!fillUpTo(start))
        return false;
      end = start + getBytes(part.type);
    }
    return fillUpTo(size);
  }

  void splitCopy(IRBuilder<> &b, MemCpyInst *copy, bool isTarget) {
    for (auto &[start, part] : parts) {
      Value *other = b.CreateConstGEP1_64(
          b.getInt8Ty(), isTarget ? copy->getRawSource() : copy->getRawDest(), start);
      if (isTarget)
        b.CreateStore(b.CreateAlignedLoad(part.type, other, Align(1)), part.variable);
      else
        b.CreateAlignedStore(b.CreateLoad(part.type, part.variable), other, Align(1));
    }
  }

  void redirect(IRBuilder<> &b, Instruction *access, int64_t offset) {
    auto &[start, part] = *std::prev(parts.upper_bound(offset));
    bool isWhole = getLoadStoreType(access) == part.type;
    uint64_t lane = (offset - start) / getBytes(part.type->getElementType());
    Value *old = b.CreateLoad(part.type, part.variable);
    if (auto *store = dyn_cast<StoreInst>(access))
      b.CreateStore(isWhole ? store->getValueOperand()
                            : b.CreateInsertElement(old, store->getValueOperand(), lane),
                    part.variable);
    else
      access->replaceAllUsesWith(isWhole ? old : b.CreateExtractElement(old, lane));
  }

  AllocaInst *buffer;
  const DataLayout &layout;
  SmallVector<std::pair<Use *, int64_t>> accesses;
  /// By their offsets in bytes.
  std::map<int64_t, Part> parts;
};
} // namespace

void tenon::promoteStackVectors(Function &function) {
  SmallVector<AllocaInst *> buffers, variables;
  for (Instruction &instruction : function.getEntryBlock())
    if (auto *buffer = dyn_cast<AllocaInst>(&instruction))
      buffers.push_back(buffer);
  // Splitting a copy shows the vectors of the buffer at its other end.
  for (size_t count = 0; count != buffers.size();) {
    count = buffers.size();
    erase_if(buffers, [](AllocaInst *buffer) { return StackBuffer(buffer).split(); });
  }
  for (Instruction &instruction : function.getEntryBlock())
    if (auto *variable = dyn_cast<AllocaInst>(&instruction);
        variable && isa<VectorType>(variable->getAllocatedType()) && isAllocaPromotable(variable))
      variables.push_back(variable);
  if (variables.empty())
    return;
  DominatorTree dominators(function);
  PromoteMemToReg(variables, dominators);
}
