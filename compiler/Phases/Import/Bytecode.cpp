// The operations of a file of bytecode. As in StableHLO, a region has one block at most, and a
// value is defined before it is used.

#include "Base/Support/Limits.h"
#include "Base/Support/StablehloVersion.h"
#include "Phases/Import/BytecodeEntries.h"
#include "Phases/Import/Formats.h"
#include "Phases/Import/Vhlo.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "llvm/Support/VersionTuple.h"

using namespace mlir;
using namespace mlir::bytecode;
using namespace tenon;

namespace {

/// The values of the regions that are open, by their numbers. An isolated op starts a new scope.
struct Scope {
  std::vector<Value> values;
  /// The number of the innermost region's next value.
  size_t next = 0;
};

class OpReader {
public:
  explicit OpReader(BytecodeFile &file)
      : file(file), entries(file), names(file.opNames.size()), valuesLeft(file.content.size()) {}

  void readFile(Block &block) {
    Cursor in(file.sections[Section::kIR], file.sound);
    Scope scope;
    readBlock(in, scope, block);
    if (in.hasMore())
      file.sound.refuse();
  }

private:
  template <typename T>
  T readAttribute(Cursor &in) {
    auto attribute = dyn_cast_or_null<T>(entries.getAttribute(in.number()));
    if (!attribute)
      file.sound.refuse();
    return attribute;
  }

  void define(Scope &scope, Value value) {
    if (scope.next < scope.values.size())
      scope.values[scope.next++] = value;
    else
      file.sound.refuse();
  }

  /// The order of a value's uses means nothing to a program.
  void skipUseOrders(Cursor &in, uint64_t values) {
    in.repeat(values > 1 ? in.number() : 1, [&] {
      if (values > 1)
        in.number();
      in.repeat(in.flagged().first, [&] { in.number(); });
    });
  }

  std::optional<OperationName> readName(Cursor &in);
  void readAttributes(Cursor &in, uint8_t parts, OperationState &state);
  void readOperands(Cursor &in, const Scope &scope, OperationState &state);
  void readOp(Cursor &in, Scope &scope, Block &block);
  void readRegions(Cursor &in, Scope &scope, Operation *op, bool isIsolated);
  void readRegion(Cursor &in, Scope &scope, Region &region);
  void readArguments(Cursor &in, Scope &scope, Block &block);
  void readBlock(Cursor &in, Scope &scope, Block &block);

