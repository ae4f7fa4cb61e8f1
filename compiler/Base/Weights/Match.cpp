#include "Base/Weights/Match.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"

#include <map>

using namespace llvm;
using namespace tenon;

namespace {

/// How many names a message gives: of those that the user must act on, and as samples.
constexpr size_t kListed = 100, kSampled = 5;
/// Longer suffixes are not tried, so a name of many dots does not take quadratic time.
constexpr size_t kMaxSuffixBytes = 1024;

template <typename Range, typename Describe>
std::string list(const Range &items, size_t limit, Describe describe) {
  std::vector<std::string> shown;
  for (const auto &item : items)
    if (shown.size() < limit)
      shown.push_back(describe(item));
  size_t more = items.size() - shown.size();
  return join(shown, ", ") + (more ? formatv(" and {0} more", more).str() : "");
}

bool isNumber(StringRef text) { return !text.empty() && all_of(text, isDigit); }

StringRef getKey(const NamedTensor &tensor) {
  return getPosition(tensor.name).value_or(tensor.name);
}

void forEachSuffix(StringRef name, function_ref<void(StringRef)> visit) {
  for (name = name.take_back(kMaxSuffixBytes); name.contains('.');)
    visit(name = name.split('.').second);
}

/// What an argument's name and a tensor's have before their common suffix. One is empty.
using Prefixes = std::pair<StringRef, StringRef>;

/// A parameter's name, taken apart.
struct Slot {
  explicit Slot(const Parameter &parameter) : parameter(&parameter) {
    if (parameter.name.empty()) {
      group = path = std::to_string(parameter.position);
      return;
    }
    auto [head, rest] = StringRef(parameter.name).split('.');
    group = head;
    // JAX's names for the parameters of a function that only passes them on.
    if ((head == "args" && isNumber(rest.split('.').first)) ||
        (head == "kwargs" && !rest.empty())) {
      std::tie(head, rest) = rest.split('.');
      group += "." + head.str();
    }
    isPlain = rest.empty();
    path = isPlain ? head : rest;
  }

  StringRef getBranch() const { return StringRef(path).split('.').first; }

  const Parameter *parameter;
  std::string group, path;
  /// Whether it is a whole parameter of the function, and so alone in its group.
  bool isPlain = true;
  const NamedTensor *tensor = nullptr;
  Prefixes prefixes;
};

struct Candidate {
  Slot *slot;
  const NamedTensor *tensor;
  Prefixes prefixes;
};

using Candidates = std::vector<Candidate>;

/// Tries ever looser rules. Each sees only the slots and tensors that earlier ones have left.
class Matcher {
public:
  Matcher(ArrayRef<Slot> slots, ArrayRef<NamedTensor> tensors) : tensors(tensors) {
    for (const Slot &slot : slots)
      paths.insert(slot.path);
    for (const NamedTensor &tensor : tensors) {
      byName[tensor.name].push_back(&tensor);
      if (getKey(tensor) != tensor.name)
        byName[getKey(tensor)].push_back(&tensor);
    }
    // Flax's flattened checkpoints have slashes for dots, and Haiku's keys have slashes of their
    // own.
    if (none_of(slots, [](const Slot &slot) { return StringRef(slot.path).contains('/'); }))
      for (const NamedTensor &tensor : tensors)
        if (StringRef(tensor.name).contains('/'))
          byName.try_emplace(join(split(tensor.name, '/'), "."), 1, &tensor);
  }

  Error run(std::vector<Slot *> slots) {
    open = std::move(slots);
    // A tensor may say which group it is for, unless that is how another argument is spelled.
    if (Error error = accept(findExact([&](const Slot &slot) {
          StringRef name = slot.parameter->name;
          return paths.contains(name) ? "" : name;
        })))
      return error;
    if (Error error = accept(findExact([](const Slot &slot) {
          return slot.parameter->name.empty() ? "" : StringRef(slot.path);
        })))
      return error;
    if (Error error = accept(findExact([](const Slot &slot) { return StringRef(slot.path); })))
      return error;
    Expected<Candidates> found = preferCommonPrefix(findBySuffix());
    return found ? accept(*found) : found.takeError();
  }

private:
  void addNamed(StringRef name, Slot *slot, StringRef prefix, Candidates &found) const {
    if (auto named = byName.find(name); !name.empty() && named != byName.end())
      for (const NamedTensor *tensor : named->second)
        if (!taken.contains(tensor))
          found.push_back({slot, tensor, {prefix, ""}});
  }

  Candidates findExact(function_ref<StringRef(const Slot &)> getName) const {
    Candidates found;
    for (Slot *slot : open)
      addNamed(getName(*slot), slot, "", found);
    return found;
  }

