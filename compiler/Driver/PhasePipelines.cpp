// The phases as MLIR's named pipelines, with the options of `tenon compile`.
#include "Driver/PhasePipelines.h"

#include "Pipeline.h"

#include "mlir/Pass/PassRegistry.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace tenon;
using llvm::cl::desc;
using llvm::cl::init;

namespace {
using Refuse = function_ref<LogicalResult(const Twine &)>;

/// Every phase takes them all, so that one string serves each step of a compilation.
struct PhaseOptions : detail::PassOptions {
  Option<std::string> function{*this, "function", desc("The entry; by default `main`")};
  Option<unsigned> platformIndex{*this, "platform-index",
                                 desc("The position of the CPU among an export's platforms")};
  ListOption<int64_t> extents{*this, "extents",
                              desc("The size of each `?` of the entry's arguments")};
  ListOption<std::string> bind{*this, "bind", desc(".safetensors and .npz files of weights")};
  ListOption<std::string> rules{*this, "rules", desc("Transform scripts, which run in order")};
  ListOption<std::string> kernels{*this, "kernels", desc("Each as NAME[@VERSION]=LIB.so:SYMBOL")};
  ListOption<std::string> plugins{*this, "plugins", desc("Libraries of handlers")};
  Option<std::string> cpu{*this, "cpu", desc("The CPU's name in LLVM; by default this one")};
  Option<std::string> triple{*this, "target", desc("The system, such as aarch64-linux-gnu")};
  Option<bool> optimize{*this, "optimize", desc("Off, as with -O0"), init(true)};
  Option<bool> inexactConvolutions{*this, "inexact-convolutions",
                                   desc("Allows Winograd's F(4x4, 3x3)")};
  Option<bool> trustRules{*this, "trust-rules", desc("Lets the rules use ops that nothing checks")};

  LogicalResult add(OpPassManager &pm, ArrayRef<Phase> phases, Refuse refuse) const {
    llvm::Expected<CompileRequest> common = makeRequest({.optimize = optimize,
                                                         .inexactConvolutions = inexactConvolutions,
                                                         .cpu = cpu,
                                                         .target = triple});
    if (!common)
      return refuse(toString(common.takeError()));
    PipelineRequest request{std::move(*common), {function}};
    if (platformIndex.hasValue())
      request.specialize.platformIndex = platformIndex;
    llvm::append_range(request.specialize.extents, extents);
    llvm::append_range(request.specialize.bind.files, bind);
    llvm::append_range(request.rules.paths, rules);
    request.rules.trusted = trustRules;
    llvm::append_range(request.dispatch.kernels, kernels);
    llvm::append_range(request.dispatch.plugins, plugins);
    for (const Phase &phase : phases)
      phase.add(pm, request);
    return success();
  }
};

struct RangeOptions : PhaseOptions {
  Option<std::string> after{*this, "after", desc("The last phase that the IR has been through")};
  Option<std::string> until{*this, "until", desc("The last phase to run")};

  LogicalResult add(OpPassManager &pm, ArrayRef<Phase> phases, Refuse refuse) const {
    auto names = llvm::map_to_vector(phases, [](const Phase &p) { return StringRef(p.name); });
    for (StringRef name : {StringRef(after), StringRef(until)})
      if (!name.empty() && !llvm::is_contained(names, name))
        return refuse("unknown phase '" + name + "'; expected one of " + llvm::join(names, ", "));
    auto countThrough = [&](StringRef name) { return llvm::find(names, name) - names.begin() + 1; };
    size_t begin = after.empty() ? 0 : countThrough(after);
    size_t end = until.empty() ? phases.size() : countThrough(until);
    if (begin > end)
      return refuse("the phase '" + until + "' comes before '" + after + "'");
    return PhaseOptions::add(pm, phases.slice(begin, end - begin), refuse);
  }
};
} // namespace

/// Unlike with `PassPipelineRegistration`, an option's value can be refused.
template <typename Options>
static void registerPipeline(const Twine &name, StringRef summary, ArrayRef<Phase> phases) {
  registerPassPipeline(
      name.str(), summary,
      [phases](OpPassManager &pm, StringRef text, Refuse refuse) {
        Options options;
        return failed(options.parseFromString(text)) ? failure() : options.add(pm, phases, refuse);
      },
      [](function_ref<void(const detail::PassOptions &)> describe) { describe(Options()); });
}

void tenon::registerPhasePipelines() {
  for (const Phase &phase : getPhases())
    registerPipeline<PhaseOptions>("tenon-" + phase.name, phase.promise, phase);
  registerPipeline<RangeOptions>("tenon-phases", "Runs the phases, by default all", getPhases());
}
