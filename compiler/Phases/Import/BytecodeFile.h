// MLIR's own reader of bytecode trusts its file: counts size allocations, indices go unchecked, and
// types are built without being verified. So Tenon reads the format itself.
#pragma once

#include "Phases/Import/Cursor.h"

#include "mlir/Bytecode/Encoding.h"

namespace tenon {

/// The tables of a file of MLIR bytecode. They refer to the file's content.
struct BytecodeFile {
  BytecodeFile(llvm::StringRef content, mlir::Location loc);

  struct OpName {
    llvm::StringRef dialect, name;
  };

  /// An attribute or a type.
  struct Entry {
    llvm::StringRef dialect, bytes;
    bool isText;
  };

  struct Resource {
    llvm::StringRef name;
    /// None if the resource is only declared.
    std::optional<llvm::StringRef> bytes;
  };

  /// Reads a section's header, and returns its kind and content.
  std::pair<uint8_t, Cursor> readSection(Cursor &in);
  llvm::StringRef getString(Cursor &in, uint64_t index);

  llvm::StringRef content;
  Soundness sound;
  uint64_t version = 0;
  llvm::StringRef sections[mlir::bytecode::Section::kNumSections];
  std::vector<llvm::StringRef> strings, dialects, properties;
  std::vector<OpName> opNames;
  std::vector<Entry> attributes, types;
  std::vector<Resource> resources;

private:
  Cursor open(mlir::bytecode::Section::ID id) { return {sections[id], sound}; }
  llvm::StringRef readDialect(Cursor &in);

  void readSections();
  void readStrings();
  void readDialects();
  void readEntries();
  void readProperties();
  void readResources();
};

} // namespace tenon
