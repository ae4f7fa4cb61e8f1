#include "Base/Support/Printable.h"
#include "Driver/Examine/Variants.h"
#include "tenon/Examine.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <map>

using namespace llvm;
using namespace tenon;

static std::string formatTypes(ArrayRef<tenon_type> types) {
  auto format = [](const tenon_type &type) { return formatType(type.element, getShape(type)); };
  return join(map_range(types, format), ", ");
}

static std::string describeWorkspace(const Library &library, const CallOptions &call) {
  std::vector<Argument> arguments;
  for (const tenon_type &type : library.arguments()) {
    if (is_contained(getShape(type), TENON_DYNAMIC))
      return "depends on the shapes of the arguments";
    arguments.push_back({type.element, getShape(type)});
  }
  Expected<CallSizes> sizes = library.prepare(arguments, call);
  return sizes ? formatv("{0} bytes", sizes->workspaceBytes) : toString(sizes.takeError());
}

static void printField(StringRef label, StringRef value, raw_ostream &out) {
  out << formatv("{0,-12}{1}\n", label, makePrintable(value));
}

static std::string describeOutcome(const NamedOp &op) {
  std::string text;
  for (const NamedOp::Decline &decline : op.declines)
    text += "  declined by " + makePrintable(decline.claimant.str() + ": " + decline.reason) + "\n";
  if (!op.handledBy)
    return text + "  handled by nobody\n";
  // Each op may have a decomposition of its own, and they would not group.
  bool isDecomposed = op.handledBy->kind == Claimant::Kind::Decomposition;
  return text + "  handled by " +
         (isDecomposed ? "its decomposition" : makePrintable(op.handledBy->str())) + "\n";
}

/// Ops of one name that fared alike are one entry.
static void printNamedOps(ArrayRef<NamedOp> ops, raw_ostream &out) {
  using Key = std::pair<std::string, std::string>;
  MapVector<Key, std::vector<const NamedOp *>, std::map<Key, unsigned>> groups;
  for (const NamedOp &op : ops)
    groups[{describeNamedOp(op.name, op.version), describeOutcome(op)}].push_back(&op);
  printField("named ops", std::to_string(ops.size()), out);
  for (const auto &[key, members] : groups) {
    out << "\n" << makePrintable(key.first + " at " + members.front()->location);
    if (members.size() > 1)
      out << ", and " << members.size() - 1 << " more";
    out << "\n" << key.second;
  }
}

static void printRules(ArrayRef<Rule> rules, raw_ostream &out) {
  for (const Rule &rule : rules) {
    out << "\n" << makePrintable("rule " + rule.name + " at " + rule.location) << "\n";
    for (const Rule::Match &match : rule.matches)
      out << makePrintable("  matched " + match.op + " at " + match.location) << "\n";
    if (rule.matches.empty())
      out << "  matched nothing\n";
  }
}

static void printBound(ArrayRef<BoundArgument> bound, raw_ostream &out) {
  if (!bound.empty())
    printField("bound", std::to_string(bound.size()), out);
  for (const auto &[name, type, tensor] : bound)
    out << makePrintable("  " + name + ": " + type + (tensor.empty() ? ", unused" : " = " + tensor))
        << "\n";
}

Error tenon::inspectProgram(MemoryBufferRef source, const CompileOptions &options,
                            const CallOptions &call, raw_ostream &out,
                            const CallingConvention &convention) {
  DispatchReport own;
  CompileOptions reporting = options;
  reporting.cache = false;
  reporting.report = options.report ? options.report : &own;
  Expected<std::shared_ptr<Library>> compiled = compile(source, reporting, convention);
  if (compiled) {
    const Library &library = **compiled;
    printField("function",
               formatv("{0}({1}) -> ({2})", library.functionName(),
                       formatTypes(library.arguments()), formatTypes(library.results()))
                   .str(),
               out);
    printField("cpu", library.cpu(), out);
    if (library.deviceCount() > 1)
      printField("devices",
                 std::to_string(library.deviceCount()) +
                     "; code outside shard_map runs replicated, whatever its shardings",
                 out);
    printField("kernels", std::to_string(library.kernelCount()), out);
    printField("workspace", describeWorkspace(library, call), out);
  } else {
    reporting.rules.clear();
    if (auto program = expectedToOptional(Variants::read(source, reporting, convention)))
      printField("function", program->getSignature(), out);
  }
  printBound(reporting.report->bound, out);
  // A library does not record them, and compiling may have failed before they were offered.
  if (!reporting.report->ops.empty() || (compiled && !Library::isLibrary(source.getBuffer())))
    printNamedOps(reporting.report->ops, out);
  printRules(reporting.report->rules, out);
  return compiled.takeError();
}
