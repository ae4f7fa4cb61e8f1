// Pieces of syntax that several op families or attributes share.
#pragma once

#include "Dialect/StableHLO/Tensors.h"

#include "mlir/IR/OpImplementation.h"
#include "llvm/ADT/StringExtras.h"

#include <variant>

namespace tenon::stablehlo {

class ConvDimensionNumbersAttr;

using Operands = llvm::SmallVectorImpl<mlir::OpAsmParser::UnresolvedOperand>;

/// `[1, 2, 3]`
mlir::ParseResult parseIntegers(mlir::AsmParser &parser, Shape &values);
void printIntegers(mlir::AsmPrinter &printer, Dims values);

/// Reads `(operands) -> result` into `slots`, the result last, or returns the one type that stands
/// for them all in `shorthand`.
mlir::ParseResult parseSignatureOr(mlir::OpAsmParser &parser, llvm::ArrayRef<mlir::Type *> slots,
                                   mlir::Type &shorthand);

/// One type if the operands and the result all have it, and otherwise a function type.
template <typename... Types>
mlir::ParseResult parseSameType(mlir::OpAsmParser &parser, Types &...types) {
  mlir::Type shared;
  if (parseSignatureOr(parser, {&types...}, shared))
    return mlir::failure();
  if (shared)
    ((types = shared), ...);
  return mlir::success();
}

template <typename... Types>
void printSameType(mlir::OpAsmPrinter &printer, mlir::Operation *op, mlir::Type first,
                   Types... others) {
  if (((first == others) && ...))
    printer << first;
  else
    printer.printFunctionalType(op);
}

/// Operands that each have a comma after them, because attributes follow.
mlir::ParseResult parseLeadingOperands(mlir::OpAsmParser &parser, Operands &operands);
void printLeadingOperands(mlir::OpAsmPrinter &printer, mlir::Operation *op,
                          mlir::OperandRange operands);

/// `name = value`, with the variable that receives the value or the function that reads it.
struct Field {
  llvm::StringRef name;
  std::variant<int64_t *, Shape *, llvm::function_ref<mlir::ParseResult()>> value;
};

/// Reads fields in any order up to `close`, a `>` or `}`. Each may be left out.
mlir::ParseResult parseFields(mlir::AsmParser &parser, llvm::ArrayRef<Field> fields,
                              char close = '>');
/// The same between `<` and `>`.
mlir::ParseResult parseStruct(mlir::AsmParser &parser, llvm::ArrayRef<Field> fields);

/// Prints fields with commas between them.
class FieldPrinter {
public:
  explicit FieldPrinter(mlir::AsmPrinter &printer) : printer(printer) {}

  /// Prints `name = `, and returns the printer for the value.
  mlir::AsmPrinter &begin(llvm::StringRef name) {
    return printer << llvm::StringRef(separator) << name << " = ";
  }
  void always(llvm::StringRef name, Dims values) { printIntegers(begin(name), values); }
  void unlessEmpty(llvm::StringRef name, Dims values) {
    if (!values.empty())
      always(name, values);
  }
  void unlessZero(llvm::StringRef name, int64_t value) {
    if (value != 0)
      begin(name) << value;
  }

private:
  mlir::AsmPrinter &printer;
  llvm::ListSeparator separator;
};

/// `[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]`
mlir::ParseResult parseConvLayouts(mlir::AsmParser &parser, ConvDimensionNumbersAttr &numbers);
void printConvLayouts(mlir::AsmPrinter &printer, mlir::Operation *op,
                      ConvDimensionNumbersAttr numbers);

/// `{stride = [2, 2], pad = [[0, 1], [0, 1]], ...}`
mlir::ParseResult parseWindow(mlir::OpAsmParser &parser, mlir::DenseI64ArrayAttr &strides,
                              mlir::DenseIntElementsAttr &padding,
                              mlir::DenseI64ArrayAttr &lhsDilation,
                              mlir::DenseI64ArrayAttr &rhsDilation,
                              mlir::DenseBoolArrayAttr &reversal);
void printWindow(mlir::OpAsmPrinter &printer, mlir::Operation *op, mlir::DenseI64ArrayAttr strides,
                 mlir::DenseIntElementsAttr padding, mlir::DenseI64ArrayAttr lhsDilation,
                 mlir::DenseI64ArrayAttr rhsDilation, mlir::DenseBoolArrayAttr reversal);

} // namespace tenon::stablehlo
