#include "Base/Support/Printable.h"
#include "Driver/Examine/Variants.h"
#include "tenon/Inspection.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <map>

using namespace llvm;
using namespace tenon;

/// These keep the report of a large model to a few screens.
constexpr size_t kMostEntries = 20, kMostNames = 3, kMostTypeCharacters = 160;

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

static std::string formatCount(int64_t number, StringRef noun) {
  return formatv("{0} {1}{2}", number, noun, number == 1 ? "" : "s");
}

static std::string listNames(ArrayRef<std::string> names) {
  std::string text = join(names.take_front(kMostNames), ", ");
  if (names.size() > kMostNames)
    text += formatv(" and {0} more", names.size() - kMostNames);
  return text;
}

/// Ends a long list of types, which are separated by ", ", with the number of those left out.
static std::string shortenTypes(StringRef types) {
  size_t end = types.find(", ", kMostTypeCharacters);
  if (end == StringRef::npos)
    return types.str();
  return formatv("{0} and {1} more", types.take_front(end), types.drop_front(end).count(", "));
}

/// Of "name(types) -> (types)".
static std::string shortenSignature(StringRef function) {
  auto [head, results] = function.rsplit(") -> (");
  if (!results.consume_back(")"))
    return function.str();
  auto [name, arguments] = head.rsplit('(');
  return formatv("{0}({1}) -> ({2})", name, shortenTypes(arguments), shortenTypes(results));
}

static std::string describeLoops(const KernelReport &kernel) {
  SmallVector<std::string> parts = {
      kernel.vectorWidth == 1 ? "scalar" : formatv("vectors of {0}", kernel.vectorWidth).str(),
      kernel.tasks ? formatCount(*kernel.tasks, "task") : "tasks by size"};
  if (kernel.laneLoads)
    parts.push_back(formatCount(kernel.laneLoads, "lane-by-lane load"));
  if (kernel.laneStores)
    parts.push_back(formatCount(kernel.laneStores, "lane-by-lane store"));
  if (kernel.laneShare > 0)
    parts.back() += formatv(" ({0:P0} of the elements)", kernel.laneShare);
  std::string text = join(parts, ", ");
  // The number of tasks says as much.
  auto tags = filter_to_vector(kernel.schedules, [](StringRef tag) { return tag != "tasks"; });
  return tags.empty() ? text : text + "; " + join(tags, ", ");
}

static std::string describeProduct(const KernelReport::Product &p) {
  auto words = [](StringRef packing) { return join(split(packing, '_'), " "); };
  std::string text =
      formatv("tiles of {0}x{1}, blocks of {2}x{3} and {4} deep, lhs {5}, rhs {6}", p.tileRows,
              p.tileColumns, p.rowBlock, p.columnBlock, p.depthBlock, words(p.lhs), words(p.rhs));
  if (p.depthParts > 1)
    text += formatv(", sums in {0} parts", p.depthParts);
  return p.isTransposed ? text + ", operands swapped" : text;
}

static std::string describeReason(const KernelReport::Reason &reason) {
  std::string subjects = reason.subjects.empty() ? "" : " (" + listNames(reason.subjects) + ")";
  return (reason.isSlow ? "slow: " : "") + reason.topic + subjects + ": " + reason.text;
}

/// What kernels must have in common to share an entry: all but their types and neighbours.
static std::string summarize(const KernelReport &kernel) {
  std::string key = kernel.kind + describeLoops(kernel);
  for (const KernelReport::Product &product : kernel.products)
    key += describeProduct(product);
  for (const KernelReport::Reason &reason : kernel.reasons)
    key += (reason.isSlow ? "!" : " ") + reason.code;
  return key;
}

static void printEntry(ArrayRef<const KernelReport *> members, raw_ostream &out) {
  auto print = [&](const std::string &line) { out << "  " << makePrintable(line) << "\n"; };
  const KernelReport &kernel = *members.front();
  out << "\n"
      << makePrintable("kernel " + kernel.name + " " + kernel.signature + " from " + kernel.origin);
  if (kernel.sites > 1)
    out << ", and " << formatCount(kernel.sites - 1, "more place");
  out << "\n";
  print(describeLoops(kernel));
  for (const KernelReport::Product &product : kernel.products)
    print(describeProduct(product));
  for (bool isSlow : {true, false})
    for (const KernelReport::Reason &reason : kernel.reasons)
      if (reason.isSlow == isSlow)
        print(describeReason(reason));
  auto others = map_to_vector(members.drop_front(), [](auto *other) { return other->name; });
  if (!others.empty())
    print("likewise " + listNames(others));
}

static void printKernels(ArrayRef<KernelReport> kernels, raw_ostream &out) {
  MapVector<std::string, std::vector<const KernelReport *>, std::map<std::string, unsigned>> groups;
  for (const KernelReport &kernel : kernels)
    groups[summarize(kernel)].push_back(&kernel);
  int64_t rest = kernels.size(), slow = count_if(kernels, std::mem_fn(&KernelReport::isSlow));
  for (const auto &[_, members] : groups.getArrayRef().take_front(kMostEntries)) {
    printEntry(members, out);
    rest -= members.size();
    slow -= members.front()->isSlow() ? members.size() : 0;
  }
  if (rest > 0)
    out << "\nand " << formatCount(rest, "more kernel")
        << (slow ? formatv(", {0} of them slow", slow).str() : "") << "; --json lists them all\n";
}

void tenon::printInspection(const Inspection &inspection, raw_ostream &out) {
  if (!inspection.function.empty())
    printField("function", shortenSignature(inspection.function), out);
  if (const std::optional<Inspection::Compiled> &compiled = inspection.compiled) {
    printField("cpu", compiled->cpu, out);
    if (compiled->devices > 1)
      printField("devices",
                 std::to_string(compiled->devices) +
                     "; code outside shard_map runs replicated, whatever its shardings",
                 out);
    printField("kernels", std::to_string(compiled->kernelCount), out);
    printField("workspace",
               compiled->workspaceBytes ? std::to_string(*compiled->workspaceBytes) + " bytes"
                                        : compiled->workspaceNote,
               out);
  }
  printBound(inspection.bound, out);
  if (inspection.namedOps)
    printField("named ops", std::to_string(inspection.namedOps->size()), out);
  printKernels(inspection.kernels, out);
  if (inspection.namedOps)
    printNamedOps(*inspection.namedOps, out);
  printRules(inspection.rules, out);
}
