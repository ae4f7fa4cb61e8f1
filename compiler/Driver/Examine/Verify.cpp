// One run of the plain program gives both the reference results and the values that reach each
// claimed composite. Each composite is then compiled alone, twice, and run on those values. Rules
// may make composites but also change the code, so with them the results come from a second run,
// of the program as it was written.
#include "Base/Support/Printable.h"
#include "Driver/Examine/Comparison.h"
#include "Driver/Examine/Recorder.h"
#include "Driver/Examine/Variants.h"
#include "Driver/ProgramContext.h"
#include "tenon/Examine.h"

#include "llvm/Support/FormatVariadic.h"

#include <map>

using namespace llvm;
using namespace tenon;

namespace {

using Arrays = std::vector<Array>;
using LibraryRef = std::shared_ptr<Library>;
using Key = std::pair<std::string, std::optional<int32_t>>;

/// What a `?` of a random argument becomes. It meets the usual demands for a multiple.
constexpr int64_t kRandomExtent = 12;

/// A composite's own random operands: of both signs, and then within the domain of most functions.
constexpr RandomRange kOperandRanges[] = {{-3, 3, /*integerBits=*/3}, {0.05, 0.95}};
constexpr unsigned kDrawsPerRange = 4;

bool isClaimed(const NamedOp &op) {
  return op.handledBy && op.handledBy->kind != Claimant::Kind::Decomposition &&
         op.handledBy->kind != Claimant::Kind::Builtin;
}

bool isClaimedByUser(const NamedOp &op) {
  return isClaimed(op) && op.handledBy->kind != Claimant::Kind::Shipped;
}

/// Whether the op's handler is no code under test: the recorder, or the program's own callback.
bool isPartOfProgram(const NamedOp &op) {
  return op.name == Recorder::kTarget || StringRef(op.name).ends_with("python_cpu_callback");
}

std::string count(size_t number, StringRef noun) {
  return formatv("{0} {1}{2}", number, noun, number == 1 ? "" : "s");
}

Error append(Arrays &arrays, Expected<Array> array) {
  if (array)
    arrays.push_back(std::move(*array));
  return array.takeError();
}

Expected<Arrays> call(const Library &library, ArrayRef<Argument> arguments,
                      const CallOptions &options) {
  Expected<CallSizes> sizes = library.prepare(arguments, options);
  if (!sizes)
    return sizes.takeError();
  Arrays results;
  std::vector<void *> buffers;
  for (auto [type, shape] : zip_equal(library.results(), sizes->resultShapes)) {
    if (Error error = append(results, Array::allocate(type.element, shape)))
      return error;
    // Fresh memory may hold an earlier right answer, which would hide a kernel that writes nothing.
    fill(results.back().bytes(), char(0x7B));
    buffers.push_back(results.back().bytes().data());
  }
  if (Error error = library.call(arguments, buffers, options))
    return error;
  return results;
}

Expected<Arrays> makeRandomInputs(ArrayRef<tenon_type> types) {
  Arrays arrays;
  for (auto [index, type] : enumerate(types)) {
    SmallVector<int64_t> shape(getShape(type));
    replace(shape, int64_t(TENON_DYNAMIC), kRandomExtent);
    if (Error error = append(arrays, makeRandomArray(type.element, shape, index)))
      return error;
  }
  return arrays;
}

class Verifier {
public:
  Verifier(MemoryBufferRef source, const CompileOptions &options, const VerifyOptions &verify,
           Variants variants, std::optional<Variants> withoutRules, raw_ostream &out)
      : source(source), options(options), verify(verify), variants(std::move(variants)),
        withoutRules(std::move(withoutRules)), out(out) {}

  Error run(const Library &program, const DispatchReport &report);

private:
  struct Reference {
    LibraryRef library;
    /// Whether a custom call has no handler but the user's, so that both sides use it.
    bool sharesHandlers = false;
  };

  Expected<LibraryRef> compileVariant(StringRef bytes, CompileOptions chosen,
                                      DispatchReport *report = nullptr);
  Expected<Reference> compileReference(Expected<std::string> bytes,
                                       ArrayRef<NativeKernelSpec> extra = {});

