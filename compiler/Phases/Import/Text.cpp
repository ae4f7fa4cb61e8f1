#include "Phases/Import/Formats.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/AsmParser/AsmParserState.h"
#include "mlir/IR/AsmState.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace tenon;

/// JAX's MLIR writes a byte for each boolean of a hexadecimal constant, and ours reads a bit. This
/// rewrites such constants in place, so every position in the text stays what it was.
static void packBooleans(MutableArrayRef<char> buffer) {
  constexpr StringLiteral kOpening = "dense<\"0x";
  for (StringRef rest(buffer.data(), buffer.size()); !rest.empty();) {
    rest = rest.split(kOpening).second;
    StringRef hex = rest.take_front(rest.find('"')), type = rest.drop_front(hex.size());
    if (!type.consume_front("\"> : tensor<"))
      continue;
    uint64_t count = 1;
    for (uint64_t size; !type.consumeInteger(10, size) && type.consume_front("x");)
      count = llvm::SaturatingMultiply(count, size);
    std::string bytes;
    if (!type.starts_with("i1>") || count < 2 || !llvm::tryGetFromHex(hex, bytes) ||
        bytes.size() != count)
      continue;
    SmallVector<uint8_t> bits(llvm::divideCeil(count, 8));
    for (auto [number, byte] : llvm::enumerate(bytes))
      bits[number / 8] |= (byte != 0) << number % 8;
    std::string packed = llvm::toHex(bits) + '"';
    packed.resize(hex.size() + 1, ' ');
    llvm::copy(packed, buffer.begin() + (hex.data() - buffer.data()));
  }
}

static Location locate(llvm::SourceMgr &sources, llvm::SMLoc at, MLIRContext &context) {
  auto [line, column] = sources.getLineAndColumn(at, sources.getMainFileID());
  StringRef name = sources.getMemoryBuffer(sources.getMainFileID())->getBufferIdentifier();
  return FileLineColLoc::get(&context, name, line, column);
}

std::unique_ptr<llvm::MemoryBuffer> tenon::prepareText(llvm::MemoryBufferRef source) {
  StringRef text = source.getBuffer();
  text.consume_front("\xEF\xBB\xBF");
  // The lexer needs a terminating NUL, which a copy has.
  auto copy =
      llvm::WritableMemoryBuffer::getNewUninitMemBuffer(text.size(), source.getBufferIdentifier());
  if (!copy)
    llvm::report_bad_alloc_error("no room for the text");
  llvm::copy(text, copy->getBufferStart());
  packBooleans(copy->getBuffer());
  return copy;
}

LogicalResult tenon::readText(llvm::MemoryBufferRef source, Block &block, MLIRContext &context) {
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(prepareText(source), {});
  StringRef text = sources.getMemoryBuffer(sources.getMainFileID())->getBuffer();

  if (size_t at = text.find('\0'); at != StringRef::npos)
    return emitError(FileLineColLoc::get(&context, source.getBufferIdentifier(), 0, 0))
           << "not a program: expected StableHLO as UTF-8 text, MLIR bytecode, a portable "
              "artifact or a serialized jax.export.Exported";
  if (std::optional<Excess> excess = findExcess(text))
    return emitError(locate(sources, SMLoc::getFromPointer(text.data() + excess->offset), context),
                     excess->message);

  // A written location replaces the op's place in the text, and messages should give both.
  bool hasLocations = text.contains("loc(");
  AsmParserState places;
  ParserConfig config(&context, /*verifyAfterParse=*/false);
  if (failed(parseAsmSourceFile(sources, &block, config, hasLocations ? &places : nullptr)))
    return failure();
  for (const AsmParserState::OperationDefinition &definition : places.getOpDefs()) {
    Operation *op = definition.op;
    op->setLoc(FusedLoc::get(&context, {locate(sources, definition.loc.Start, context), //
                                        op->getLoc()}));
  }
  return success();
}
