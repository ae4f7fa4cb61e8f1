// Tenon's C++ interface, which Python and the command line adapt. Every function may be called
// from several threads at once. An error is one message, which starts with where the fault is.
#pragma once

#include "tenon/CallingConvention.h"
#include "tenon/Library.h"
#include "tenon/Options.h"
#include "tenon/Signature.h"

#include "llvm/Support/MemoryBufferRef.h"

namespace tenon {

/// Parses and compiles `source`, or loads it if it is in the cache. If it is a library already, it
/// is loaded only if the buffer's identifier is a library's name, such as "model.so".
llvm::Expected<std::shared_ptr<Library>> compile(llvm::MemoryBufferRef source,
                                                 const CompileOptions &options = {},
                                                 const CallingConvention &convention = {});

/// A verified StableHLO program.
class Module {
public:
  /// Reads text, MLIR bytecode, a portable artifact or a serialized `jax.export.Exported`, which
  /// carries its own convention. Messages name the source by the buffer's identifier.
  static llvm::Expected<Module> parse(llvm::MemoryBufferRef source,
                                      const CallingConvention &convention = {});

  Module(Module &&) noexcept;
  Module &operator=(Module &&) noexcept;
  ~Module();

  /// The program as StableHLO text. Arguments keep their names only `withLocations`.
  llvm::Expected<std::string> print(bool withLocations = false) const;

  /// Gives the source another name in later messages. No other thread may be using the module.
  void rename(llvm::StringRef name);

  /// The entry as the program declares it, less the arguments that are bound. Only `function`,
  /// `platformIndex`, `weightFiles` and `weights` matter. With `devices`, it has the shardings
  /// among that many, and fails for a program that cannot be run on arrays which are split so.
  llvm::Expected<Signature> signature(const CompileOptions &options = {},
                                      std::optional<size_t> devices = std::nullopt) const;

  /// Finds early some of the errors that `compile` would give whatever the arguments are, such as
  /// a custom call that nobody claims. It runs no handler and makes no code.
  llvm::Error check(const CompileOptions &options = {}) const;

  llvm::Expected<std::shared_ptr<Library>> compile(const CompileOptions &options = {}) const &;
  /// Avoids copying the program, and leaves this module fit only to be destroyed.
  llvm::Expected<std::shared_ptr<Library>> compile(const CompileOptions &options = {}) &&;

  /// Does what `tenon::compile` does, unless an argument of the program has a `?`. Then it gives
  /// the module, to be compiled once shapes are known.
  static llvm::Expected<std::variant<std::shared_ptr<Library>, Module>>
  compileIfStatic(llvm::MemoryBufferRef source, const CompileOptions &options = {},
                  const CallingConvention &convention = {});

private:
  friend llvm::Expected<std::shared_ptr<Library>>
  compile(llvm::MemoryBufferRef, const CompileOptions &, const CallingConvention &);
  static llvm::Expected<std::variant<std::shared_ptr<Library>, Module>>
  compileSource(llvm::MemoryBufferRef source, const CompileOptions &options,
                const CallingConvention &convention, bool onlyIfStatic);

  struct State;
  explicit Module(std::unique_ptr<State> state);
  std::unique_ptr<State> state;
};

/// Gives the arguments for a program, which is then compiled for their shapes. They are not
/// changed, and must outlast the function that asks. Where this is empty, they are random.
using GetInputs = std::function<llvm::Expected<std::vector<Argument>>(const Signature &)>;

/// JAX's name for the platform that the default options compile for.
std::string getDefaultPlatform();

/// Writes the library to `path`, and its C header beside it with the extension `.h`.
/// tenon/Build.h makes other kinds of library. Both refuse to replace a file that is the user's
/// own.
llvm::Error save(const Library &library, llvm::StringRef path);

} // namespace tenon
