#include "Compilation.h"

#include "Arrays.h"
#include "Callbacks.h"
#include "Interruption.h"
#include "NamedOps.h"

#include "Base/Support/Progress.h"
#include "tenon/Inline.h"
#include "tenon/JaxAttributes.h"
#include "tenon/TargetRegistry.h"

#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/xxhash.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

using namespace mlir;
using namespace tenon;
using namespace tenon::python;
using std::filesystem::path;

/// On a callback of a handler's program: its place in the list of all callbacks, or -1.
static constexpr StringLiteral kCallbackIndex = "tenon.callback";

/// JAX's number for a callback, if `count` has room for it, and otherwise -1.
static int64_t getJaxIndex(stablehlo::CustomCallOp call, size_t count) {
  auto index = dyn_cast_if_present<IntegerAttr>(NamedOpView(call).attributes.get("index"));
  return index && index.getValue().ult(count) ? index.getValue().getZExtValue() : -1;
}

static void renumberCallbacks(ModuleOp program, size_t first, size_t count) {
  program.walk([&](stablehlo::CustomCallOp call) {
    if (!isCallbackTarget(call.getCallTargetName()))
      return;
    int64_t index = getJaxIndex(call, count);
    call->setAttr(kCallbackIndex, Builder(call).getI64IntegerAttr(index < 0 ? -1 : first + index));
  });
}

static LogicalResult lowerCallback(stablehlo::CustomCallOp call, size_t ownCallbacks,
                                   PatternRewriter &rewriter) {
  auto renumbered = call->getAttrOfType<IntegerAttr>(kCallbackIndex);
  int64_t index = renumbered ? renumbered.getValue().trySExtValue().value_or(-1)
                             : getJaxIndex(call, ownCallbacks);
  if (index < 0)
    return rewriter.notifyMatchFailure(call, "only JAX's Lowered holds the Python callable");
  // Python sees arrays and not their memory, so every buffer may be row-major.
  rewriter.modifyOpInPlace(call, [&] {
    call.removeOperandLayoutsAttr();
    call.removeResultLayoutsAttr();
    call.removeOutputOperandAliasesAttr();
  });
  return replaceWithNativeCall(call, CallbackScope::makeKernel(call.getCallTargetName(), index),
                               rewriter);
}

Module Source::parse() const {
  nb::gil_scoped_release released;
  return unwrap(Module::parse(buffer(), convention));
}

static thread_local std::vector<const Module *> modulesInUse;

ModuleInUse::ModuleInUse(const Module &module) {
  if (llvm::is_contained(modulesInUse, &module))
    throw Refusal{"a handler cannot use the Module that is being compiled; parse another"};
  modulesInUse.push_back(&module);
}

ModuleInUse::~ModuleInUse() { modulesInUse.pop_back(); }

/// The option `name`, or an empty value for None.
template <typename T>
static T read(nb::handle options, const char *name, const char *expected) {
  nb::object given = options.attr(name);
  T value{};
  if (!given.is_none() && !nb::try_cast(given, value))
    throw nb::type_error(nb::str("{} is {!r}; expected {}").format(name, given, expected).c_str());
  return value;
}

Compilation::Compilation(nb::handle given) : threads(read<int32_t>(given, "threads", "a number")) {
  auto isOn = [&](const char *name) { return bool(nb::bool_(given.attr(name))); };
  auto plugins = read<std::vector<path>>(given, "plugins", "a list of paths");
  options = {.function = read<std::string>(given, "function", "a name"),
             .platformIndex = read<std::optional<unsigned>>(given, "platform_index", "a position"),
             .optimize = isOn("optimize"),
             .inexactConvolutions = isOn("inexact_convolutions"),
             .cpu = read<std::string>(given, "cpu", "a name"),
             .target = read<std::string>(given, "target", "a name"),
             .dumpFolder = read<path>(given, "dump", "a path"),
             .cache = isOn("cache"),
             .trustRules = isOn("trust_rules"),
             .plugins = {plugins.begin(), plugins.end()},
             .report = &report};
}

Compilation::~Compilation() = default;

Signature Compilation::getSignature(const Module &module) const {
  ModuleInUse use(module);
  nb::gil_scoped_release released;
  return unwrap(module.signature(options));
}

void Compilation::addWeight(std::string name, nb::handle array) {
  options.weights.push_back(
      viewWeight(std::move(name), array, /*isKept=*/false, weightOwners.emplace_back()));
}

/// A copy can keep a file's size and time, so only the contents tell.
static std::optional<uint64_t> hashFile(const std::string &file) {
  auto contents = llvm::MemoryBuffer::getFile(file, /*IsText=*/false,
                                              /*RequiresNullTerminator=*/false);
  return contents ? std::optional(llvm::xxh3_64bits((*contents)->getBuffer())) : std::nullopt;
}

