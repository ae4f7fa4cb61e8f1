#pragma once

#include "Phases/Import/BytecodeFile.h"

#include "mlir/IR/OpImplementation.h"

namespace tenon {

/// The attributes and types of a file of bytecode, each decoded when it is first used.
class BytecodeEntries {
public:
  explicit BytecodeEntries(BytecodeFile &file);

  /// Null after a fault.
  mlir::Attribute getAttribute(uint64_t index);
  mlir::Type getType(uint64_t index);

  /// Has the op's own class decode the properties with this index into `state`.
  void readProperties(uint64_t index, mlir::OperationState &state);

private:
  class Fields;

  /// How large an entry is once each entry that it refers to is written out in its place.
  struct Expansion {
    uint64_t bytes = 0;
    unsigned depth = 0;
  };

  template <typename T>
  struct Decoded {
    T value;
    Expansion expansion;
  };

  template <typename T>
  Decoded<T> get(uint64_t index);
  template <typename T>
  Decoded<T> decode(const BytecodeFile::Entry &entry);
  mlir::FailureOr<mlir::AsmDialectResourceHandle> getResource(uint64_t index);

  BytecodeFile &file;
  std::tuple<std::vector<Decoded<mlir::Attribute>>, std::vector<Decoded<mlir::Type>>> decoded;
  llvm::DenseMap<uint64_t, mlir::AsmDialectResourceHandle> resources;
  /// How many entries are being decoded, one within another.
  unsigned depth = 0;
};

} // namespace tenon
