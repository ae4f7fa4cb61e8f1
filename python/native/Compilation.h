#pragma once

#include "CallingThread.h"
#include "Errors.h"

#include "tenon/Compiler.h"

#include <filesystem>

namespace tenon {
struct NamedOpView;
} // namespace tenon

namespace tenon::python {

/// A program's bytes, with what JAX keeps beside them.
struct Source {
  nb::bytes content;
  std::filesystem::path name;
  CallingConvention convention;
  nb::list callbacks;

  llvm::MemoryBufferRef buffer() const {
    return {{content.c_str(), content.size()}, name.native()};
  }
  /// Releases the GIL meanwhile.
  Module parse() const;
  std::array<nb::handle, 1> getReferences() const { return {callbacks}; }
};

/// Marks a module as one whose compilation this thread waits for, while it lives. A handler that
/// used such a module would wait forever, so a second mark is refused.
class ModuleInUse {
public:
  explicit ModuleInUse(const Module &module);
  ModuleInUse(const ModuleInUse &) = delete;
  ~ModuleInUse();
};

/// The options for compiling one program, and the Python handlers and callbacks that take part. It
/// may run any number of times, one after the other.
class Compilation {
public:
  /// Takes the plain values of `Options` in _options.py, which then adds the others.
  explicit Compilation(nb::handle given);
  Compilation(const Compilation &) = delete;
  ~Compilation();

  /// Says that the options serve many programs, so that a rule or kernel may well be idle in one.
  /// Such a compilation runs once, and keeps what `repeat` needs.
  void shareOptions();
  /// Stops the runs of that kind that are under way.
  static void abandonShared();
  void addRules(const std::filesystem::path &name, const nb::bytes &text) {
    options.rules.push_back({name, {text.c_str(), text.size()}});
  }
  void addWeightFile(const std::filesystem::path &file) { options.weightFiles.push_back(file); }
  void addWeight(std::string name, nb::handle array);
  /// Makes every later run see the weights, kernels and plug-ins as they are now, or else fail.
  void keepInputs();
  /// Takes `NAME[@VERSION]=LIB.so:SYMBOL`.
  void addFileKernel(const std::string &spec);
  /// `stages` has a capsule or None for instantiate, prepare, initialize and execute.
  void addCapsuleKernel(const std::string &name, const nb::tuple &stages);
  /// `handler` takes a name, a version, operand types, result types and attributes. It returns a
  /// Source, or the reason why it declines.
  void addHandler(const std::string &name, std::optional<int32_t> version, nb::object handler);
  /// Gives the program's own callbacks.
  void setCallbacks(const nb::list &callables);

  /// Runs `work` without the GIL. Throws what a handler raised, or else the error of `work`.
  void run(llvm::function_ref<llvm::Error(const CompileOptions &)> work);

  /// Runs `work`, which compiles the program of the first run again, with the answers that handlers
  /// gave then. Throws if it might be another program.
  void repeat(llvm::function_ref<llvm::Error(const CompileOptions &)> work);

  int32_t getThreads() const { return threads; }
  /// For the calls that a run makes, during it.
  CallOptions getCallOptions() const { return {threads, cancelFlag}; }

  /// The name and version of each composite and custom call that the last run met, and whether
  /// one of the user's own took it.
  std::vector<std::tuple<std::string, std::optional<int32_t>, bool>> listOps() const;
  /// Each rule that it ran, as messages name it, and whether that matched.
  std::vector<std::pair<std::string, bool>> listRules() const;

  /// Releases the GIL meanwhile.
  Signature getSignature(const Module &module) const;

  /// The program's callbacks, then those of what handlers returned.
  const nb::list &getCallbacks() const { return callbacks; }

  std::array<nb::handle, 2> getReferences() const { return {handlers, callbacks}; }

private:
  /// What a handler said, in a form that needs no GIL.
  struct Answer {
    std::optional<std::string> decline;
    std::string program;
    CallingConvention convention;
    size_t firstCallback = 0, callbackCount = 0;
  };

  TargetRegistry &getRegistry();
  void claimCallbacks();
  void checkKeptFiles() const;
  Answer ask(nb::handle handler, const NamedOpView &op);
  llvm::LogicalResult offer(nb::handle handler, mlir::Operation *op,
                            mlir::PatternRewriter &rewriter);

  CompileOptions options;
  int32_t threads;
  DispatchReport report;
  std::unique_ptr<TargetRegistry> registry;
  nb::list handlers, callbacks;
  /// For each of `options.weights`.
  std::vector<nb::object> weightOwners;
  /// The path and a hash of each file that every run reads.
  std::vector<std::pair<std::string, uint64_t>> keptFiles;
  /// With shared options: each answer of the first run, after a hash of the op that it was for.
  std::vector<std::pair<uint64_t, Answer>> answers;
  /// How many of those the current repetition has taken. None in the first run.
  std::optional<size_t> repeatedAnswers;
  size_t ownCallbacks = 0;
  bool claimsCallbacks = false, sharesOptions = false;
  CallingThread *caller = nullptr;
  const volatile int32_t *cancelFlag = nullptr;
  std::exception_ptr raised;
};

} // namespace tenon::python
