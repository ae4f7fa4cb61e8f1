// Each struct is taken apart by a structured binding. A field that is added to one therefore stops
// the build here, until it is either hashed or made to turn the cache off.
#include "Driver/Cache/Key.h"

#include "Driver/Cache/BuildIds.h"
#include "Targets/Target.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Process.h"

using namespace llvm;
using namespace tenon;

namespace {

/// Lengths are hashed too, so no two lists of values give the same bytes.
class Hasher {
public:
  template <typename... Values>
  Hasher &operator()(const Values &...values) {
    (add(values), ...);
    return *this;
  }

  void addFile(StringRef path) {
    // A pipe can be read only once.
    if (sys::fs::is_regular_file(path))
      if (auto file =
              MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false)) {
        (*this)(path, (*file)->getBuffer());
        return;
      }
    isWhole = false;
  }

  void addCode(const std::optional<std::vector<std::string>> &buildIds) {
    isWhole &= buildIds.has_value();
    add(buildIds);
  }

  /// Nothing, if a value could not be hashed.
  std::optional<Digest> finish() { return isWhole ? std::optional(hash.final()) : std::nullopt; }

private:
  void add(uint64_t number) { hash.update({reinterpret_cast<uint8_t *>(&number), sizeof number}); }

  void add(StringRef text) {
    add(text.size());
    hash.update(text);
  }

  void add(const Digest &digest) { hash.update(digest); }

  template <typename Value>
  void add(const std::optional<Value> &value) {
    add(value.has_value());
    if (value)
      add(*value);
  }

  template <typename Value>
  void add(ArrayRef<Value> values) {
    add(values.size());
    for (const Value &value : values)
      add(value);
  }

  template <typename Value>
  void add(const std::vector<Value> &values) {
    add(ArrayRef(values));
  }

  void add(const Argument &argument) {
    const auto &[element, shape, unreadData] = argument;
    (*this)(element, shape);
  }

  void add(const CallingConvention::Argument &argument) {
    const auto &[element, shape, path] = argument;
    (*this)(element, shape, path);
  }

  void add(const CallingConvention &convention) {
    const auto &[platforms, arguments, kept] = convention;
    (*this)(platforms, arguments, kept);
  }

  void add(const tenon::Target &target) { (*this)(target.getPlatform(), target.getCacheKey()); }

  void add(const RulesFile &file) {
    const auto &[name, text] = file;
    (*this)(name, text);
  }

  void add(const NativeKernelSpec &spec) {
    const auto &[name, version, kernel] = spec;
    const auto *file = std::get_if<NativeKernel::File>(&kernel.source);
    // Only the loader knows which file a name without a slash stands for.
    if (!file || !StringRef(file->path).contains('/')) {
      isWhole = false;
      return;
    }
    const auto &[path, symbol] = *file;
    (*this)(name, version, symbol).addFile(path);
  }

  BLAKE3 hash;
  bool isWhole = true;
};

} // namespace

Digest tenon::digestSource(MemoryBufferRef source, const CallingConvention &convention) {
  return *Hasher()(source.getBufferIdentifier(), source.getBuffer(), convention).finish();
}

Digest tenon::digestRenamed(const Digest &source, StringRef name) {
  return *Hasher()(source, name).finish();
}

std::optional<Digest> tenon::digestRequest(const CompileRequest &request) {
  const auto &[options, target, probes, log] = request;
  const auto &[function, platformIndex, arguments, optimize, inexactConvolutions, cpu, triple,
               dumpFolder, cache, rules, trustRules, weightFiles, weights, registry, plugins,
               kernels, report, onProgress] = options;
  // Weights would take as long to hash as to pack, and would crowd all else out of the cache.
  // Handlers and plug-ins may read any file or variable.
  if (!cache || probes || log || !dumpFolder.empty() || registry || !plugins.empty() ||
      !weightFiles.empty() || !weights.empty())
    return std::nullopt;

  Hasher hasher;
  hasher.addCode(getCompilerBuildIds());
  hasher(function, platformIndex, arguments, optimize, inexactConvolutions, *target, rules,
         trustRules, kernels);
  // A compilation that skipped the verifier cannot stand for one that is asked to run it.
  return hasher(sys::Process::GetEnv("TENON_VERIFY_EACH").has_value()).finish();
}

Digest tenon::makeKey(const Digest &source, bool isPolymorphic, const Digest &options) {
  return *Hasher()(source, isPolymorphic, options).finish();
}