  Candidates findBySuffix() const {
    Candidates found;
    StringMap<SmallVector<Slot *, 1>> byPath;
    for (Slot *slot : open) {
      if (slot->isPlain)
        continue;
      StringRef path = slot->path;
      byPath[path].push_back(slot);
      forEachSuffix(path, [&](StringRef suffix) {
        addNamed(suffix, slot, path.drop_back(suffix.size()), found);
      });
    }
    for (const NamedTensor &tensor : tensors)
      if (StringRef name = tensor.name; !taken.contains(&tensor))
        forEachSuffix(name, [&](StringRef suffix) {
          for (Slot *slot : byPath.lookup(suffix))
            found.push_back({slot, &tensor, {"", name.drop_back(suffix.size())}});
        });
    return found;
  }

  /// `norm.w` ends both `m.norm.w` and `m.layer.norm.w`. That is no ambiguity if just one prefix,
  /// here `m.`, accounts for the whole group, and the others lie within it. One that lies elsewhere
  /// may be the weights, with one missing, and the whole one an optimizer's state.
  Expected<Candidates> preferCommonPrefix(Candidates found) const {
    StringMap<size_t> sizes;
    for (const Slot *slot : open)
      ++sizes[slot->group];
    std::map<std::pair<StringRef, Prefixes>, DenseSet<Slot *>> covered;
    for (const Candidate &candidate : found)
      covered[{candidate.slot->group, candidate.prefixes}].insert(candidate.slot);
    StringMap<SmallVector<Prefixes, 1>> whole;
    for (const auto &[key, slots] : covered)
      if (slots.size() == sizes[key.first])
        whole[key.first].push_back(key.second);

    Candidates kept;
    for (const Candidate &candidate : found) {
      const auto &[slot, tensor, prefixes] = candidate;
      ArrayRef<Prefixes> best = whole[slot->group];
      if (best.size() != 1 || prefixes == best.front()) {
        kept.push_back(candidate);
      } else if (!StringRef(tensor->name).starts_with(best.front().second)) {
        const DenseSet<Slot *> &has = covered[{slot->group, prefixes}];
        const Slot *lacking = *find_if(
            open, [&](Slot *other) { return other->group == slot->group && !has.contains(other); });
        return createStringError(formatv(
            "'{0}' is ambiguous: the tensors under '{1}' fit all of it, but {2} fits too, and "
            "beside that '{3}' is missing",
            slot->group, best.front().second, tensor->describe(), lacking->path));
      }
    }
    return kept;
  }

  Error accept(const Candidates &found) {
    MapVector<Slot *, SmallVector<const NamedTensor *, 1>> tensorsOf;
    MapVector<const NamedTensor *, SmallVector<const Parameter *, 1>> parametersOf;
    for (const Candidate &candidate : found) {
      tensorsOf[candidate.slot].push_back(candidate.tensor);
      parametersOf[candidate.tensor].push_back(candidate.slot->parameter);
    }
    auto describe = [](const auto *item) { return item->describe(); };
    for (const auto &[slot, fitting] : tensorsOf)
      if (fitting.size() > 1)
        return createStringError(formatv("{0} is ambiguous: it could take any of the tensors {1}",
                                         slot->parameter->describe(),
                                         list(fitting, kListed, describe)));
    for (const auto &[tensor, fitting] : parametersOf)
      if (fitting.size() > 1)
        return createStringError(formatv(
            "the tensor {0} is ambiguous: it could be for any of {1}; give it the full name",
            tensor->describe(), list(fitting, kListed, describe)));
    for (const Candidate &candidate : found) {
      candidate.slot->tensor = candidate.tensor;
      if (candidate.tensor->name != candidate.slot->parameter->name)
        candidate.slot->prefixes = candidate.prefixes;
      taken.insert(candidate.tensor);
    }
    erase_if(open, [](const Slot *slot) { return slot->tensor != nullptr; });
    return Error::success();
  }

