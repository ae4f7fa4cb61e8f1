#include "Codegen/Kernel/Gathers.h"

#include "Codegen/Kernel/Memory.h"
#include "Codegen/Processor.h"
#include "Core/Scalar/Complex.h"
#include "Dialect/Tenon/Extents.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace tenon;

/// A table of up to this many registers is quicker to permute than to gather from.
static constexpr int64_t kMaxTableRegisters = 8;

static bool isLookedUpInLanes(const Index &index) {
  bool found = false;
  index.walk([&](const Atom &atom) { found |= atom.kind == Atom::Lookup && atom.width > 1; });
  return found;
}

static bool isExtreme(const Atom &atom) { return atom.kind == Atom::Min || atom.kind == Atom::Max; }

/// Whether `atom` is an index between constant bounds. The address is then in its buffer for each
/// value in the atom's range, since the index could have had it.
static bool isClampedIndex(const Atom &atom) {
  if (!isExtreme(atom) || !atom.operands[1].getConstant())
    return false;
  ArrayRef<Index::Term> terms = atom.operands[0].getTerms();
  return terms.size() == 1 && terms[0].factor == 1 &&
         (terms[0].atom->kind == Atom::Lookup || isClampedIndex(*terms[0].atom));
}

static Value emitInteger(KernelBuilder &b, int64_t value, unsigned bits, int64_t width) {
  auto number = b.getIntegerAttr(b.getIntegerType(bits), APInt(64, value, true).trunc(bits));
  return b.splat(arith::ConstantOp::create(b, number), width);
}

/// Whether `index` is a signed integer of 32 bits.
static bool fitsWord(const Index &index) {
  Interval range = index.getRange();
  if (range.min >= INT32_MIN && range.max <= INT32_MAX)
    return true;
  if (index.getTerms().size() != 1 || index != Index(index.getTerms()[0].atom))
    return false;
  const Atom &atom = *index.getTerms()[0].atom;
  return atom.kind == Atom::Lookup ? getElementTypeOrSelf(atom.value).isSignlessInteger(32)
                                   : isExtreme(atom) && llvm::all_of(atom.operands, fitsWord);
}

/// The low 32 bits of `index`. LLVM would leave its clamps in 64 bits, at four times the cost.
static Value emitWords(KernelBuilder &b, const Index &index, int64_t width) {
  Value sum = emitInteger(b, index.getConstantTerm(), 32, width);
  for (auto [atom, factor] : index.getTerms()) {
    Value term;
    if (isExtreme(*atom) && llvm::all_of(atom->operands, fitsWord)) {
      Value x = emitWords(b, atom->operands[0], width), y = emitWords(b, atom->operands[1], width);
      term = atom->kind == Atom::Min ? Value(arith::MinSIOp::create(b, x, y))
                                     : arith::MaxSIOp::create(b, x, y);
    } else {
      term = arith::TruncIOp::create(b, sum.getType(), b.splat(b.emit(Index(atom)), width));
    }
    if (factor != 1)
      term = arith::MulIOp::create(b, term, emitInteger(b, factor, 32, width));
    sum = b.createOrFold<arith::AddIOp>(term, sum);
  }
  return sum;
}

/// The low `bits` of a vector `index`.
static Value emitNarrow(KernelBuilder &b, const Index &index, unsigned bits) {
  if (bits == 64)
    return b.emit(index);
  Value words = emitWords(b, index, index.getWidth());
  Type type = VectorType::get(index.getWidth(), b.getIntegerType(bits));
  return bits == 32 ? words : arith::TruncIOp::create(b, type, words);
}

/// `count` lanes from `first` on. The vector's last lane stands in for those that it lacks.
static Value sliceLanes(KernelBuilder &b, Value vector, int64_t first, int64_t count) {
  int64_t last = getWidth(vector) - 1;
  if (first == 0 && count == last + 1)
    return vector;
  return b.pickLanes(vector, llvm::map_to_vector(llvm::seq(first, first + count),
                                                 [&](int64_t i) { return std::min(i, last); }));
}

