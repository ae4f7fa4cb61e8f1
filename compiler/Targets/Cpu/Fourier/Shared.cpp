#include "Targets/Cpu/Fourier/Shared.h"

#include "Codegen/Kernel/Evaluator.h"
#include "Dialect/Tenon/Fourier.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace tenon::fourier {

static ModuleOp getModule(KernelBuilder &b) {
  return b.getBlock()->getParentOp()->getParentOfType<ModuleOp>();
}

void callShared(KernelBuilder &b, const Twine &name, ValueRange arguments,
                function_ref<void(KernelBuilder &, ValueRange)> body) {
  StringAttr symbol = b.getStringAttr("fourier." + name);
  auto function = getModule(b).lookupSymbol<func::FuncOp>(symbol);
  if (!function) {
    Evaluator inner(b.getLoc(), b.target);
    inner.setInsertionPointToStart(getModule(b).getBody());
    function = func::FuncOp::create(inner, symbol, b.getFunctionType(arguments.getTypes(), {}));
    function.setPrivate();
    inner.setInsertionPointToStart(function.addEntryBlock());
    body(inner, function.getArguments());
    func::ReturnOp::create(inner);
  }
  func::CallOp::create(b, function, arguments);
}

Value addTable(KernelBuilder &b, const Twine &name, function_ref<DenseElementsAttr()> compute) {
  std::string symbol = ("fourier." + name).str();
  auto global = getModule(b).lookupSymbol<LLVM::GlobalOp>(symbol);
  if (!global) {
    DenseElementsAttr contents = compute();
    auto top = OpBuilder::atBlockBegin(getModule(b).getBody());
    global = LLVM::GlobalOp::create(
        top, b.getLoc(), LLVM::LLVMArrayType::get(contents.getElementType(), contents.size()),
        /*isConstant=*/true, LLVM::Linkage::Private, symbol, contents);
  }
  return LLVM::AddressOfOp::create(b, global);
}

std::string Lanes::getName() const {
  return ("f" + Twine(part.getIntOrFloatBitWidth()) + "x" + Twine(width)).str();
}

Complex Lanes::load(KernelBuilder &b, Value re, Value im, const Index &position) const {
  Index offset = position * (2 * width) + b.indices.lanes(width);
  return {{b, b.load(re, offset, part)}, {b, b.load(im, offset, part)}};
}

void Lanes::store(KernelBuilder &b, Value re, Value im, const Index &position,
                  Complex point) const {
  Index offset = position * (2 * width) + b.indices.lanes(width);
  b.store(point.re, re, offset, part);
  b.store(point.im, im, offset, part);
}

Value Lanes::addFactors(KernelBuilder &b, const Twine &name, int64_t count,
                        function_ref<std::complex<double>(int64_t)> factor) const {
  return addTable(b, name + ".f" + Twine(part.getIntOrFloatBitWidth()), [&] {
    return getComplexElements(RankedTensorType::get(2 * count, part),
                              llvm::map_to_vector(llvm::seq(count), factor));
  });
}

Complex Lanes::readFactor(KernelBuilder &b, Value table, const Index &position) const {
  auto read = [&](const Index &at) { return Expr(b, b.splat(b.load(table, at, part), width)); };
  return {read(position * 2), read(position * 2 + 1)};
}

} // namespace tenon::fourier
