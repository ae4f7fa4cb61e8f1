#include "Core/Registry/KernelRecord.h"

#include "Dialect/Tenon/KernelTable.h"
#include "Dialect/Tenon/Tenon.h"

#include "mlir/IR/AsmState.h"
#include "mlir/IR/Builders.h"

using namespace mlir;
using namespace tenon;

constexpr StringLiteral kRecordAttrName = "tenon.native_kernels";

namespace {
class Describer {
public:
  explicit Describer(MLIRContext *context) : b(context) {}

  Attribute operator()(const NativeKernel::File &file) {
    return b.getDictionaryAttr({text("path", file.path), text("symbol", file.symbol)});
  }

  Attribute operator()(const NativeKernel::Address &address) {
    return b.getDictionaryAttr(text("in_process", address.name));
  }

  Attribute operator()(const NativeKernel::Object &object) {
    NamedAttrList needs;
    for (const auto &[soname, functions] : object.dependencies) {
      SmallVector<Attribute> names;
      if (Attribute earlier = needs.get(soname))
        llvm::append_range(names, cast<ArrayAttr>(earlier));
      for (const std::string &function : functions)
        names.push_back(b.getStringAttr(function));
      needs.set(soname, b.getArrayAttr(names));
    }
    return b.getDictionaryAttr({b.getNamedAttr("code", getResource(object.code)),
                                b.getNamedAttr("needs", needs.getDictionary(b.getContext())),
                                text("symbol", object.symbol)});
  }

private:
  NamedAttribute text(StringRef key, StringRef value) {
    return b.getNamedAttr(key, b.getStringAttr(value));
  }

  /// It copies nothing, and prints at the end of the file.
  Attribute getResource(StringRef code) {
    Attribute &resource = resources[code.data()];
    if (!resource)
      resource = DenseResourceElementsAttr::get(
          RankedTensorType::get(code.size(), b.getI8Type()), "tenon.kernel_code",
          UnmanagedAsmResourceBlob::allocateInferAlign(ArrayRef(code.data(), code.size())));
    return resource;
  }

  Builder b;
  DenseMap<const char *, Attribute> resources;
};
} // namespace

void tenon::recordKernels(ModuleOp module) {
  const KernelTable &table = KernelTable::get(module.getContext());
  Describer describe(module.getContext());
  SmallVector<Attribute> entries;
  while (const NativeKernel *kernel = table.find(entries.size()))
    entries.push_back(std::visit(describe, kernel->source));
  if (entries.empty())
    module->removeDiscardableAttr(kRecordAttrName);
  else
    module->setDiscardableAttr(kRecordAttrName, ArrayAttr::get(module.getContext(), entries));
}

bool tenon::usesRecordedKernels(ModuleOp module) {
  return module->hasAttr(kRecordAttrName) &&
         module.walk([](NativeCallOp) { return WalkResult::interrupt(); }).wasInterrupted();
}

static std::optional<NativeKernel> readKernel(DictionaryAttr entry) {
  auto symbol = entry.getAs<StringAttr>("symbol");
  if (!symbol)
    return std::nullopt;
  if (auto path = entry.getAs<StringAttr>("path"))
    return NativeKernel{NativeKernel::File{path.str(), symbol.str()}};

  auto code = entry.getAs<DenseResourceElementsAttr>("code");
  auto needs = entry.getAs<DictionaryAttr>("needs");
  if (!code || code.getData().empty() || !needs)
    return std::nullopt;
  NativeKernel::Object object{{code.getData().data(), code.getData().size()}, symbol.str()};
  for (NamedAttribute library : needs) {
    auto functions = dyn_cast<ArrayAttr>(library.getValue());
    if (!functions || !llvm::all_of(functions, llvm::IsaPred<StringAttr>))
      return std::nullopt;
    object.dependencies.push_back({library.getName().str()});
    for (StringRef function : functions.getAsValueRange<StringAttr>())
      object.dependencies.back().functions.push_back(function.str());
  }
  return NativeKernel{std::move(object)};
}

LogicalResult tenon::restoreKernels(ModuleOp module) {
  auto record = module->getAttrOfType<ArrayAttr>(kRecordAttrName);
  for (SiteOp site : module.getOps<SiteOp>()) {
    // A RuntimeKernel.
    if (int64_t(site.getKernel()) < 0)
      continue;
    auto entry = record && site.getKernel() < record.size()
                     ? dyn_cast<DictionaryAttr>(record[site.getKernel()])
                     : nullptr;
    if (auto name = entry ? entry.getAs<StringAttr>("in_process") : nullptr)
      return emitError(site.getLoc())
             << site.getSubject() << " uses the kernel '" << name.getValue()
             << "', which existed only in the process that wrote this IR; give it as LIB.so:SYMBOL";
    std::optional<NativeKernel> kernel = entry ? readKernel(entry) : std::nullopt;
    if (!kernel)
      return emitError(site.getLoc())
             << site.getSubject() << " uses kernel " << site.getKernel() << ", which the module's "
             << kRecordAttrName << " does not describe; keep that attribute and its resources";
    site.setKernel(KernelTable::get(module.getContext()).add(*kernel));
  }
  return success();
}