  BytecodeFile &file;
  BytecodeEntries entries;
  std::vector<std::optional<OperationName>> names;
  /// Each value takes a byte of the file at least.
  uint64_t valuesLeft;
  unsigned depth = 0;
};

std::optional<OperationName> OpReader::readName(Cursor &in) {
  uint64_t index = in.number();
  const BytecodeFile::OpName *spelling = in.find(file.opNames, index);
  if (!spelling)
    return std::nullopt;
  if (!names[index]) {
    MLIRContext *context = file.sound.context();
    context->getOrLoadDialect(spelling->dialect);
    names[index].emplace((spelling->dialect + "." + spelling->name).str(), context);
  }
  return names[index];
}

void OpReader::readAttributes(Cursor &in, uint8_t parts, OperationState &state) {
  if (parts & OpEncodingMask::kHasAttrs)
    state.attributes = readAttribute<DictionaryAttr>(in);
  // An op takes no attribute of the wrong kind as a property, and would use the default instead.
  auto emitError = [&] { return file.sound.refuse("'" + state.name.getStringRef() + "' "); };
  if (file.sound && failed(state.name.verifyInherentAttrs(state.attributes, emitError)))
    file.sound.refuse();
  if (parts & OpEncodingMask::kHasProperties)
    entries.readProperties(in.number(), state);
}

void OpReader::readOperands(Cursor &in, const Scope &scope, OperationState &state) {
  in.repeat(in.number(), [&] {
    const Value *value = in.find(scope.values, in.number());
    if (value && *value)
      state.operands.push_back(*value);
    else
      file.sound.refuse("a value is used before it is defined");
  });
}

void OpReader::readOp(Cursor &in, Scope &scope, Block &block) {
  std::optional<OperationName> name = readName(in);
  uint8_t parts = in.byte();
  auto loc = readAttribute<LocationAttr>(in);
  if (!file.sound || !name)
    return;
  // Most of VHLO's ops have no properties, and those need no definition.
  bool isVhlo = name->getDialectNamespace() == "vhlo";
  if (!name->isRegistered() && (!isVhlo || parts & OpEncodingMask::kHasProperties)) {
    file.sound.refuse(isVhlo ? ("unknown operation '" + name->getStringRef() + "'").str()
                             : describeUnknownOp(name->getStringRef()));
    return;
  }

  OperationState state(loc, *name);
  readAttributes(in, parts, state);
  if (parts & OpEncodingMask::kHasResults)
    in.repeat(in.number(), [&] { state.types.push_back(entries.getType(in.number())); });
  if (parts & OpEncodingMask::kHasOperands)
    readOperands(in, scope, state);
  if (parts & OpEncodingMask::kHasSuccessors)
    file.sound.refuse("'" + name->getStringRef() + "' branches, which StableHLO does not");
  if (parts & OpEncodingMask::kHasUseListOrders && file.version >= kUseListOrdering)
    skipUseOrders(in, state.types.size());
  auto [regions, isIsolated] =
      parts & OpEncodingMask::kHasInlineRegions ? in.flagged() : std::pair<uint64_t, bool>();
  if (regions > in.peek().size())
    file.sound.refuse();
  in.repeat(regions, [&] { state.addRegion(); });
  if (!file.sound)
    return;

  Operation *op = Operation::create(state);
  block.push_back(op);
  for (Value result : op->getResults())
    define(scope, result);
  if (regions)
    readRegions(in, scope, op, isIsolated);
}

void OpReader::readRegions(Cursor &in, Scope &scope, Operation *op, bool isIsolated) {
  if (++depth > kMaxSourceNesting)
    file.sound.refuse("its regions nest more than " + Twine(kMaxSourceNesting) + " deep");
  std::optional<Cursor> section;
  if (isIsolated && file.version >= kLazyLoading)
    section = file.readSection(in).second;
  Scope isolated;
  for (Region &region : op->getRegions())
    readRegion(section ? *section : in, isIsolated ? isolated : scope, region);
  if (section && section->hasMore())
    file.sound.refuse();
  --depth;
}

void OpReader::readRegion(Cursor &in, Scope &scope, Region &region) {
  uint64_t blocks = in.number();
  if (blocks > 1)
    file.sound.refuse("a region has " + Twine(blocks) + " blocks; expected one");
  uint64_t count = blocks ? in.number() : 0;
  if (count > valuesLeft)
    file.sound.refuse();
  if (!file.sound || !blocks)
    return;
  valuesLeft -= count;
  size_t first = scope.values.size(), outerNext = std::exchange(scope.next, first);
  scope.values.resize(first + count);
  readBlock(in, scope, region.emplaceBlock());
  scope.values.resize(first);
  scope.next = outerNext;
}

void OpReader::readArguments(Cursor &in, Scope &scope, Block &block) {
  in.repeat(in.number(), [&] {
    auto [index, hasLocation] =
        file.version >= kElideUnknownBlockArgLocation ? in.flagged() : std::pair(in.number(), true);
    Type type = entries.getType(index);
    LocationAttr loc =
        hasLocation ? readAttribute<LocationAttr>(in) : UnknownLoc::get(file.sound.context());
    if (file.sound)
      define(scope, block.addArgument(type, loc));
  });
  if (file.version >= kUseListOrdering && in.byte())
    skipUseOrders(in, block.getNumArguments());
}

void OpReader::readBlock(Cursor &in, Scope &scope, Block &block) {
  auto [ops, hasArguments] = in.flagged();
  if (hasArguments)
    readArguments(in, scope, block);
  in.repeat(ops, [&] { readOp(in, scope, block); });
}

/// The release that a portable artifact was written for; none for plain bytecode.
std::optional<llvm::VersionTuple> findRelease(StringRef content) {
  StringRef producer = content.substr(5).split('\0').first;
  llvm::VersionTuple release;
  if (!producer.consume_front("StableHLO_v") || release.tryParse(producer))
    return std::nullopt;
  return release;
}

} // namespace

LogicalResult tenon::readBytecode(llvm::MemoryBufferRef source, Block &block,
                                  MLIRContext &context) {
  // Entries are decoded to the classes of these dialects.
  for (StringRef dialect : {"func", "quant", "sdy", "stablehlo"})
    context.getOrLoadDialect(dialect);
  loadVhloDialect(context);
  std::optional<llvm::VersionTuple> release = findRelease(source.getBuffer());
  auto [major, minor, patch] = kStablehloVersion;
  llvm::VersionTuple newest(major, minor, patch);
  ScopedDiagnosticHandler advise(&context, [&](Diagnostic &diagnostic) {
    if (!release)
      diagnostic.attachNote() << "plain bytecode changes between releases of StableHLO; pass "
                                 "text or a portable artifact";
    else if (*release > newest)
      diagnostic << "; this is an artifact of StableHLO " << release->getAsString()
                 << ", and Tenon reads up to " << newest.getAsString()
                 << ", so serialize the program for that version or update Tenon";
    return failure();
  });
  BytecodeFile file(source.getBuffer(),
                    FileLineColLoc::get(&context, source.getBufferIdentifier(), 0, 0));
  OpReader(file).readFile(block);
  return file.sound ? convertVhloToStablehlo(block) : failure();
}