void Compilation::keepInputs() {
  for (auto [weight, owner] : llvm::zip_equal(options.weights, weightOwners))
    if (nb::object array = owner)
      weight = viewWeight(weight.name, array, /*isKept=*/true, owner);
  auto keep = [&](std::string &file) {
    // The system's loader may find a library elsewhere.
    if (std::optional<uint64_t> hash = hashFile(file))
      keptFiles.emplace_back(file = std::filesystem::absolute(file), *hash);
  };
  llvm::for_each(llvm::concat<std::string>(options.weightFiles, options.plugins), keep);
  for (NativeKernelSpec &spec : options.kernels)
    if (auto *file = std::get_if<NativeKernel::File>(&spec.kernel.source))
      keep(file->path);
}

void Compilation::shareOptions() {
  sharesOptions = true;
  keepInputs();
}

void Compilation::checkKeptFiles() const {
  for (const auto &[file, hash] : keptFiles)
    if (hashFile(file) != hash)
      throw Refusal{
          file + " has changed or gone since it was given, and " +
          (sharesOptions ? "compiling the program again needs it" : "new shapes need it")};
}

void Compilation::addFileKernel(const std::string &spec) {
  options.kernels.push_back(unwrap(NativeKernelSpec::parse(spec)));
}

void Compilation::addCapsuleKernel(const std::string &name, const nb::tuple &stages) {
  // The name is read as it is for a file.
  NativeKernelSpec spec = unwrap(NativeKernelSpec::parse(name + "=capsule:execute"));
  auto getPointer = [&](size_t stage) {
    return stages[stage].is_none() ? nullptr : nb::cast<nb::capsule>(stages[stage]).data();
  };
  // A capsule may own the code that it points at.
  auto release = [](nb::tuple *kept) {
    nb::gil_scoped_acquire gil;
    delete kept;
  };
  spec.kernel = {NativeKernel::Address{name,
                                       getPointer(0),
                                       getPointer(1),
                                       getPointer(2),
                                       getPointer(3),
                                       {new nb::tuple(stages), release}}};
  options.kernels.push_back(std::move(spec));
}

TargetRegistry &Compilation::getRegistry() {
  if (!registry)
    registry = std::make_unique<TargetRegistry>();
  options.registry = registry.get();
  return *registry;
}

void Compilation::addHandler(const std::string &name, std::optional<int32_t> version,
                             nb::object handler) {
  auto rewrite = [this, function = nb::handle(handler)](Operation *op, PatternRewriter &rewriter) {
    return offer(function, op, rewriter);
  };
  handlers.append(handler);
  if (failed(version ? getRegistry().addComposite(name, *version, rewrite)
                     : getRegistry().addCustomCall(name, rewrite)))
    throw Refusal{"cannot add a handler for '" + name + "'"};
}

void Compilation::setCallbacks(const nb::list &callables) {
  callbacks.extend(callables);
  ownCallbacks = callbacks.size();
}

void Compilation::claimCallbacks() {
  auto lower = [this](stablehlo::CustomCallOp call, PatternRewriter &rewriter) {
    return lowerCallback(call, ownCallbacks, rewriter);
  };
  for (const char *target : kCallbackTargets)
    (void)getRegistry().addLowering(target, lower);
}

Compilation::Answer Compilation::ask(nb::handle handler, const NamedOpView &op) {
  nb::object answer = handler(*describeNamedOp(op));
  if (nb::isinstance<nb::str>(answer))
    return {nb::str(answer).c_str()};
  const auto &source = nb::cast<const Source &>(answer);
  size_t first = callbacks.size();
  callbacks.extend(source.callbacks);
  return {std::nullopt, source.buffer().getBuffer().str(), source.convention, first,
          source.callbacks.size()};
}

static uint64_t hashOffer(Operation *op) {
  std::string text;
  llvm::raw_string_ostream(text) << op->getAttrDictionary()
                                 << FunctionType::get(op->getContext(), op->getOperandTypes(),
                                                      op->getResultTypes());
  return llvm::xxh3_64bits(text);
}

static constexpr const char *kOtherOffers = "handlers were offered other ops the first time";

