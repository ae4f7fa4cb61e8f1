#include "Phases/Import/BytecodeEntries.h"

#include "Base/Support/Limits.h"
#include "Phases/Import/Encodings.h"
#include "Phases/Import/Formats.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;
using namespace tenon;

namespace {

template <typename T>
using Decode = T (*)(Decoder &, uint64_t code);

template <typename T>
Decode<T> findDecoder(StringRef dialect);

template <>
Decode<Type> findDecoder(StringRef dialect) {
  return llvm::StringSwitch<Decode<Type>>(dialect)
      .Case("builtin", decodeBuiltinType)
      .Case("quant", decodeQuantType)
      .Case("stablehlo", decodeStablehloType)
      .Case("vhlo", decodeVhloType)
      .Default(nullptr);
}

template <>
Decode<Attribute> findDecoder(StringRef dialect) {
  return llvm::StringSwitch<Decode<Attribute>>(dialect)
      .Case("builtin", decodeBuiltinAttribute)
      .Case("chlo", decodeChloAttribute)
      .Case("sdy", decodeSdyAttribute)
      .Case("stablehlo", decodeStablehloAttribute)
      .Case("vhlo", decodeVhloAttribute)
      .Default(nullptr);
}

/// An optional property that the bytecode of older releases has no field for. Those of one op are
/// listed in the order of their arrival.
struct LateProperty {
  StringLiteral op;
  /// Among the op's properties in alphabetical order, of which there were `fieldsBefore`.
  unsigned position, fieldsBefore;
};

constexpr LateProperty kLateProperties[] = {{"chlo.top_k", 0, 1},
                                            {"mhlo.topk", 0, 2},
                                            {"sdy.all_reduce", 2, 2},
                                            {"sdy.reduce_scatter", 2, 2},
                                            {"stablehlo.collective_broadcast", 1, 2},
                                            {"stablehlo.custom_call", 8, 8},
                                            {"stablehlo.dot_general", 1, 3},
                                            {"stablehlo.dot_general", 4, 4}};

/// The field of an optional property that is absent.
constexpr StringLiteral kAbsent = "\x01";

/// The encoded properties of `op`, with a field that says "absent" for any that they predate.
std::string addLateProperties(StringRef op, StringRef encoded, Soundness &sound) {
  std::string bytes = encoded.str();
  for (const LateProperty &late : kLateProperties) {
    if (late.op != op)
      continue;
    SmallVector<size_t> ends{0};
    for (Cursor in(bytes, sound); in.hasMore(); ends.push_back(bytes.size() - in.peek().size()))
      in.number();
    if (ends.size() == late.fieldsBefore + 1)
      bytes.insert(ends[late.position], kAbsent);
  }
  return bytes;
}

} // namespace

/// The fields of one entry, or of one op's properties.
class BytecodeEntries::Fields : public DialectBytecodeReader {
public:
  Fields(BytecodeEntries &entries, StringRef bytes)
      : expansion{bytes.size(), 1}, entries(entries), file(entries.file), in(bytes, file.sound) {}

  InFlightDiagnostic emitError(const Twine &why) const override { return file.sound.refuse(why); }
  FailureOr<const DialectVersion *> getDialectVersion(StringRef) const override {
    return failure();
  }
  MLIRContext *getContext() const override { return file.sound.context(); }
  uint64_t getBytecodeVersion() const override { return file.version; }

  LogicalResult readAttribute(Attribute &result) override { return refer(result, in.number()); }
  LogicalResult readType(Type &result) override { return refer(result, in.number()); }
  LogicalResult readOptionalAttribute(Attribute &result) override {
    auto [index, isPresent] = in.flagged();
    return isPresent ? refer(result, index) : status();
  }

  LogicalResult readVarInt(uint64_t &result) override { return give(result, in.number()); }
  LogicalResult readSignedVarInt(int64_t &result) override { return give(result, zigzag()); }
  LogicalResult readBool(bool &result) override { return give(result, in.byte() != 0); }

  LogicalResult readString(StringRef &result) override {
    result = file.getString(in, in.number());
    expansion.bytes += result.size();
    return status();
  }

  LogicalResult readBlob(ArrayRef<char> &result) override {
    StringRef bytes = in.take(in.number());
    return give(result, ArrayRef(bytes.data(), bytes.size()));
  }

  FailureOr<APInt> readAPIntWithKnownWidth(unsigned width) override {
    SmallVector<uint64_t> words;
    in.repeat(width > 64 ? in.number() : 1,
              [&] { words.push_back(width > 8 ? zigzag() : in.byte()); });
    words.push_back(0);
    if (!file.sound)
      return failure();
    return APInt(width, words);
  }

  FailureOr<APFloat> readAPFloatWithKnownSemantics(const llvm::fltSemantics &format) override {
    FailureOr<APInt> bits = readAPIntWithKnownWidth(APFloat::getSizeInBits(format));
    if (failed(bits))
      return failure();
    return APFloat(format, *bits);
  }

  bool hasMore() const { return in.hasMore(); }
  /// Newer releases append optional properties, which mean nothing where they are absent.
  bool hasMoreProperties() const { return !in.peek().ltrim(kAbsent).empty(); }

