#pragma once

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <map>

namespace tenon {

class DataObject;

/// The data of a constant: `repeats` copies of some bytes, which it may own.
struct Constant {
  uint64_t size() const { return bytes.size() * repeats; }
  /// Hands all the data to `write`, in pieces.
  void emit(llvm::function_ref<void(llvm::StringRef)> write) const;

  llvm::StringRef bytes;
  uint64_t repeats = 1;
  std::unique_ptr<std::string> owned;
};

/// A library's constants, each stored once under any number of symbols. The large ones are its
/// weights. These lie together and apart from the code, so that they may total more than 2 GB, and
/// the assembler and the linker only leave room for them, which spares two copies.
class ConstantPool {
public:
  /// Marks the start of the weights.
  static constexpr llvm::StringLiteral kWeightsSymbol = "tenon.weights";

  explicit ConstantPool(bool hasSideFile) : hasSideFile(hasSideFile) {}

  bool isWeight(const Constant &constant) const;
  void add(std::string symbol, Constant constant);
  /// Copies the data that the constants do not own.
  llvm::Error copyData();

  /// Defines every symbol.
  void define(DataObject &data) const;
  /// Stands for the contents of the weights, which `define` leaves out.
  std::vector<uint64_t> getWeightHashes() const;
  uint64_t getWeightBytes() const { return weightBytes; }
  uint64_t getEmbeddedBytes() const { return hasSideFile ? 0 : weightBytes; }
  /// Hands the weights to `write`, in pieces, as they lie in memory.
  void emitWeights(llvm::function_ref<void(llvm::StringRef)> write) const;
  /// Writes the weights into their room in the linked file at `path`, if they are embedded.
  llvm::Error fillIn(llvm::StringRef path) const;

private:
  struct Entry {
    Constant constant;
    std::vector<std::string> symbols;
    /// Of a weight, from the first.
    uint64_t offset = 0;
  };

  bool hasSideFile;
  std::vector<Entry> small, weights;
  /// From the hash of some bytes to positions in one of those lists.
  std::multimap<uint64_t, size_t> smallByHash, weightsByHash;
  uint64_t weightBytes = 0;
};

} // namespace tenon