  void compare(const Library &subject, ArrayRef<Argument> arguments, ArrayRef<Array> expected,
               Comparison &comparison);
  Error checkSite(size_t number, const Variants::Site &site, const Recorder::Site &recorded);
  Error compareOnRandom(const Variants::Site &site, ArrayRef<Array> sample, const Library &subject,
                        const Library &reference, Comparison &comparison, size_t &calls);
  void noteUncheckedOps(const DispatchReport &report, bool sharesHandlers);

  void print(StringRef verdict, const Twine &subject, ArrayRef<std::string> details);
  void printSkipped(const Twine &subject, const Twine &why);
  void printResult(const Twine &subject, const Comparison &comparison, const Twine &how,
                   bool sharesHandlers);
  Error summarize(bool hasClaims);

  MemoryBufferRef source;
  const CompileOptions &options;
  const VerifyOptions &verify;
  Variants variants;
  /// None unless rules change the program.
  std::optional<Variants> withoutRules;
  raw_ostream &out;
  /// How many claimed ops of each name are yet to be accounted for.
  std::map<Key, int64_t> claims;
  size_t passed = 0, failed = 0, skipped = 0;
};

} // namespace

void Verifier::print(StringRef verdict, const Twine &subject, ArrayRef<std::string> details) {
  out << formatv("{0,-9}{1}\n", verdict, makePrintable(subject.str()));
  for (const std::string &detail : details)
    out.indent(9) << makePrintable(detail) << "\n";
  out.flush();
}

void Verifier::printSkipped(const Twine &subject, const Twine &why) {
  ++skipped;
  print("skipped", subject, StringRef(why.str()).split('\n').first.str());
}

void Verifier::printResult(const Twine &subject, const Comparison &comparison, const Twine &how,
                           bool sharesHandlers) {
  // A difference would still be a fault.
  if (!comparison.hasFailed() && sharesHandlers)
    return printSkipped(subject,
                        "it agrees with its reference, but both take a custom call from the same "
                        "handler; give that a decomposition by making it a composite");
  if (!comparison.hasFailed() && !comparison.hasEvidence())
    return printSkipped(subject, "the reference gives no number to compare (" + how + ")");
  ++(comparison.hasFailed() ? failed : passed);
  print(comparison.hasFailed() ? "FAILED" : "ok", subject, {how.str(), comparison.describe()});
}

Expected<LibraryRef> Verifier::compileVariant(StringRef bytes, CompileOptions chosen,
                                              DispatchReport *report) {
  chosen.dumpFolder.clear();
  chosen.report = report;
  // The variants are past specializing and the rules.
  chosen.rules.clear();
  chosen.platformIndex.reset();
  chosen.arguments.reset();
  chosen.weightFiles.clear();
  chosen.weights.clear();
  ProgramContext variant(source.getBufferIdentifier());
  if (Error error = variant.readOwn(bytes))
    return error;
  return variant.compileAfresh(chosen, /*keepProgram=*/false);
}

Expected<Verifier::Reference> Verifier::compileReference(Expected<std::string> bytes,
                                                         ArrayRef<NativeKernelSpec> extra) {
  if (!bytes)
    return bytes.takeError();
  CompileOptions plain{
      .function = options.function, .optimize = false, .cpu = options.cpu, .kernels = extra};
  plain.onProgress = options.onProgress;
  if (std::optional<LibraryRef> library = expectedToOptional(compileVariant(*bytes, plain)))
    return Reference{*library};
  // No composite is left, so the user's handlers can take only custom calls.
  plain.registry = options.registry;
  plain.plugins = options.plugins;
  append_range(plain.kernels, options.kernels);
  DispatchReport report;
  Expected<LibraryRef> library = compileVariant(*bytes, plain, &report);
  if (!library)
    return library.takeError();
  return Reference{*library, any_of(report.ops, [](const NamedOp &op) {
                     return isClaimedByUser(op) && !isPartOfProgram(op);
                   })};
}

void Verifier::compare(const Library &subject, ArrayRef<Argument> arguments,
                       ArrayRef<Array> expected, Comparison &comparison) {
  if (Expected<Arrays> results = call(subject, arguments, verify.call))
    comparison.add(*results, expected);
  else
    comparison.fail(toString(results.takeError()));
}

