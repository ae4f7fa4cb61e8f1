#include "Dialect/Tenon/KernelTable.h"

#include "Dialect/Tenon/Tenon.h"

using namespace mlir;
using namespace tenon;

KernelTable &KernelTable::get(MLIRContext *context) {
  return *context->getOrLoadDialect<TenonDialect>()->getRegisteredInterface<KernelTable>();
}

static auto getKey(const NativeKernel::File &file) { return std::tie(file.path, file.symbol); }

static auto getKey(const NativeKernel::Address &address) {
  return std::tie(address.name, address.instantiate, address.prepare, address.initialize,
                  address.execute, address.data);
}

static auto getKey(const NativeKernel::Object &object) {
  return std::tuple(object.code.data(), StringRef(object.symbol));
}

static bool isSame(const NativeKernel &a, const NativeKernel &b) {
  return std::visit(
      [&]<typename Source>(const Source &source) {
        auto *other = std::get_if<Source>(&b.source);
        // Null data may still keep something alive, and only the first copy would be kept.
        if constexpr (std::is_same_v<Source, NativeKernel::Address>)
          if (other && (source.data.owner_before(other->data) || //
                        other->data.owner_before(source.data)))
            return false;
        return other && getKey(source) == getKey(*other);
      },
      a.source);
}

int64_t KernelTable::add(const NativeKernel &kernel) {
  std::lock_guard lock(mutex);
  auto known =
      llvm::find_if(kernels, [&](const NativeKernel &other) { return isSame(kernel, other); });
  if (known == kernels.end())
    known = kernels.insert(known, kernel);
  return known - kernels.begin();
}

const NativeKernel *KernelTable::find(int64_t position) const {
  static const auto kRuntimeKernels = llvm::map_to_vector(
      ArrayRef({"tenon_count_draw", "tenon_require_shape", "tenon_device_id", "tenon_gather",
                "tenon_scatter", "tenon_route", "tenon_send", "tenon_receive"}),
      [](const char *symbol) { return NativeKernel{NativeKernel::Object{.symbol = symbol}}; });
  if (int64_t first = int64_t(RuntimeKernel::CountDraw); first <= position && position < 0)
    return &kRuntimeKernels[position - first];
  std::lock_guard lock(mutex);
  return uint64_t(position) < kernels.size() ? &kernels[position] : nullptr;
}

std::vector<NativeKernel> KernelTable::take() {
  std::lock_guard lock(mutex);
  return std::exchange(kernels, {});
}
