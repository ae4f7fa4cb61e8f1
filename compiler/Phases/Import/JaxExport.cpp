#include "Core/Ops/PlatformIndex.h"
#include "Phases/Import/Formats.h"
#include "Phases/Import/JaxExport_generated.h"

#include "Base/Support/Limits.h"
#include "Core/Ops/ArgumentNames.h"
#include "tenon/Library.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"

#include <map>

using namespace mlir;
using namespace tenon;

namespace {

/// Later formats are read too, since the schema only ever gains fields. A new convention would
/// change what @main takes.
constexpr unsigned kNewestConvention = 10;
constexpr StringLiteral kDamaged = "this serialized jax.export.Exported is damaged or cut short";

/// By the format's code. Code 22 is float0, the tangent of an integer, and the last three are keys.
constexpr tenon_element kElements[] = {
    TENON_BOOL,      TENON_I8,         TENON_I16,           TENON_I32,         TENON_I64,
    TENON_U8,        TENON_U16,        TENON_U32,           TENON_U64,         TENON_F16,
    TENON_F32,       TENON_F64,        TENON_COMPLEX_F32,   TENON_COMPLEX_F64, TENON_BF16,
    TENON_I4,        TENON_U4,         TENON_F8E4M3B11FNUZ, TENON_F8E4M3FN,    TENON_F8E4M3FNUZ,
    TENON_F8E5M2,    TENON_F8E5M2FNUZ, TENON_BOOL,          TENON_F8E4M3,      TENON_F8E3M4,
    TENON_F8E8M0FNU, TENON_F4E2M1FN,   TENON_U32,           TENON_U32,         TENON_U32};
constexpr unsigned kThreefryKey = 27;

template <typename T>
auto elements(const flatbuffers::Vector<T> *vector) {
  using Element = typename flatbuffers::Vector<T>::return_type;
  return vector ? SmallVector<Element>(vector->begin(), vector->end()) : SmallVector<Element>();
}

/// Many fields can share one string, and no size or platform's name is longer than this.
StringRef abridge(const flatbuffers::String *text) {
  return StringRef(text->c_str(), text->size()).take_front(64);
}

CallingConvention::Argument describe(const jax_export::AbstractValue *value) {
  CallingConvention::Argument argument;
  for (const flatbuffers::String *text : elements(value->shape())) {
    int64_t extent = 0;
    argument.shape.push_back(llvm::to_integer(abridge(text), extent, 10) ? extent : TENON_DYNAMIC);
  }
  auto code = static_cast<uint8_t>(value->dtype());
  if (code >= std::size(kElements))
    return argument;
  argument.element = kElements[code];
  // A key is passed as its words.
  if (code >= kThreefryKey)
    argument.shape.push_back(code == kThreefryKey ? 2 : 4);
  return argument;
}

/// Appends the path of each leaf. Nodes and keys can be shared, so the bytes have a `budget`.
void listLeaves(const jax_export::Tree &tree, const std::string &path, int64_t &budget,
                std::vector<std::string> &leaves) {
  if (tree.kind() == 0)
    leaves.push_back(path);
  const auto *keys = tree.keys();
  for (auto [index, child] : llvm::enumerate(elements(tree.children()))) {
    if (budget < 0)
      return;
    std::string longer = path + formatStep(keys && index < keys->size() ? keys->Get(index)->str()
                                                                        : std::to_string(index));
    budget -= longer.size();
    listLeaves(*child, longer, budget, leaves);
  }
}

void readPaths(const jax_export::Exported &exported, StringRef content,
               CallingConvention &convention) {
  const auto *tree = reinterpret_cast<const jax_export::Tree *>(exported.argument_tree());
  flatbuffers::Verifier verifier(content.bytes_begin(), content.size());
  if (convention.kept.size() == convention.arguments.size() || !tree || !tree->Verify(verifier))
    return;
  int64_t budget = getMaxExpansion(content.size());
  std::vector<std::string> leaves;
  listLeaves(*tree, "", budget, leaves);
  if (leaves.size() == convention.arguments.size())
    for (auto [argument, path] : llvm::zip_equal(convention.arguments, leaves))
      argument.path = std::move(path);
}

/// Names the arguments that JAX dropped after the others in the same parameter of the function.
class DroppedNames {
public:
  DroppedNames(func::FuncOp main, const CallingConvention &convention) : fallback(main.getLoc()) {
    SmallVector<BlockArgument> traced = getTracedArguments(main);
    for (auto [argument, position] :
         llvm::zip_equal(ArrayRef(traced).take_back(convention.kept.size()), convention.kept)) {
      Steps name = getSteps(argument), path = parseSteps(convention.arguments[position].path);
      hasNames |= !name.empty();
      if (path.size() >= kParameterSteps && name.size() > path.size() - kParameterSteps) {
        name.pop_back_n(path.size() - kParameterSteps);
        parameters.try_emplace(std::pair(path[0], path[1]), std::move(name));
      }
    }
  }

  Location locate(const CallingConvention::Argument &argument) const {
    Steps path = parseSteps(argument.path);
    if (!hasNames || path.size() < kParameterSteps)
      return fallback;
    auto known = parameters.find({path[0], path[1]});
    bool isKeyword = path[0] == "1";
    // The name of a positional parameter is lost with the last of its arrays.
    if (known == parameters.end() && !isKeyword && path.size() == kParameterSteps)
      return fallback;
    Steps name =
        known != parameters.end() ? known->second : Steps{isKeyword ? path[1] : "arg" + path[1]};
    llvm::append_range(name, llvm::drop_begin(path, kParameterSteps));
    return NameLoc::get(
        StringAttr::get(fallback.getContext(), llvm::join(llvm::map_range(name, formatStep), "")));
  }

private:
  /// A path first says whether the parameter is positional, and then which it is.
  static constexpr size_t kParameterSteps = 2;