  Expansion expansion;

private:
  FailureOr<AsmDialectResourceHandle> readResourceHandle() override {
    return entries.getResource(in.number());
  }

  LogicalResult status() const { return success(bool(file.sound)); }

  template <typename T>
  LogicalResult give(T &result, std::type_identity_t<T> value) {
    result = value;
    return status();
  }

  template <typename T>
  LogicalResult refer(T &result, uint64_t index) {
    Decoded<T> part = entries.get<T>(index);
    expansion.bytes = llvm::SaturatingAdd(expansion.bytes, part.expansion.bytes);
    expansion.depth = std::max(expansion.depth, part.expansion.depth + 1);
    return give(result, part.value);
  }

  uint64_t zigzag() {
    auto [magnitude, isNegative] = in.flagged();
    return isNegative ? ~magnitude : magnitude;
  }

  BytecodeEntries &entries;
  BytecodeFile &file;
  Cursor in;
};

BytecodeEntries::BytecodeEntries(BytecodeFile &file) : file(file) {
  std::get<0>(decoded).resize(file.attributes.size());
  std::get<1>(decoded).resize(file.types.size());
}

template <typename T>
BytecodeEntries::Decoded<T> BytecodeEntries::decode(const BytecodeFile::Entry &entry) {
  MLIRContext *context = file.sound.context();
  if (entry.isText) {
    StringRef text = entry.bytes.split('\0').first;
    if (std::optional<Excess> excess = findExcess(text)) {
      file.sound.refuse(excess->message);
      return {};
    }
    ScopedDiagnosticHandler quiet(context, [](Diagnostic &) { return success(); });
    if constexpr (std::is_same_v<T, Type>)
      return {parseType(text, context), {text.size(), 1}};
    else
      return {parseAttribute(text, context), {text.size(), 1}};
  }
  Decode<T> decoder = findDecoder<T>(entry.dialect);
  if (!decoder) {
    // Only its own dialect can tell what it says.
    if (!Dialect::isValidNamespace(entry.dialect))
      return {};
    auto dialect = StringAttr::get(context, entry.dialect);
    if constexpr (std::is_same_v<T, Type>)
      return {OpaqueType::get(dialect, "encoded"), {entry.dialect.size(), 1}};
    else
      return {OpaqueAttr::get(dialect, "encoded", NoneType::get(context)),
              {entry.dialect.size(), 1}};
  }
  Fields fields(*this, entry.bytes);
  Decoder in(fields);
  T value = decoder(in, in.number());
  return {in && !fields.hasMore() ? value : T(), fields.expansion};
}

template <typename T>
BytecodeEntries::Decoded<T> BytecodeEntries::get(uint64_t index) {
  constexpr bool kIsType = std::is_same_v<T, Type>;
  const auto *entry = Cursor({}, file.sound).find(kIsType ? file.types : file.attributes, index);
  if (!entry)
    return {};
  Decoded<T> &result = std::get<kIsType>(decoded)[index];
  if (result.value)
    return result;

  // This limit also stops an entry that contains itself.
  if (++depth <= kMaxSourceNesting)
    result = decode<T>(*entry);
  StringRef kind = kIsType ? "a type" : "an attribute";
  if (depth-- > kMaxSourceNesting || result.expansion.depth > kMaxSourceNesting)
    file.sound.refuse(kind + " nests more than " + Twine(kMaxSourceNesting) + " deep");
  else if (uint64_t most = getMaxExpansion(file.content.size()); result.expansion.bytes > most)
    file.sound.refuse(kind + " expands to more than " + Twine(most) + " bytes");
  else if (!result.value)
    file.sound.refuse(kind + " of the dialect '" + entry->dialect + "' is unknown or damaged");
  return file.sound ? result : Decoded<T>();
}

Attribute BytecodeEntries::getAttribute(uint64_t index) { return get<Attribute>(index).value; }
Type BytecodeEntries::getType(uint64_t index) { return get<Type>(index).value; }

FailureOr<AsmDialectResourceHandle> BytecodeEntries::getResource(uint64_t index) {
  const BytecodeFile::Resource *resource = Cursor({}, file.sound).find(file.resources, index);
  if (!resource)
    return failure();
  auto [known, isNew] = resources.try_emplace(index);
  if (isNew) {
    std::optional<AsmResourceBlob> blob;
    if (std::optional<StringRef> bytes = resource->bytes)
      blob = HeapAsmResourceBlob::allocateAndCopyWithAlign({bytes->data(), bytes->size()}, 16);
    known->second = DenseResourceElementsHandle::getManagerInterface(file.sound.context())
                        .insert(resource->name, std::move(blob));
  }
  return known->second;
}

void BytecodeEntries::readProperties(uint64_t index, OperationState &state) {
  const StringRef *encoded = Cursor({}, file.sound).find(file.properties, index);
  if (!encoded)
    return;
  std::string bytes = addLateProperties(state.name.getStringRef(), *encoded, file.sound);
  Fields fields(*this, bytes);
  auto *reader = state.name.getInterface<BytecodeOpInterface>();
  if (!reader || failed(reader->readProperties(fields, state)) || fields.hasMoreProperties())
    file.sound.refuse("'" + state.name.getStringRef() + "' has unknown properties");
}
