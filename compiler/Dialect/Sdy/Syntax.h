#pragma once

#include "tenon/Dialect/Sdy.h"

namespace tenon::sdy {

/// Reads a list of attributes that are written without their `#sdy.` prefix.
template <typename Attr>
mlir::ParseResult parseList(mlir::AsmParser &parser, mlir::AsmParser::Delimiter delimiter,
                            llvm::SmallVectorImpl<Attr> &list) {
  return parser.parseCommaSeparatedList(
      delimiter, [&] { return parser.parseCustomAttributeWithFallback(list.emplace_back()); });
}

/// Prints such a list between the two characters of `brackets`.
template <typename Attr>
void printList(mlir::AsmPrinter &printer, llvm::StringRef brackets, llvm::ArrayRef<Attr> list) {
  printer << brackets.front();
  llvm::interleaveComma(list, printer, [&](Attr attr) { attr.print(printer); });
  printer << brackets.back();
}

} // namespace tenon::sdy