/// The inverse of cutting a vector into `pieces`, of which the first is the widest.
static Value joinVectors(KernelBuilder &b, ArrayRef<Value> pieces) {
  if (pieces.size() == 1)
    return pieces.front();
  size_t half = llvm::divideCeil(pieces.size(), 2);
  Value front = joinVectors(b, pieces.take_front(half));
  Value back = joinVectors(b, pieces.drop_front(half));
  return shuffleLanes(b, front, sliceLanes(b, back, 0, getWidth(front)),
                      llvm::to_vector(llvm::seq(getWidth(front) + getWidth(back))));
}

/// The elements whose bytes are the integers `words`.
static Value fromWords(KernelBuilder &b, Value words, Type element) {
  int64_t width = getWidth(words);
  auto complex = dyn_cast<ComplexType>(element);
  Type stored = complex ? VectorType::get(2 * width, complex.getElementType())
                        : VectorType::get(width, getStorageType(element));
  Value value = b.createOrFold<LLVM::BitcastOp>(stored, words);
  if (!complex)
    return fromStorage(b, value, element);
  auto getPart = [&](int64_t first) {
    auto lanes = llvm::map_to_vector(llvm::seq(width), [&](int64_t i) { return 2 * i + first; });
    return scalar::Expr(b, b.pickLanes(value, lanes));
  };
  return scalar::Complex{getPart(0), getPart(1)}.pack();
}

/// AVX-512's intrinsic that picks elements of `bytes` from two registers; empty if there is none.
static std::string findPermutation(const Processor &target, int64_t bytes) {
  if (target.vectorBytes != 64 || bytes > 8 || (bytes == 1 && !target.has("avx512vbmi")))
    return {};
  constexpr const char *kSuffixes[] = {"qi", "hi", "d", "q"};
  return std::string("llvm.x86.avx512.vpermi2var.") + kSuffixes[llvm::Log2_64(bytes)] + ".512";
}

/// The lanes of `table` at `places`, both vectors of one integer type.
static Value permute(KernelBuilder &b, StringRef intrinsic, Value table, Value places) {
  unsigned bits = cast<VectorType>(table.getType()).getElementTypeBitWidth();
  int64_t lanes = 8 * b.target.vectorBytes / bits, width = getWidth(places);
  Values pieces;
  for (int64_t first = 0; first < width; first += lanes) {
    Value own = sliceLanes(b, places, first, lanes), found;
    for (int64_t start = 0; start < getWidth(table); start += 2 * lanes) {
      Value low = sliceLanes(b, table, start, lanes);
      Value high =
          start + lanes < getWidth(table) ? sliceLanes(b, table, start + lanes, lanes) : low;
      Value picked = LLVM::CallIntrinsicOp::create(b, own.getType(), b.getStringAttr(intrinsic),
                                                   ValueRange{low, own, high})
                         .getResult(0);
      found = !found ? picked
                     : b.select(arith::CmpIOp::create(b, arith::CmpIPredicate::uge, own,
                                                      emitInteger(b, start, bits, lanes)),
                                picked, found);
    }
    pieces.push_back(found);
  }
  return sliceLanes(b, joinVectors(b, pieces), 0, width);
}

