#include "Codegen/Link/Constant.h"

#include "Base/Support/Memory.h"
#include "Codegen/Link/DataObject.h"

#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;
using namespace tenon;

static constexpr uint64_t kCacheLineBytes = 64;

void Constant::emit(function_ref<void(StringRef)> write) const {
  if (repeats == 1)
    return write(bytes);
  constexpr uint64_t kRepeatsPerPiece = 1 << 16;
  std::string pattern;
  for (uint64_t i = 0; i < std::min(repeats, kRepeatsPerPiece); ++i)
    pattern += bytes;
  for (uint64_t written = 0; written < size(); written += pattern.size())
    write(StringRef(pattern).take_front(size() - written));
}

bool ConstantPool::isWeight(const Constant &constant) const {
  // A far address takes more instructions, but a side file ought to take the biases too.
  return constant.size() >= (hasSideFile ? 1 << 10 : 1 << 16);
}

void ConstantPool::add(std::string symbol, Constant constant) {
  bool isLarge = isWeight(constant);
  std::vector<Entry> &entries = isLarge ? weights : small;
  auto &byHash = isLarge ? weightsByHash : smallByHash;
  uint64_t hash = xxh3_64bits(constant.bytes);
  for (size_t position : make_second_range(make_range(byHash.equal_range(hash)))) {
    Entry &known = entries[position];
    if (known.constant.repeats == constant.repeats && known.constant.bytes == constant.bytes)
      return known.symbols.push_back(std::move(symbol));
  }
  byHash.emplace(hash, entries.size());
  Entry &entry = entries.emplace_back(Entry{std::move(constant), {std::move(symbol)}});
  if (isLarge) {
    entry.offset = weightBytes;
    weightBytes += alignTo(entry.constant.size(), kCacheLineBytes);
  }
}

Error ConstantPool::copyData() {
  uint64_t total = 0;
  for (const Entry &entry : concat<Entry>(small, weights))
    total += entry.constant.owned ? 0 : entry.constant.bytes.size();
  if (Error error = checkMemory(total, "keeping the constants for the next model"))
    return error;
  for (Entry &entry : concat<Entry>(small, weights))
    if (Constant &constant = entry.constant; !constant.owned)
      constant.bytes = *(constant.owned = std::make_unique<std::string>(constant.bytes));
  return Error::success();
}

void ConstantPool::define(DataObject &data) const {
  for (const Entry &entry : small)
    data.addConstant(entry.symbols, entry.constant);
  if (weights.empty() && !hasSideFile)
    return;
  SmallVector<DataObject::Label> labels = {{0, kWeightsSymbol}};
  for (const Entry &entry : weights)
    for (const std::string &symbol : entry.symbols)
      labels.push_back({entry.offset, symbol});
  data.addRoom(weightBytes, labels, /*isInFile=*/!hasSideFile);
}

std::vector<uint64_t> ConstantPool::getWeightHashes() const {
  std::vector<uint64_t> hashes(weights.size());
  for (auto [hash, position] : weightsByHash)
    hashes[position] = hash;
  return hashes;
}

void ConstantPool::emitWeights(function_ref<void(StringRef)> write) const {
  static constexpr char kZeros[kCacheLineBytes] = {};
  for (const Entry &entry : weights) {
    entry.constant.emit(write);
    write({kZeros, offsetToAlignment(entry.constant.size(), Align(kCacheLineBytes))});
  }
}

Error ConstantPool::fillIn(StringRef path) const {
  if (weights.empty() || hasSideFile)
    return Error::success();
  auto library = object::ObjectFile::createObjectFile(path);
  if (!library)
    return library.takeError();
  std::error_code error;
  raw_fd_ostream out(path, error, sys::fs::CD_OpenExisting);
  if (error)
    return errorCodeToError(error);
  for (const object::SymbolRef &symbol : library->getBinary()->symbols()) {
    if (cantFail(symbol.getName()) != kWeightsSymbol)
      continue;
    object::ELFSectionRef section = *cantFail(symbol.getSection());
    out.seek(section.getOffset() + cantFail(symbol.getAddress()) - section.getAddress());
    emitWeights([&](StringRef piece) { out << piece; });
  }
  out.close();
  error = out.error();
  out.clear_error();
  return error ? createStringError("cannot write the constants to " + path + ": " + error.message())
               : Error::success();
}
