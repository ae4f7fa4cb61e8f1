#include "Targets/Cpu/Contraction/DotUnit.h"

#include "Codegen/Processor.h"
#include "Core/Index/IndexMaps.h"
#include "Core/Ops/Queries.h"
#include "Core/Scalar/ElementOps.h"
#include "Targets/Cpu/Contraction/Traits.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace tenon::contraction {

constexpr int64_t kWordBits = 32;

/// The narrowest type that is known to hold every element of `tensor`.
static Type findNarrowestType(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  bool keepsValues =
      op && (isView(op) || (isa<stablehlo::ConvertOp>(op) &&
                            isWidening(getElementType(op->getOperand(0)), getElementType(tensor))));
  return keepsValues ? findNarrowestType(op->getOperand(0)) : getElementType(tensor);
}

/// The signed or else the unsigned integer of `bits` that holds every value of `type`, or null.
static Type findInteger(Type type, unsigned bits) {
  for (auto sign : {IntegerType::Signless, IntegerType::Unsigned})
    if (Type integer = IntegerType::get(type.getContext(), bits, sign);
        type == integer || isWidening(type, integer))
      return integer;
  return {};
}

static StringRef findByteIntrinsic(const Processor &target, Type rhs) {
  if (target.has("dotprod"))
    return isUnsigned(rhs) ? "llvm.aarch64.neon.udot" : "llvm.aarch64.neon.sdot";
  if (target.vectorBytes == 64)
    return target.has("avx512vnni") ? "llvm.x86.avx512.vpdpbusd.512" : "";
  return target.vectorBytes == 32 && target.has("avxvnni") ? "llvm.x86.avx512.vpdpbusd.256" : "";
}

static std::optional<DotUnit> findIntegerUnit(const Processor &target, Type lhs, Type rhs) {
  MLIRContext *context = lhs.getContext();
  if (Type left = findInteger(lhs, 8), right = findInteger(rhs, 8); left && right) {
    // x86 multiplies unsigned bytes by signed ones, and Arm bytes of one sign.
    bool wantsUnsigned = isUnsigned(right) == target.isAArch64();
    Type wanted =
        IntegerType::get(context, 8, wantsUnsigned ? IntegerType::Unsigned : IntegerType::Signless);
    bool shifts = lhs != wanted && !isWidening(lhs, wanted);
    if (StringRef name = findByteIntrinsic(target, right); !name.empty() || emulatesDots())
      return DotUnit{wanted, right, 4, shifts, name};
  }
  // Unlike pmaddubsw, pmaddwd never saturates.
  Type shorts = IntegerType::get(context, 16);
  if (target.isAArch64() || findInteger(lhs, 16) != shorts || findInteger(rhs, 16) != shorts)
    return std::nullopt;
  StringRef name = target.vectorBytes == 64   ? "llvm.x86.avx512.pmaddw.d.512"
                   : target.vectorBytes == 32 ? "llvm.x86.avx2.pmadd.wd"
                                              : "llvm.x86.sse2.pmadd.wd";
  return DotUnit{shorts, shorts, 2, false, name, /*accumulates=*/false};
}

/// The instruction flushes subnormals, which only the default precision allows.
static std::optional<DotUnit> findFloatUnit(const Processor &target, stablehlo::DotGeneralOp op) {
  Type factor = getElementType(op.getLhs());
  if (!factor.isBF16() || !hasDefaultPrecision(op.getPrecisionConfigAttr()) ||
      !(gainsByBf16Dots(target) || emulatesDots()))
    return std::nullopt;
  return DotUnit{factor, factor, 2, false, "llvm.x86.avx512bf16.dpbf16ps.512"};
}

std::optional<DotUnit> DotUnit::find(const Product &p) {
  auto op = p.result.getDefiningOp<stablehlo::DotGeneralOp>();
  if (!op || p.element.getIntOrFloatBitWidth() != kWordBits)
    return std::nullopt;
  Type lhs = findNarrowestType(op.getLhs()), rhs = findNarrowestType(op.getRhs());
  if (p.isTransposed)
    std::swap(lhs, rhs);
  std::optional<DotUnit> unit =
      p.element.isInteger() ? findIntegerUnit(p.b.target, lhs, rhs) : findFloatUnit(p.b.target, op);
  if (unit && emulatesDots())
    unit->intrinsic = {};
  return unit;
}

/// The bits of `value` as however many of `element` they fill.
static Value reinterpret(KernelBuilder &b, Value value, Type element) {
  int64_t bits = getWidth(value) * getElementTypeOrSelf(value).getIntOrFloatBitWidth();
  Type type = getVectorType(element, bits / element.getIntOrFloatBitWidth());
  return type == value.getType() ? value : LLVM::BitcastOp::create(b, type, value);
}

static Value emitWord(KernelBuilder &b, int64_t value, int64_t width) {
  return b.splat(arith::ConstantIntOp::create(b, value, kWordBits), width);
}

static Value getCodes(KernelBuilder &b, Value elements) {
  Type code = b.getIntegerType(getElementTypeOrSelf(elements).getIntOrFloatBitWidth());
  return b.createOrFold<arith::BitcastOp>(getVectorType(code, getWidth(elements)), elements);
}