  Location fallback;
  bool hasNames = false;
  std::map<std::pair<std::string, std::string>, Steps> parameters;
};

LogicalResult restoreDroppedArguments(func::FuncOp main, const CallingConvention &convention) {
  ArrayRef<unsigned> kept = convention.kept;
  if (kept.size() > main.getNumArguments() ||
      llvm::adjacent_find(kept, std::greater_equal<>()) != kept.end() ||
      (!kept.empty() && kept.back() >= convention.arguments.size()))
    return emitError(main.getLoc(), "the export's list of kept arguments does not fit @main");

  if (kept.size() == convention.arguments.size())
    return success();

  DroppedNames names(main, convention);
  SmallVector<Location> locations;
  unsigned leadingTokens = main.getNumArguments() - kept.size();
  SmallVector<unsigned> places;
  SmallVector<Type> types;
  for (auto [position, argument] : llvm::enumerate(convention.arguments)) {
    if (llvm::binary_search(kept, position))
      continue;
    if (!argument.element)
      return emitError(main.getLoc()) << "argument " << position << " has an unsupported type";
    auto shape = llvm::map_to_vector(
        argument.shape, [](int64_t extent) { return extent < 0 ? ShapedType::kDynamic : extent; });
    Type element = parseType(getElementName(*argument.element), main.getContext());
    places.push_back(leadingTokens + position - types.size());
    types.push_back(RankedTensorType::get(shape, element));
    locations.push_back(names.locate(argument));
  }
  // One at a time, they would take quadratic time and memory.
  SmallVector<DictionaryAttr> attributes(types.size());
  return main.insertArguments(places, types, attributes, locations);
}

} // namespace

bool tenon::looksLikeJaxExport(StringRef content) {
  // The root table's offset comes first, and it is small.
  return content.size() > 8 && content[0] != 0 && content.substr(1, 3) == StringRef("\0\0\0", 3);
}

FailureOr<JaxExport> tenon::readJaxExport(llvm::MemoryBufferRef source, Location loc) {
  StringRef content = source.getBuffer();
  flatbuffers::Verifier verifier(content.bytes_begin(), content.size());
  if (content.size() >= FLATBUFFERS_MAX_BUFFER_SIZE || !jax_export::VerifyExportedBuffer(verifier))
    return emitError(loc, kDamaged);
  const jax_export::Exported *exported = jax_export::GetExported(content.data());
  if (exported->calling_convention() > kNewestConvention)
    return emitError(loc) << "this serialized jax.export.Exported has calling convention "
                          << exported->calling_convention() << ", and the newest known is "
                          << kNewestConvention << "; export it with that "
                          << "jax_export_calling_convention_version, or update Tenon";

  StringRef artifact(reinterpret_cast<const char *>(exported->artifact()->data()),
                     exported->artifact()->size());
  if (!artifact.starts_with("ML\xEFR"))
    return emitError(loc, "this serialized jax.export.Exported holds no portable artifact");
  JaxExport result;
  result.artifact = llvm::MemoryBuffer::getMemBuffer(artifact, source.getBufferIdentifier(),
                                                     /*RequiresNullTerminator=*/false);

  auto arguments = elements(exported->arguments());
  if (arguments.empty()) {
    auto distinct = elements(exported->distinct_values());
    for (uint32_t index : elements(exported->argument_indices())) {
      if (index >= distinct.size())
        return emitError(loc, "this serialized jax.export.Exported has an argument with no type");
      arguments.push_back(distinct[index]);
    }
  }
  CallingConvention &convention = result.convention;
  for (const jax_export::RankedValue *ranked : arguments) {
    if (ranked->shape() && ranked->shape()->size() > kMaxRank)
      return emitError(loc) << "this serialized jax.export.Exported has an argument of rank "
                            << ranked->shape()->size() << "; the limit is " << kMaxRank;
    const auto *value = reinterpret_cast<const jax_export::AbstractValue *>(ranked);
    if (!value->Verify(verifier))
      return emitError(loc, kDamaged);
    convention.arguments.push_back(describe(value));
  }
  llvm::append_range(convention.kept, elements(exported->kept_arguments()));
  readPaths(*exported, content, convention);
  for (const flatbuffers::String *platform : elements(exported->platforms()))
    convention.platforms.push_back(abridge(platform).str());
  return result;
}

LogicalResult tenon::applyCallingConvention(ModuleOp module, StringRef platform,
                                            const CallingConvention &convention) {
  ArrayRef<std::string> platforms = convention.platforms;
  const std::string *own = llvm::find(platforms, platform);
  if (!platforms.empty() && own == platforms.end())
    return emitError(module.getLoc())
           << "exported for " << llvm::join(platforms, ", ") << "; export it with \"" << platform
           << "\" among its platforms";
  bool severalPlatforms = platforms.size() > 1;
  if (!severalPlatforms && convention.arguments.empty())
    return success();
  auto main = module.lookupSymbol<func::FuncOp>("main");
  if (!main || main.isExternal() ||
      !SymbolTable::symbolKnownUseEmpty(main, &module.getBodyRegion()))
    return emitError(module.getLoc(), "an export must define @main and not call it");
  if (severalPlatforms && failed(fixPlatformIndex(main, own - platforms.begin())))
    return failure();
  return restoreDroppedArguments(main, convention);
}
