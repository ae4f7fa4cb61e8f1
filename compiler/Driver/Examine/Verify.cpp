// One run of the plain program gives both the reference results and the values that reach each
// claimed composite. Each composite is then compiled alone, twice, and run on those values. Rules
// may make composites but also change the code, so with them the results come from a second run,
// of the program as it was written.
#include "Base/Arrays/Calls.h"
#include "Driver/Examine/Comparison.h"
#include "Driver/Examine/Recorder.h"
#include "Driver/Examine/Variants.h"
#include "Driver/ProgramContext.h"
#include "tenon/JaxAttributes.h"
#include "tenon/Verification.h"

#include "llvm/Support/FormatVariadic.h"

#include <map>

using namespace llvm;
using namespace tenon;

namespace {

using enum Verification::Verdict;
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
  return op.name == Recorder::kTarget || isCallbackTarget(op.name);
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
  Expected<CallResults> results = CallResults::allocate(library, arguments, options);
  if (!results)
    return results.takeError();
  // Fresh memory may hold an earlier right answer, which would hide a kernel that writes nothing.
  for (const Array &result : results->arrays)
    fill(result.bytes(), char(0x7B));
  if (Error error = library.call(arguments, results->buffers, options))
    return error;
  return std::move(results->arrays);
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
  Verifier(MemoryBufferRef source, const CompileRequest &request, const VerifyOptions &verify,
           Variants variants, std::optional<Variants> withoutRules)
      : source(source), request(request), options(request.options), verify(verify),
        variants(std::move(variants)), withoutRules(std::move(withoutRules)) {}

  Expected<Verification> run(const Library &program, const DispatchReport &report);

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

  void add(Verification::Check check);
  void skip(const Twine &subject, const Twine &why);
  void judge(const Twine &subject, const Comparison &comparison, const Twine &how,
             bool sharesHandlers);
  Verification summarize(const DispatchReport &report);

  MemoryBufferRef source;
  const CompileRequest &request;
  const CompileOptions &options;
  const VerifyOptions &verify;
  Variants variants;
  /// None unless rules change the program.
  std::optional<Variants> withoutRules;
  /// How many claimed ops of each name are yet to be accounted for.
  std::map<Key, int64_t> claims;
  Verification result;
};

} // namespace

void Verifier::add(Verification::Check check) {
  if (verify.onCheck)
    verify.onCheck(check);
  result.checks.push_back(std::move(check));
}

void Verifier::skip(const Twine &subject, const Twine &why) {
  add({.verdict = Skipped,
       .subject = subject.str(),
       .outcome = StringRef(why.str()).split('\n').first.str()});
}

void Verifier::judge(const Twine &subject, const Comparison &comparison, const Twine &how,
                     bool sharesHandlers) {
  // A difference would still be a fault.
  if (!comparison.hasFailed() && sharesHandlers)
    return skip(subject, "it agrees with its reference, but both take a custom call from the same "
                         "handler; give that a decomposition by making it a composite");
  if (!comparison.hasFailed() && !comparison.hasEvidence())
    return skip(subject, "the reference gives no number to compare, only NaNs or empty results (" +
                             how + ")");
  add(comparison.toCheck(subject.str(), how.str()));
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
  return variant.compileAfresh({std::move(chosen), request.target}, /*keepProgram=*/false);
}

Expected<Verifier::Reference> Verifier::compileReference(Expected<std::string> bytes,
                                                         ArrayRef<NativeKernelSpec> extra) {
  if (!bytes)
    return bytes.takeError();
  CompileOptions plain{.function = options.function, .optimize = false, .kernels = extra};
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
  judge(describeNamedOp(site.name, site.version) + " at " + op->location, comparison,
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
      skip(subject, count(left, "use") + " only as part of the whole program, because "
                                         "a handler made it or does not take it alone");
    else if (sharesHandlers && isClaimedByUser(op))
      skip(subject, "it has no decomposition, so the reference uses the same handler");
    left = 0;
  }
}

Verification Verifier::summarize(const DispatchReport &report) {
  result.hasClaimedComposites =
      any_of(report.ops, [](const NamedOp &op) { return op.version && isClaimed(op); });
  std::string name = source.getBufferIdentifier().str();
  if (size_t failed = result.count(Failed))
    result.failure = name + ": " + count(failed, "check") + " failed";
  else if (result.count(Passed) == 0)
    result.failure = name + ": nothing could be checked";
  return std::move(result);
}

Expected<Verification> Verifier::run(const Library &program, const DispatchReport &report) {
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
      skip(describeNamedOp(site.name, site.version), toString(std::move(error)));
    }
  noteUncheckedOps(report, reference->sharesHandlers);

  if (!expected) {
    skip("the whole program",
         "give inputs, since it fails on random ones: " + toString(expected.takeError()));
  } else if (variants.drawsAnew()) {
    skip("the whole program", "its `rng` draws other numbers in each run");
  } else if (!options.optimize && !withoutRules && sites.empty() &&
             (reference->sharesHandlers || none_of(report.ops, isClaimedByUser))) {
    skip("the whole program", "at -O0 it is its own reference");
  } else {
    Comparison comparison(verify.tolerance);
    compare(program, inputs, *expected, comparison);
    judge("the whole program", comparison,
          verify.getInputs ? "on the given inputs" : "on random inputs", reference->sharesHandlers);
  }
  return summarize(report);
}

Expected<Verification> tenon::verifyProgram(MemoryBufferRef source, const CompileOptions &options,
                                            const VerifyOptions &verify,
                                            const CallingConvention &convention) {
  if (Library::isLibrary(source.getBuffer()))
    return createStringError(source.getBufferIdentifier() +
                             ": a compiled library holds no decompositions; verify its source");
  if (verify.tolerance && !(*verify.tolerance >= 0 && std::isfinite(*verify.tolerance)))
    return createStringError("the tolerance must be a finite number, zero or more");
  Expected<CompileRequest> request = makeRequest(options, source.getBufferIdentifier());
  if (!request)
    return request.takeError();
  DispatchReport own;
  CompileOptions &reporting = request->options;
  reporting.report = options.report ? options.report : &own;
  ProgramContext context(source.getBufferIdentifier());
  if (Error error = context.read(source, convention, *request->target))
    return error;
  std::vector<Argument> inputs;
  if (verify.getInputs) {
    Expected<Signature> signature = context.readSignature(options);
    if (!signature)
      return signature.takeError();
    if (Error error = verify.getInputs(*signature).moveInto(inputs))
      return error;
    reporting.arguments = inputs;
  }
  Expected<LibraryRef> program = context.compileAfresh(*request, /*keepProgram=*/false);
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
  return Verifier(source, *request, verify, std::move(*variants), std::move(withoutRules))
      .run(**program, *reporting.report);
}
