#include "Driver/Examine/Recorder.h"

#include "Base/Library/OwnHandler.h"

using namespace llvm;
using namespace tenon;

/// After this many visits of a site, only those whose number is a power of two are kept.
constexpr size_t kEarlyVisits = 32;
/// Past this, only the first visit of each site is kept.
constexpr size_t kMaxBytes = size_t(1) << 30;

struct Recorder::Handler {
  static XLA_FFI_Error *execute(Recorder &recorder, XLA_FFI_CallFrame *frame) {
    auto site =
        *static_cast<int64_t *>(static_cast<XLA_FFI_Scalar *>(frame->attrs.attrs[0])->value);
    SmallVector<Argument> operands;
    for (auto [index, element] : enumerate(recorder.elements[site])) {
      auto *buffer = static_cast<XLA_FFI_Buffer *>(frame->args.args[index]);
      operands.push_back({element, {buffer->dims, size_t(buffer->rank)}, buffer->data});
    }
    recorder.record(site, operands);
    return nullptr;
  }
};

NativeKernelSpec Recorder::getKernel() {
  NativeKernel::Address address{
      .name = kTarget.str(),
      .execute = reinterpret_cast<void *>(ownHandler<Recorder, Handler::execute>),
      .data = {this, [](void *) {}}};
  return {.name = kTarget.str(), .kernel = {std::move(address)}};
}

void Recorder::record(size_t site, ArrayRef<Argument> operands) {
  size_t visit = ++sites[site].visits;
  if (visit > 1 && (bytesKept > kMaxBytes || (visit > kEarlyVisits && !isPowerOf2_64(visit))))
    return;
  std::vector<Array> sample;
  for (const Argument &operand : operands) {
    std::optional<Array> copy = expectedToOptional(Array::allocate(operand.element, operand.shape));
    // The report says how many visits were compared.
    if (!copy)
      return;
    std::copy_n(static_cast<const char *>(operand.data), copy->bytes().size(),
                copy->bytes().data());
    bytesKept += copy->bytes().size();
    sample.push_back(std::move(*copy));
  }
  sites[site].samples.push_back(std::move(sample));
}