/// Puts `steps` vectors of codes side by side in the lanes of one.
static Value interleave(KernelBuilder &b, int64_t steps, function_ref<Value(int64_t)> readStep) {
  Value words;
  for (int64_t step = 0; step < steps; ++step) {
    Value codes = readStep(step);
    int64_t width = getWidth(codes);
    Value part = arith::ExtUIOp::create(b, getVectorType(b.getI32Type(), width), codes);
    part = b.createOrFold<arith::ShLIOp>(part, emitWord(b, step * kWordBits / steps, width));
    words = words ? arith::OrIOp::create(b, words, part) : part;
  }
  return words;
}

static Value readCodes(const Product &p, const DotUnit &unit, DotUnit::Side side,
                       const Point &point, int64_t width) {
  // A conversion between integers of one width keeps the bits, which a shift starts from.
  return getCodes(p.b, side == DotUnit::Lhs ? p.readAs(unit.lhs, p.lhs, point, width)
                                            : p.readAs(unit.rhs, p.rhs, point, width));
}

static Value finishWords(const Product &p, const DotUnit &unit, DotUnit::Side side, Value codes) {
  Value words = reinterpret(p.b, codes, p.b.getI32Type());
  if (side == DotUnit::Lhs && unit.shiftsLhs)
    words = arith::XOrIOp::create(p.b, words, p.b.splat(unit.emitShift(p.b), getWidth(words)));
  return reinterpret(p.b, words, getScalarType(p.element));
}

/// The elements in `words`, which is one word or a vector of neighbours.
static Index getElements(IndexContext &context, const Index &words, int64_t steps) {
  int64_t count = words.getWidth();
  return (words - context.lanes(count)) * steps + context.lanes(count * steps);
}

Value DotUnit::read(const Product &p, Side side, Point point, int64_t width) const {
  if (steps == 1)
    return p.read(side == Lhs ? p.lhs : p.rhs, point, width);
  if (point.depth.getWidth() == width) {
    point.depth = getElements(p.b.indices, point.depth, steps);
    return finishWords(p, *this, side, readCodes(p, *this, side, point, width * steps));
  }
  Index first = point.depth * steps;
  return finishWords(p, *this, side, interleave(p.b, steps, [&](int64_t step) {
                       point.depth = first + step;
                       return readCodes(p, *this, side, point, width);
                     }));
}

Value DotUnit::readLastWord(const Product &p, Side side, Point point) const {
  Index last = p.depth.size() - 1, first = floorDiv(last, steps) * steps;
  return finishWords(p, *this, side, interleave(p.b, steps, [&](int64_t step) {
                       point.depth = min(first + step, last);
                       Value code = readCodes(p, *this, side, point, 1);
                       return p.b.select(p.b.emitConditions(last - first - step), code,
                                         emitZero(p.b, code.getType(), 1));
                     }));
}

Value DotUnit::load(const Product &p, Value pointer, const Index &offset,
                    const Index &words) const {
  Value elements = p.b.load(pointer, offset + getElements(p.b.indices, words, steps), lhs);
  return finishWords(p, *this, Lhs, getCodes(p.b, elements));
}

Value DotUnit::emitShift(KernelBuilder &b) const { return emitWord(b, int32_t(0x80808080), 1); }

/// Element `step` of each of `words`, in the type of the sums.
static Value unpack(KernelBuilder &b, Value words, Type element, int64_t step) {
  int64_t bits = element.getIntOrFloatBitWidth(), width = getWidth(words);
  Value top = arith::ShLIOp::create(b, reinterpret(b, words, b.getI32Type()),
                                    emitWord(b, kWordBits - (step + 1) * bits, width));
  if (element.isBF16())
    return reinterpret(b, arith::AndIOp::create(b, top, emitWord(b, -(1 << bits), width)),
                       b.getF32Type());
  Value distance = emitWord(b, kWordBits - bits, width);
  if (isUnsigned(element))
    return arith::ShRUIOp::create(b, top, distance);
  return arith::ShRSIOp::create(b, top, distance);
}

Value DotUnit::multiplyAdd(KernelBuilder &b, Value left, Value right, Value sums) const {
  if (steps == 1)
    return emitMultiplyAdd(b, left, right, sums);
  left = b.splat(left, getWidth(sums));
  right = b.splat(right, getWidth(sums));
  if (intrinsic.empty()) {
    // vdpbf16ps takes the later element first.
    for (int64_t step = steps - 1; step >= 0; --step)
      sums = emitMultiplyAdd(b, unpack(b, left, lhs, step), unpack(b, right, rhs, step), sums);
    return sums;
  }
  Values operands = {reinterpret(b, left, getScalarType(lhs)),
                     reinterpret(b, right, getScalarType(rhs))};
  // x86 wants the unsigned factor first, and Arm the one that it takes from a lane last.
  if (b.target.isAArch64() || rhs.isUnsignedInteger())
    std::swap(operands[0], operands[1]);
  if (accumulates)
    operands.insert(operands.begin(), sums);
  Value result = LLVM::CallIntrinsicOp::create(b, sums.getType(), b.getStringAttr(intrinsic),
                                               ValueRange(operands))
                     .getResult(0);
  return accumulates ? result : emitAdd(b, result, sums);
}

} // namespace tenon::contraction