Error Verifier::compareOnRandom(const Variants::Site &site, ArrayRef<Array> sample,
                                const Library &subject, const Library &reference,
                                Comparison &comparison, size_t &calls) {
  uint64_t seed = 0;
  for (RandomRange range : kOperandRanges)
    for (unsigned draw = 0; draw < kDrawsPerRange; ++draw, ++calls) {
      Arrays operands;
      for (auto [index, operand] : enumerate(site.operands)) {
        ArrayRef<int64_t> shape = sample.empty() ? operand.shape : sample[index].shape;
        if (Error error = append(operands, makeRandomArray(operand.element, shape, seed++, range)))
          return error;
        if (operand.isGlobalConstant && !sample.empty())
          copy(sample[index].bytes(), operands.back().bytes().begin());
      }
      Expected<Arrays> expected = call(reference, viewArrays(operands), verify.call);
      if (!expected)
        return expected.takeError();
      compare(subject, viewArrays(operands), *expected, comparison);
      // More draws help only where one has few values.
      if (any_of(operands, [](const Array &operand) { return operand.size() >= 1024; }))
        draw = kDrawsPerRange;
    }
  return Error::success();
}

/// An error is the reason why the site cannot be checked.
Error Verifier::checkSite(size_t number, const Variants::Site &site,
                          const Recorder::Site &recorded) {
  if (!site.obstacle.empty())
    return createStringError(site.obstacle);
  ArrayRef<Array> first;
  if (!recorded.samples.empty())
    first = recorded.samples.front();
  if (recorded.samples.empty() && any_of(site.operands, [](const auto &operand) {
        return is_contained(operand.shape, TENON_DYNAMIC);
      }))
    return createStringError("its shapes are dynamic and no input reaches it");

  Expected<std::string> alone = variants.makeAlone(number, first, /*decompose=*/false);
  if (!alone)
    return alone.takeError();
  DispatchReport report;
  Expected<LibraryRef> subject = compileVariant(*alone, options, &report);
  auto op = find_if(report.ops, [&](const NamedOp &op) {
    return op.name == site.name && op.version == site.version;
  });
  if (!subject || op == report.ops.end() || !isClaimed(*op))
    return subject.takeError();
  Expected<Reference> reference =
      compileReference(variants.makeAlone(number, first, /*decompose=*/true));
  if (!reference)
    return reference.takeError();

  Comparison comparison(verify.tolerance);
  for (const Arrays &sample : recorded.samples) {
    Expected<Arrays> expected = call(*reference->library, viewArrays(sample), verify.call);
    if (!expected)
      return expected.takeError();
    compare(**subject, viewArrays(sample), *expected, comparison);
  }
  size_t calls = recorded.samples.size();
  std::string how = formatv("on the values that reach it from the given inputs, in {0}{1}",
                            calls == recorded.visits ? "" : std::to_string(calls) + " of ",
                            count(recorded.visits, "call"));
  if (!verify.getInputs || recorded.samples.empty()) {
    if (Error error =
            compareOnRandom(site, first, **subject, *reference->library, comparison, calls))
      return error;
    how = "on random inputs, in " + count(calls, "call") +
          (verify.getInputs ? ", because the given inputs do not reach it" : "");
  }
  --claims[{site.name, site.version}];
  printResult(describeNamedOp(site.name, site.version) + " at " + op->location, comparison,
              op->handledBy->str() + ", " + how, reference->sharesHandlers);
  return Error::success();
}

void Verifier::noteUncheckedOps(const DispatchReport &report, bool sharesHandlers) {
  for (const NamedOp &op : report.ops) {
    int64_t &left = claims[{op.name, op.version}];
    if (left <= 0 || !isClaimed(op))
      continue;
    std::string subject = describeNamedOp(op.name, op.version);
    if (op.version)
      printSkipped(subject, count(left, "use") + " only as part of the whole program, because "
                                                 "a handler made it or does not take it alone");
    else if (sharesHandlers && isClaimedByUser(op))
      printSkipped(subject, "it has no decomposition, so the reference uses the same handler");
    left = 0;
  }
}

Error Verifier::summarize(bool hasClaims) {
  if (!hasClaims)
    out << "no composite is claimed, so none was checked alone\n";
  out << formatv("{0} passed, {1} failed, {2} skipped\n", passed, failed, skipped);
  StringRef name = source.getBufferIdentifier();
  if (failed != 0)
    return createStringError(name + ": " + count(failed, "check") + " failed");
  return passed == 0 ? createStringError(name + ": nothing could be checked") : Error::success();
}