  ArrayRef<NamedTensor> tensors;
  StringMap<SmallVector<const NamedTensor *, 1>> byName;
  StringSet<> paths;
  DenseSet<const NamedTensor *> taken;
  std::vector<Slot *> open;
};

std::string quotePath(const Slot &slot) { return "'" + slot.path + "'"; }

Error refuseNothing(ArrayRef<Slot> slots, ArrayRef<NamedTensor> tensors) {
  std::string offered = list(tensors, kSampled, std::mem_fn(&NamedTensor::describe));
  std::string wanted = list(slots, kSampled, quotePath);
  bool hasNames = any_of(slots, [](const Slot &slot) { return !slot.parameter->name.empty(); });
  return createStringError(
      formatv("nothing is bound, since no tensor has the name of an argument\n  arguments: {0}{1}\n"
              "  tensors: {2}",
              slots.empty() ? "none" : wanted,
              hasNames || slots.empty() ? "" : " (the program has no names, only positions)",
              tensors.empty() ? "none" : offered));
}

Error checkWhole(ArrayRef<Slot> slots, const StringSet<> &boundGroups) {
  std::vector<Slot> missing;
  for (const Slot &slot : slots)
    if (slot.parameter->isUsed && !slot.tensor && boundGroups.contains(slot.group) &&
        (missing.empty() || missing.front().group == slot.group))
      missing.push_back(slot);
  if (missing.empty())
    return Error::success();
  StringRef group = missing.front().group;
  const Slot *bound =
      find_if(slots, [&](const Slot &slot) { return slot.group == group && slot.tensor; });
  return createStringError(
      formatv("'{0}' is only partly bound: {1} takes {2}, but {3} missing: {4}", group,
              bound->parameter->describe(), bound->tensor->describe(),
              missing.size() == 1 ? "1 tensor is" : utostr(missing.size()) + " tensors are",
              list(missing, kListed, quotePath)));
}

/// Whether it seems that a tensor is missing and has been borrowed from elsewhere, given that
/// `sharers` have a prefix which `other`, of the same group, lacks.
bool isBorrowed(const Slot &other, ArrayRef<const Slot *> sharers, const StringSet<> &names,
                const StringSet<> &sharersBranches) {
  auto [ofArgument, ofTensor] = sharers.front()->prefixes;
  if (ofTensor.empty())
    return other.path.starts_with(ofArgument);
  // Several tensors under `model.` and a head outside it are one checkpoint's.
  return sharers.size() == 1 || sharersBranches.contains(other.getBranch()) ||
         names.contains((ofTensor + other.path).str());
}

Error checkOnePlace(ArrayRef<Slot> slots, ArrayRef<NamedTensor> tensors) {
  StringSet<> names;
  for (const NamedTensor &tensor : tensors)
    names.insert(tensor.name);
  std::map<std::pair<StringRef, Prefixes>, SmallVector<const Slot *>> kinds;
  StringMap<SmallVector<const Slot *>> groups;
  for (const Slot &slot : slots) {
    if (!slot.tensor || !slot.parameter->isUsed)
      continue;
    groups[slot.group].push_back(&slot);
    if (slot.prefixes != Prefixes())
      kinds[{slot.group, slot.prefixes}].push_back(&slot);
  }
  for (ArrayRef<const Slot *> sharers : make_second_range(kinds)) {
    const Slot *slot = sharers.front();
    StringSet<> branches;
    for (const Slot *sharer : sharers)
      branches.insert(sharer->getBranch());
    for (const Slot *other : groups[slot->group])
      if (other->prefixes != slot->prefixes && isBorrowed(*other, sharers, names, branches))
        return createStringError(formatv(
            "the tensors for '{0}' are not in one place, so one is missing: {1} would take {2}, "
            "and {3} {4}; if both are meant, give them the arguments' names",
            slot->group, other->parameter->describe(), other->tensor->describe(),
            slot->parameter->describe(), slot->tensor->describe()));
  }
  return Error::success();
}

} // namespace

std::optional<StringRef> tenon::getPosition(StringRef name) {
  return name.consume_front("arr_") && isNumber(name) ? std::optional(name) : std::nullopt;
}

std::string Parameter::describe() const {
  return name.empty() ? "argument " + std::to_string(position) : "'" + name + "'";
}

Expected<std::vector<Match>> tenon::matchTensors(ArrayRef<Parameter> parameters,
                                                 ArrayRef<NamedTensor> tensors,
                                                 bool mayBindNothing) {
  std::vector<Slot> slots(parameters.begin(), parameters.end());
  Matcher matcher(slots, tensors);
  StringSet<> boundGroups;
  // Unused parameters never compete with used ones, and need no tensor if their group is bound.
  for (bool isUsed : {true, false}) {
    std::vector<Slot *> open;
    for (Slot &slot : slots)
      if (slot.parameter->isUsed == isUsed && !boundGroups.contains(slot.group))
        open.push_back(&slot);
    if (Error error = matcher.run(open))
      return error;
    for (const Slot *slot : open)
      if (slot->tensor)
        boundGroups.insert(slot->group);
  }
  if (boundGroups.empty() && !mayBindNothing)
    return refuseNothing(slots, tensors);
  if (Error error = checkWhole(slots, boundGroups))
    return error;
  if (Error error = checkOnePlace(slots, tensors))
    return error;
  std::vector<Match> matches;
  for (const Slot &slot : slots)
    matches.push_back({boundGroups.contains(slot.group), slot.tensor});
  return matches;
}
