#include "Phases/Dispatch/Claims.h"

#include "Core/Registry/Transaction.h"
#include "tenon/Plugin.h"

#include "llvm/ADT/StringExtras.h"

#include <set>

using namespace mlir;
using namespace tenon;
using Key = TargetRegistry::Key;

static std::string describe(const NativeKernel &kernel) {
  if (const auto *file = std::get_if<NativeKernel::File>(&kernel.source))
    return file->path + ":" + file->symbol;
  if (const auto *address = std::get_if<NativeKernel::Address>(&kernel.source))
    return address->name;
  return std::get<NativeKernel::Object>(kernel.source).symbol;
}

static std::string quote(const Key &key) {
  return "'" + key.name + "'" + (key.version ? " version " + std::to_string(*key.version) : "");
}

/// The few of `keys` that are nearest to `name`, if they are near at all.
static std::string listNearMatches(StringRef name, ArrayRef<Key> keys) {
  constexpr size_t kMaxMatches = 3;
  unsigned limit = std::max<size_t>(name.size() > 4 ? 2 : 1, name.size() / 3);
  std::set<std::pair<unsigned, std::string>> ranked;
  for (const Key &key : keys)
    if (unsigned distance = name.edit_distance_insensitive(key.name, true, limit);
        distance <= limit)
      ranked.emplace(distance, (key.version ? "the composite " : "") + quote(key));
  auto matches = llvm::to_vector(llvm::make_second_range(ranked));
  return llvm::join(ArrayRef(matches).take_front(kMaxMatches), " or ");
}

bool Claims::Source::claims(const Key &key) const {
  if (kernel && !keys.front().version)
    return keys.front().name == key.name;
  return llvm::binary_search(keys, key);
}

Answer Claims::Source::offer(Operation *op, const Key &key, PatternRewriter &rewriter) const {
  if (!claims(key)) {
    SmallVector<std::string> versions;
    for (const Key &other : keys)
      if (other.name == key.name && other.version)
        versions.push_back(std::to_string(*other.version));
    if (versions.empty())
      return {Outcome::Declined};
    return {Outcome::Declined,
            {(key.version ? "it is for version " : "it is for the composite of version ") +
             llvm::join(versions, " or ")}};
  }
  if (registry)
    return tenon::offer(op, *registry, rewriter);
  return ask(rewriter, [&] {
    return runTransaction(op, rewriter,
                          [&] { return replaceWithNativeCall(op, *kernel, rewriter); });
  });
}

Claims::Claims(const ShippedHandlers &shipped) : registries(shipped) {
  for (const auto &registry : registries)
    sources.push_back({{Claimant::Kind::Shipped}, registry->getKeys(), registry.get()});
}

llvm::Error Claims::add(Source source) {
  auto shipped = llvm::find_if(
      sources, [](const Source &other) { return other.claimant.kind == Claimant::Kind::Shipped; });
  for (const Source &earlier : llvm::make_range(sources.begin(), shipped))
    for (const Key &key : llvm::concat<const Key>(earlier.keys, std::as_const(source.keys)))
      if (earlier.claims(key) && source.claims(key))
        return llvm::createStringError(quote(key) + " is claimed twice, by the " +
                                       earlier.claimant.str() + " and by the " +
                                       source.claimant.str() + "; leave one of them out");
  sources.insert(shipped, std::move(source));
  return llvm::Error::success();
}

llvm::Expected<Claims> Claims::gather(const CompileOptions &options,
                                      const ShippedHandlers &shipped) {
  Claims claims(shipped);
  std::vector<Source> users;
  if (options.registry)
    users.push_back({{Claimant::Kind::Handler}, options.registry->getKeys(), options.registry});
  for (const std::string &path : options.plugins) {
    llvm::Expected<TargetRegistry> loaded = loadPlugin(path);
    if (!loaded)
      return loaded.takeError();
    auto plugin = std::make_shared<TargetRegistry>(std::move(*loaded));
    claims.registries.push_back(plugin);
    users.push_back({{Claimant::Kind::Plugin, path}, plugin->getKeys(), plugin.get()});
  }
  for (const NativeKernelSpec &spec : options.kernels)
    users.push_back({.claimant = {Claimant::Kind::Kernel, describe(spec.kernel)},
                     .keys = {{spec.name, spec.version}},
                     .kernel = &spec.kernel});
  for (Source &source : users)
    if (llvm::Error error = claims.add(std::move(source)))
      return error;
  return claims;
}

void Claims::registerDependentDialects(DialectRegistry &dialects) const {
  for (const Source &source : sources)
    if (source.registry)
      source.registry->registerDependentDialects(dialects);
}

bool Claims::covers(Operation *op) const {
  Key key = getKey(op);
  return llvm::any_of(sources, [&](const Source &source) { return source.claims(key); });
}

bool Claims::isOnlyShipped(Operation *op) const {
  Key key = getKey(op);
  auto first = llvm::find_if(sources, [&](const Source &source) { return source.claims(key); });
  return first != sources.end() && first->claimant.kind == Claimant::Kind::Shipped;
}

Outcome Claims::offer(Operation *op, PatternRewriter &rewriter, NamedOp &record) const {
  Key key = getKey(op);
  for (const Source &source : sources) {
    Answer answer = source.offer(op, key, rewriter);
    for (std::string &reason : answer.reasons)
      record.declines.push_back({source.claimant, std::move(reason)});
    if (answer.outcome == Outcome::Failed)
      record.declines.push_back({source.claimant, "it failed with an error"});
    if (answer.outcome == Outcome::Rewritten)
      record.handledBy = source.claimant;
    if (answer.outcome != Outcome::Declined)
      return answer.outcome;
  }
  return Outcome::Declined;
}

std::string Claims::suggest(StringRef name) const {
  std::vector<Key> keys;
  for (const Source &source : sources)
    llvm::append_range(keys, source.keys);
  llvm::erase(keys, Key{name.str()});
  return listNearMatches(name, keys);
}

std::vector<Warning> Claims::findIdleKernels(ArrayRef<NamedOp> ops) const {
  std::vector<Key> present;
  for (const NamedOp &op : ops)
    present.push_back({op.name, op.version});
  std::vector<Warning> warnings;
  for (const Source &source : sources) {
    if (!source.kernel || llvm::any_of(present, [&](const Key &key) { return source.claims(key); }))
      continue;
    const Key &key = source.keys.front();
    std::string warning = "the " + source.claimant.str() +
                          " is not used: the program reaches no composite or custom call " +
                          quote(key);
    if (std::string near = listNearMatches(key.name, present); !near.empty())
      warning += "; did you mean " + near + "?";
    warnings.push_back({Warning::Kind::IdleKernel, std::move(warning)});
  }
  return warnings;
}