LogicalResult Compilation::offer(nb::handle handler, Operation *op, PatternRewriter &rewriter) {
  const NamedOpView view(op);
  for (Type type : llvm::concat<const Type>(view.operandLeaves, view.resultLeaves))
    if (!findArrayElement(type))
      return rewriter.notifyMatchFailure(op, [&](Diagnostic &why) {
        why << "a Python handler takes only arrays, and this op has a " << type;
      });

  Answer answer;
  if (repeatedAnswers) {
    size_t next = (*repeatedAnswers)++;
    if (next >= answers.size() || answers[next].first != hashOffer(op))
      return emitError(op->getLoc(), kOtherOffers);
    answer = answers[next].second;
  } else {
    caller->post([&] {
      nb::gil_scoped_acquire gil;
      try {
        if (!raised)
          answer = ask(handler, view);
      } catch (...) {
        raised = std::current_exception();
      }
    });
    if (sharesOptions)
      answers.emplace_back(hashOffer(op), answer);
  }
  std::string subject = ("the handler of '" + view.name + "'").str();
  if (raised)
    return emitError(op->getLoc(), "in ") << subject;
  if (answer.decline)
    return rewriter.notifyMatchFailure(op, *answer.decline);

  llvm::Expected<OwningOpRef<ModuleOp>> program =
      readProgram({answer.program, "<handler>"}, *op->getContext(), answer.convention);
  if (!program)
    return emitError(op->getLoc(), subject)
           << " returned a program that is not valid: " << toString(program.takeError());
  renumberCallbacks(**program, answer.firstCallback, answer.callbackCount);
  return replaceWithProgram(op, view.operands, **program, rewriter);
}

std::vector<std::tuple<std::string, std::optional<int32_t>, bool>> Compilation::listOps() const {
  using enum Claimant::Kind;
  std::vector<std::tuple<std::string, std::optional<int32_t>, bool>> ops;
  for (const NamedOp &op : report.ops)
    ops.emplace_back(op.name, op.version,
                     op.handledBy &&
                         llvm::is_contained({Handler, Plugin, Kernel}, op.handledBy->kind));
  return ops;
}

std::vector<std::pair<std::string, bool>> Compilation::listRules() const {
  std::vector<std::pair<std::string, bool>> rules;
  for (const Rule &rule : report.rules)
    rules.emplace_back(rule.location + ": " + rule.name, !rule.matches.empty());
  return rules;
}

static std::atomic<unsigned> abandonments;

void Compilation::abandonShared() { ++abandonments; }

static bool isAboutIdleOption(const Warning &warning) {
  return warning.kind == Warning::Kind::IdleRule || warning.kind == Warning::Kind::IdleKernel;
}

void Compilation::run(llvm::function_ref<llvm::Error(const CompileOptions &)> work) {
  bool hasHandlers = !handlers.empty();
  if ((hasHandlers || ownCallbacks != 0) && !std::exchange(claimsCallbacks, true))
    claimCallbacks();
  std::optional<std::string> refusal;
  std::exception_ptr thrown;
  Interruptible interruptible;
  cancelFlag = interruptible.getFlag();
  unsigned abandonedBefore = abandonments;
  auto attempt = [&] {
    checkKeptFiles();
    caller = CallingThread::getServed();
    CallbackScope scope(callbacks);
    ProgressLine progress;
    CompileOptions watched = options;
    watched.onProgress = [&](StringRef phase) {
      progress.show(phase);
      return !interruptible.isInterrupted() && !(sharesOptions && abandonments != abandonedBefore);
    };
    if (llvm::Error error = work(watched))
      refusal = toString(std::move(error));
    scope.check(llvm::Error::success());
    if (refusal)
      throw Refusal{*refusal};
  };
  try {
    nb::gil_scoped_release released;
    interruptible.run(attempt, /*postsJobs=*/hasHandlers);
  } catch (...) {
    thrown = std::current_exception();
  }

  for (const std::string &remark : std::exchange(report.remarks, {}))
    PySys_FormatStderr("%s\n", remark.c_str());

  bool inHandler = bool(raised);
  try {
    if (inHandler || thrown)
      std::rethrow_exception(inHandler ? std::exchange(raised, nullptr) : thrown);
  } catch (nb::python_error &error) {
    if (inHandler && refusal)
      error.value().attr("add_note")(decode(*refusal));
    throw;
  }
  if (sharesOptions)
    llvm::erase_if(report.warnings, isAboutIdleOption);
  for (const Warning &warning : report.warnings)
    if (PyErr_WarnFormat(PyExc_RuntimeWarning, /*stack_level=*/2, "%s", warning.text.c_str()) != 0)
      throw nb::python_error();
}

void Compilation::repeat(llvm::function_ref<llvm::Error(const CompileOptions &)> work) {
  if (!options.plugins.empty() && !report.ops.empty())
    throw Refusal{"the program cannot be compiled again, since a plug-in may answer differently"};
  repeatedAnswers = 0;
  // The user has had the dumps and the warnings.
  options.dumpFolder.clear();
  options.report = nullptr;
  report.warnings.clear();
  run(work);
  if (repeatedAnswers != answers.size())
    throw Refusal{kOtherOffers};
}
