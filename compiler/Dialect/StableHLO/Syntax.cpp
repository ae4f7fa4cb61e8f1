#include "Dialect/StableHLO/Syntax.h"

#include "llvm/ADT/SmallBitVector.h"

using namespace mlir;

namespace tenon::stablehlo {

ParseResult parseIntegers(AsmParser &parser, Shape &values) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Square,
                                        [&] { return parser.parseInteger(values.emplace_back()); });
}

void printIntegers(AsmPrinter &printer, Dims values) {
  printer << '[';
  llvm::interleaveComma(values, printer);
  printer << ']';
}

ParseResult parseSignatureOr(OpAsmParser &parser, ArrayRef<Type *> slots, Type &shorthand) {
  SMLoc location = parser.getCurrentLocation();
  Type type;
  if (parser.parseType(type))
    return failure();
  auto signature = dyn_cast<FunctionType>(type);
  if (!signature) {
    shorthand = type;
    return success();
  }
  if (signature.getNumInputs() != slots.size() - 1 || signature.getNumResults() != 1)
    return parser.emitError(location) << "expected " << slots.size() - 1
                                      << " operand types and one result type, but found " << type;
  for (auto [input, slot] : llvm::zip_first(signature.getInputs(), slots))
    *slot = input;
  *slots.back() = signature.getResult(0);
  return success();
}

ParseResult parseLeadingOperands(OpAsmParser &parser, Operands &operands) {
  while (true) {
    OpAsmParser::UnresolvedOperand operand;
    OptionalParseResult parsed = parser.parseOptionalOperand(operand);
    if (!parsed.has_value())
      return success();
    if (failed(*parsed) || parser.parseComma())
      return failure();
    operands.push_back(operand);
  }
}

void printLeadingOperands(OpAsmPrinter &printer, Operation *, OperandRange operands) {
  if (!operands.empty())
    printer << operands << ',';
}

static ParseResult parseValue(AsmParser &parser, const Field &field) {
  if (auto *integer = std::get_if<int64_t *>(&field.value))
    return parser.parseInteger(**integer);
  if (auto *integers = std::get_if<Shape *>(&field.value))
    return parseIntegers(parser, **integers);
  return std::get<function_ref<ParseResult()>>(field.value)();
}

ParseResult parseFields(AsmParser &parser, ArrayRef<Field> fields, char close) {
  llvm::SmallBitVector seen(fields.size());
  do {
    SMLoc location = parser.getCurrentLocation();
    StringRef name;
    if (failed(parser.parseOptionalKeyword(&name)))
      break;
    const Field *field = llvm::find_if(fields, [&](const Field &f) { return f.name == name; });
    if (field == fields.end()) {
      auto names = llvm::map_range(fields, [](const Field &f) { return f.name; });
      return parser.emitError(location)
             << "expected one of " << llvm::join(names, ", ") << ", but found '" << name << "'";
    }
    if (seen[field - fields.begin()])
      return parser.emitError(location) << "expected '" << name << "' once, but found it twice";
    seen.set(field - fields.begin());
    if (parser.parseEqual() || parseValue(parser, *field))
      return failure();
  } while (succeeded(parser.parseOptionalComma()));
  return close == '>' ? parser.parseGreater() : parser.parseRBrace();
}

ParseResult parseStruct(AsmParser &parser, ArrayRef<Field> fields) {
  return failure(parser.parseLess() || parseFields(parser, fields));
}

} // namespace tenon::stablehlo
