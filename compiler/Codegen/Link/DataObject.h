#pragma once

#include "Base/Support/MemoryFile.h"
#include "Codegen/Link/Constant.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCObjectFileInfo.h"
#include "llvm/MC/MCStreamer.h"
#include "llvm/Target/TargetMachine.h"

namespace tenon {

/// Writes read-only data straight to an object file, without passing through LLVM IR.
class DataObject {
public:
  using Symbol = llvm::MCSymbol *;

  /// A field, at `offset` bytes into its record, that holds an address.
  struct Pointer {
    size_t offset;
    Symbol target;
  };

  DataObject(llvm::TargetMachine &machine, const MemoryFile &file);

  /// A symbol that other object files of the library define or use.
  Symbol getSymbol(llvm::StringRef name);

  void addConstant(llvm::ArrayRef<std::string> names, const Constant &constant);

  struct Label {
    uint64_t offset;
    llvm::StringRef name;
  };

  /// Leaves zeros far from the code: in the linked file, or else only in memory, as whole pages
  /// that a file can be read into. `labels` are in the order of their offsets.
  void addRoom(uint64_t bytes, llvm::ArrayRef<Label> labels, bool isInFile);

  Symbol addString(llvm::StringRef text);
  /// Puts it where `removeKernelFolders` looks. It must be shorter than PATH_MAX.
  Symbol addKernelPath(llvm::StringRef path);

  /// Adds an empty ELF note of Tenon's, in a section of its own.
  void addNote(llvm::StringRef section, uint32_t type);

  /// Adds an array of C structs. `pointers` are in the order of their offsets.
  template <typename T>
  Symbol addRecords(llvm::ArrayRef<T> records, llvm::ArrayRef<Pointer> pointers = {},
                    Symbol name = nullptr) {
    return addBytes({reinterpret_cast<const char *>(records.data()), records.size() * sizeof(T)},
                    pointers, name);
  }

  Symbol addPointers(llvm::ArrayRef<Symbol> targets);

  /// Writes the file.
  llvm::Error finish();

private:
  Symbol addBytes(llvm::StringRef bytes, llvm::ArrayRef<Pointer> pointers, Symbol name);

  llvm::raw_fd_ostream stream;
  llvm::MCContext context;
  llvm::MCObjectFileInfo fileInfo;
  std::unique_ptr<llvm::MCStreamer> streamer;
  llvm::StringMap<Symbol> strings, kernelPaths;
};

} // namespace tenon
