#include "Import/Encodings.h"
#include "Import/Formats.h"
#include "Import/Vhlo.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/IR/Diagnostics.h"

using namespace mlir;
using namespace tenon;

namespace {

template <typename Entry>
using Decode = Entry (*)(Decoder &, uint64_t code);

template <typename Entry>
Decode<Entry> findDecoder(StringRef dialect);

template <>
Decode<Type> findDecoder(StringRef dialect) {
  return llvm::StringSwitch<Decode<Type>>(dialect)
      .Case("builtin", decodeBuiltinType)
      .Case("stablehlo", decodeStablehloType)
      .Case("vhlo", decodeVhloType)
      .Default(nullptr);
}

template <>
Decode<Attribute> findDecoder(StringRef dialect) {
  return llvm::StringSwitch<Decode<Attribute>>(dialect)
      .Case("builtin", decodeBuiltinAttribute)
      .Case("sdy", decodeSdyAttribute)
      .Case("stablehlo", decodeStablehloAttribute)
      .Case("vhlo", decodeVhloAttribute)
      .Default(nullptr);
}

/// Sees each attribute or type before MLIR does. Success with a null entry leaves it to MLIR.
template <typename Entry>
struct EntryReader : AttrTypeBytecodeReader<Entry> {
  /// MLIR puts off an entry whose parts nest deeply and tries it again, forever if it contains
  /// itself. In a sound file each reference, of a byte or more, causes only a few tries.
  explicit EntryReader(size_t fileBytes) : triesLeft(16 * fileBytes) {}

  LogicalResult read(DialectBytecodeReader &reader, StringRef dialect, Entry &entry) override {
    if (triesLeft == 0)
      return reader.emitError("an attribute or a type contains itself");
    --triesLeft;
    Decoder in(reader);
    if (Decode<Entry> decode = findDecoder<Entry>(dialect))
      entry = decode(in, in.number());
    if (!in)
      entry = nullptr;
    return success(bool(in));
  }

  size_t triesLeft;
};

/// Accepts the release that upstream's dialects record. Each entry's code says all that we need.
struct VersionReader : BytecodeDialectInterface {
  explicit VersionReader(Dialect *dialect) : BytecodeDialectInterface(dialect) {}

  std::unique_ptr<DialectVersion> readVersion(DialectBytecodeReader &) const override {
    return std::make_unique<DialectVersion>();
  }
};

void loadDialects(MLIRContext &context) {
  loadVhloDialect(context);
  context.getOrLoadDialect("func");
  context.getOrLoadDialect("quant");
  for (StringRef name : {"stablehlo", "sdy"}) {
    Dialect *dialect = context.getOrLoadDialect(name);
    if (!dialect->getRegisteredInterface<BytecodeDialectInterface>())
      dialect->addInterface<VersionReader>();
  }
}

} // namespace

LogicalResult tenon::readBytecode(llvm::MemoryBufferRef source, Block &block,
                                  MLIRContext &context) {
  StringRef content = source.getBuffer();
  if (failed(checkBytecodeLayout(
          content, FileLineColLoc::get(&context, source.getBufferIdentifier(), 0, 0))))
    return failure();

  loadDialects(context);
  ParserConfig config(&context, /*verifyAfterParse=*/false);
  BytecodeReaderConfig &entries = config.getBytecodeReaderConfig();
  entries.attachTypeCallback(std::make_unique<EntryReader<Type>>(content.size()));
  entries.attachAttributeCallback(std::make_unique<EntryReader<Attribute>>(content.size()));
  {
    bool isPortable = content.substr(5).starts_with("StableHLO_v");
    ScopedDiagnosticHandler advise(&context, [&](Diagnostic &diagnostic) {
      if (!isPortable)
        diagnostic.attachNote() << "plain bytecode changes between releases of StableHLO; pass "
                                   "text or a portable artifact";
      return failure();
    });
    if (failed(readBytecodeFile(source, &block, config)))
      return failure();
  }
  return convertVhloToStablehlo(block);
}
