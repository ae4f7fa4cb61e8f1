// An entry's contents are the dispatch report and then the library.
#include "Driver/Cache/Cache.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;
using namespace tenon;

/// Lists the fields of a report once, for writing and for reading.
template <typename Codec, typename Value>
static void transfer(Codec &codec, Value &value) {
  auto fields = [&](auto &...each) { (transfer(codec, each), ...); };
  if constexpr (std::is_same_v<Value, DispatchReport>) {
    auto &[ops, rules, remarks, warnings, isCached, neverBound] = value;
    fields(ops, rules, remarks, warnings);
  } else if constexpr (std::is_same_v<Value, Warning>) {
    auto &[kind, text] = value;
    fields(kind, text);
  } else if constexpr (std::is_same_v<Value, Rule>) {
    auto &[name, location, matches] = value;
    fields(name, location, matches);
  } else if constexpr (std::is_same_v<Value, Rule::Match>) {
    auto &[op, location] = value;
    fields(op, location);
  } else if constexpr (std::is_same_v<Value, NamedOp>) {
    auto &[name, version, location, declines, handledBy] = value;
    fields(name, version, location, declines, handledBy);
  } else if constexpr (std::is_same_v<Value, NamedOp::Decline>) {
    auto &[claimant, reason] = value;
    fields(claimant, reason);
  } else if constexpr (std::is_same_v<Value, Claimant>) {
    auto &[kind, detail] = value;
    fields(kind, detail);
  } else if constexpr (std::is_scalar_v<Value>) {
    codec(&value, sizeof value);
  } else if constexpr (requires { value.has_value(); }) {
    bool isPresent = value.has_value();
    fields(isPresent);
    if (isPresent)
      fields(value ? *value : value.emplace());
  } else {
    size_t size = value.size();
    fields(size);
    value.resize(size);
    for (auto &element : value)
      fields(element);
  }
}

static std::string encode(DispatchReport report) {
  std::string bytes;
  auto write = [&](void *field, size_t size) { bytes.append(static_cast<char *>(field), size); };
  transfer(write, report);
  return bytes;
}

/// Takes the report off the front of `bytes`. The key and the checksum vouch that this very build
/// wrote them.
static DispatchReport decode(StringRef &bytes) {
  DispatchReport report;
  auto read = [&](void *field, size_t size) {
    llvm::copy(bytes.take_front(size), static_cast<char *>(field));
    bytes = bytes.substr(size);
  };
  transfer(read, report);
  return report;
}

Cache::Cache(const CompileRequest &request) : options(digestRequest(request)) {
  if (options)
    if (Error error = CacheFolder::open().moveInto(folder))
      warning = "the cache is not used: " + toString(std::move(error));
}

std::shared_ptr<Library> Cache::find(const Program &program, DispatchReport *report) const {
  std::optional<CacheFolder::Entry> entry =
      folder->read(makeKey(program.source, program.isPolymorphic, *options));
  if (!entry)
    return nullptr;
  DispatchReport stored = decode(entry->contents);
  stored.isCached = true;
  // If the library no longer loads, compiling it again gives the right message.
  std::shared_ptr<Library> library;
  if (!errorToBool(Library::load(entry->contents).moveInto(library)) && report)
    *report = std::move(stored);
  return library;
}

void Cache::store(const Program &program, const Library &library,
                  const DispatchReport &report) const {
  folder->write(makeKey(program.source, program.isPolymorphic, *options),
                {encode(report), library.bytes()});
}