Value tenon::loadAndChoose(KernelBuilder &b, Value pointer, const Index &offset, Type element) {
  const Index::Term *term = llvm::find_if(offset.getTerms(), [](Index::Term term) {
    return term.atom->width > 1 && isClampedIndex(*term.atom);
  });
  if (term == offset.getTerms().end())
    return nullptr;
  Index choice(term->atom), rest = offset - choice * term->factor;
  Interval range = term->atom->range;
  int64_t width = offset.getWidth(), bytes = getElementBytes(element);
  int64_t lanes = b.target.vectorBytes / std::max<int64_t>(bytes, 4);
  if (__int128(range.max) - range.min > kMaxTableRegisters * b.target.vectorBytes)
    return nullptr;
  int64_t count = range.max - range.min + 1;

  int64_t span = (count - 1) * std::abs(term->factor) + 1;
  int64_t registers = llvm::divideCeil(span * bytes, b.target.vectorBytes);
  std::string intrinsic = findPermutation(b.target, bytes);
  if (rest.getWidth() == 1 && !intrinsic.empty() && span > 1 &&
      (bytes > 1 || span <= UINT8_MAX + 1) && registers <= std::min(kMaxTableRegisters, width)) {
    Index lowest = (term->factor > 0 ? range.min : range.max) * term->factor;
    Value table =
        b.load(pointer, rest + lowest + b.indices.lanes(span), b.getIntegerType(8 * bytes));
    Value places = emitNarrow(b, choice * term->factor - lowest, 8 * bytes);
    return fromWords(b, permute(b, intrinsic, table, places), element);
  }

  // Each candidate costs a load, a comparison and a blend.
  std::optional<int64_t> stride = rest.getStride(b.indices.lanes(width));
  if (!stride || std::abs(*stride) > 1 || 4 * count > 3 * std::min(lanes, width))
    return nullptr;
  unsigned bits = 8 * std::min<int64_t>(bytes, 4);
  Value number = emitNarrow(b, choice - range.min, bits), found;
  for (int64_t i = 0; i < count; ++i) {
    Value candidate = b.load(pointer, rest + (range.min + i) * term->factor, element);
    found = !found ? b.splat(candidate, width)
                   : b.select(arith::CmpIOp::create(b, arith::CmpIPredicate::eq, number,
                                                    emitInteger(b, i, bits, width)),
                              candidate, found);
  }
  return found;
}

/// Moving an offset out of a vector costs more than the load, so each move takes two. That
/// also beats the processors' own gather instructions.
static Values takeApartInPairs(KernelBuilder &b, Value offsets) {
  int64_t width = getWidth(offsets), pairs = llvm::divideCeil(width, 2);
  Value packed = LLVM::BitcastOp::create(b, VectorType::get(pairs, b.getI64Type()),
                                         sliceLanes(b, offsets, 0, 2 * pairs));
  Values lanes;
  for (int64_t i = 0; i < pairs; ++i) {
    // LLVM would undo the pairing. It also looks past a freeze, and can then drop the mask below.
    Value pair = LLVM::InlineAsmOp::create(
                     b, b.getI64Type(), b.pickLanes(packed, i), /*asm_string=*/"", "=r,0",
                     /*has_side_effects=*/false, /*is_align_stack=*/false,
                     LLVM::tailcallkind::TailCallKind::None, /*asm_dialect=*/nullptr,
                     /*operand_attrs=*/nullptr)
                     .getRes();
    lanes.push_back(arith::AndIOp::create(b, pair, b.emit(UINT32_MAX)));
    lanes.push_back(arith::ShRUIOp::create(b, pair, b.emit(32)));
  }
  lanes.truncate(width);
  return lanes;
}

Value tenon::gatherLanes(KernelBuilder &b, Value pointer, const Index &offset, Type element) {
  constexpr int64_t kMinWidth = 4;
  if (offset.getWidth() < kMinWidth || !isLookedUpInLanes(offset))
    return nullptr;
  Index varying;
  for (auto [atom, factor] : offset.getTerms())
    if (atom->width > 1)
      varying = varying + Index(atom) * factor;
  Interval range = varying.getRange();
  if (__int128(range.max) - range.min > UINT32_MAX)
    return nullptr;
  varying = varying - range.min;
  Value base = LLVM::GEPOp::create(b, pointer.getType(), getStorageType(element), pointer,
                                   ValueRange(b.emit(offset - varying)));
  Value offsets = emitWords(b, varying, offset.getWidth());
  // Narrow elements are joined as they are stored, and converted together.
  Type stored = isa<ComplexType>(element) ? element : getStorageType(element);
  Value joined = joinLanes(b, llvm::map_to_vector(takeApartInPairs(b, offsets), [&](Value lane) {
                             return emitLoad(b, base, lane, stored);
                           }));
  return isa<ComplexType>(element) ? joined : fromStorage(b, joined, element);
}