Error Verifier::run(const Library &program, const DispatchReport &report) {
  for (const NamedOp &op : report.ops)
    claims[{op.name, op.version}] += isClaimed(op);
  std::vector<Variants::Site> sites = variants.findSites(
      [&](StringRef name, int32_t version) { return claims[{name.str(), version}] > 0; });

  Expected<Arrays> random = verify.getInputs ? Arrays() : makeRandomInputs(program.arguments());
  if (!random)
    return random.takeError();
  std::vector<Argument> inputs = verify.getInputs ? options.arguments->vec() : viewArrays(*random);

  std::vector<std::vector<tenon_element>> elements(sites.size());
  for (auto [site, list] : zip_equal(sites, elements))
    for (const Variants::Site::Operand &operand : site.operands)
      list.push_back(operand.element);
  Recorder recorder(std::move(elements));
  Expected<Reference> reference = compileReference(variants.makeReference(), recorder.getKernel());
  if (!reference)
    return reference.takeError();
  Expected<Arrays> expected = call(*reference->library, inputs, verify.call);
  if (expected && withoutRules) {
    Expected<Reference> plain = compileReference(withoutRules->makeReference());
    if (!plain)
      return plain.takeError();
    expected = call(*plain->library, inputs, verify.call);
  }
  if (!expected && verify.getInputs)
    return createStringError(source.getBufferIdentifier() + ": " + toString(expected.takeError()));

  for (auto [number, site] : enumerate(sites))
    if (Error error = checkSite(number, site, recorder[number])) {
      --claims[{site.name, site.version}];
      printSkipped(describeNamedOp(site.name, site.version), toString(std::move(error)));
    }
  noteUncheckedOps(report, reference->sharesHandlers);

  if (!expected) {
    printSkipped("the whole program",
                 "give inputs, since it refuses random ones: " + toString(expected.takeError()));
  } else if (variants.drawsAnew()) {
    printSkipped("the whole program", "its `rng` draws other numbers in each run");
  } else if (!options.optimize && !withoutRules && sites.empty() &&
             (reference->sharesHandlers || none_of(report.ops, isClaimedByUser))) {
    printSkipped("the whole program", "at -O0 it is its own reference");
  } else {
    Comparison comparison(verify.tolerance);
    compare(program, inputs, *expected, comparison);
    printResult("the whole program", comparison,
                verify.getInputs ? "on the given inputs" : "on random inputs",
                reference->sharesHandlers);
  }
  return summarize(any_of(report.ops, [](auto &op) { return op.version && isClaimed(op); }));
}

Error tenon::verifyProgram(MemoryBufferRef source, const CompileOptions &options,
                           const VerifyOptions &verify, raw_ostream &out,
                           const CallingConvention &convention) {
  if (Library::isLibrary(source.getBuffer()))
    return createStringError(source.getBufferIdentifier() +
                             ": a compiled library holds no decompositions; verify its source");
  if (verify.tolerance && !(*verify.tolerance >= 0 && std::isfinite(*verify.tolerance)))
    return createStringError("the tolerance must be a finite number, zero or more");
  DispatchReport own;
  CompileOptions reporting = options;
  reporting.cache = false;
  reporting.report = options.report ? options.report : &own;
  Expected<Module> module = Module::parse(source, convention);
  if (!module)
    return module.takeError();
  std::vector<Argument> inputs;
  if (verify.getInputs) {
    Expected<Signature> signature = module->signature(options);
    if (!signature)
      return signature.takeError();
    if (Error error = verify.getInputs(signature->arguments).moveInto(inputs))
      return error;
    reporting.arguments = inputs;
  }
  Expected<LibraryRef> program = std::move(*module).compile(reporting);
  if (!program)
    return program.takeError();
  Expected<Variants> variants = Variants::read(source, reporting, convention);
  if (!variants)
    return variants.takeError();
  std::optional<Variants> withoutRules;
  if (CompileOptions plain = reporting; !std::exchange(plain.rules, {}).empty()) {
    Expected<Variants> read = Variants::read(source, plain, convention);
    if (!read)
      return read.takeError();
    if (!read->isSameAs(*variants))
      withoutRules.emplace(std::move(*read));
  }
  return Verifier(source, reporting, verify, std::move(*variants), std::move(withoutRules), out)
      .run(**program, *reporting.report);
}
