#include "pjrt/View.h"

#include <cstring>

using namespace tenon::pjrt;

Strides::Strides(const ArrayType &type, llvm::ArrayRef<int64_t> given) {
  if (given.empty() || type.countBytes() == 0)
    return;
  // The stride of an axis with one element means nothing, so equal layouts compare equal.
  Extents dense = getBytes(type), chosen = dense;
  for (auto [stride, found, extent] : llvm::zip_equal(chosen, given, type.shape))
    if (extent != 1)
      stride = found;
  if (chosen != dense)
    bytes = std::move(chosen);
}

llvm::Expected<Strides> Strides::get(const ArrayType &type,
                                     const PJRT_Buffer_MemoryLayout *layout) {
  if (!layout)
    return Strides();
  size_t rank = type.shape.size();
  bool isStrided = layout->type == PJRT_Buffer_MemoryLayout_Type_Strides;
  if (isStrided ? layout->strides.num_byte_strides != rank
                : layout->tiled.minor_to_major_size != rank || layout->tiled.num_tiles != 0)
    return fail(std::errc::not_supported, "a layout of a {0} must have {1} axes and no tiles",
                type.str(), rank);
  if (isStrided)
    return Strides(type, {layout->strides.byte_strides, rank});
  Extents bytes(rank);
  int64_t stride = type.elementBytes;
  for (int64_t axis : llvm::ArrayRef(layout->tiled.minor_to_major, rank))
    bytes[axis] = std::exchange(stride, stride * type.shape[axis]);
  return Strides(type, bytes);
}

Extents Strides::getBytes(const ArrayType &type) const {
  if (!isDense())
    return bytes;
  Extents dense(type.shape.size());
  int64_t stride = type.elementBytes;
  for (size_t axis = dense.size(); axis--;)
    dense[axis] = std::exchange(stride, stride * type.shape[axis]);
  return dense;
}

namespace {
struct Axis {
  int64_t extent, from, to;
};
} // namespace

/// The axes that are left once those that are contiguous in both arrays have become one `run`.
static llvm::SmallVector<Axis> findRuns(const ArrayType &type, const Strides &from,
                                        const Strides &to, int64_t &run) {
  llvm::SmallVector<Axis> axes = {{1, 0, 0}};
  for (auto [extent, read, written] :
       llvm::zip_equal(type.shape, from.getBytes(type), to.getBytes(type)))
    if (extent != 1)
      axes.push_back({extent, read, written});
  run = type.elementBytes;
  while (axes.back().from == run && axes.back().to == run)
    run *= axes.pop_back_val().extent;
  return axes;
}

template <typename Visit>
static void visitRuns(llvm::ArrayRef<Axis> axes, const char *from, char *to, Visit visit) {
  Axis axis = axes.front();
  for (int64_t i = 0; i < axis.extent; ++i, from += axis.from, to += axis.to)
    if (axes.size() == 1)
      visit(from, to);
    else
      visitRuns(axes.drop_front(), from, to, visit);
}

void tenon::pjrt::copyElements(const ArrayType &type, const char *from, const Strides &fromStrides,
                               char *to, const Strides &toStrides) {
  if (type.countBytes() == 0)
    return;
  int64_t run;
  llvm::SmallVector<Axis> axes = findRuns(type, fromStrides, toStrides, run);
  // `bytes` is a constant for the sizes of elements, which turns the inner copy into a move.
  auto copyRuns = [&](auto bytes) {
    visitRuns(axes, from, to,
              [=](const char *read, char *written) { memcpy(written, read, bytes); });
  };
  if (run == 4)
    copyRuns(std::integral_constant<size_t, 4>());
  else if (run == 8)
    copyRuns(std::integral_constant<size_t, 8>());
  else
    copyRuns(run);
}

bool tenon::pjrt::areEqual(const ArrayType &type, const View &first, const View &second) {
  if (type.countBytes() == 0)
    return true;
  int64_t run;
  llvm::SmallVector<Axis> axes = findRuns(type, first.strides, second.strides, run);
  bool isSame = true;
  visitRuns(axes, first.data, second.data,
            [&](const char *a, const char *b) { isSame &= memcmp(a, b, run) == 0; });
  return isSame;
}

llvm::Expected<View> View::allocate(const ArrayType &type) {
  size_t untouchedBytes = 0;
  return allocate(type, untouchedBytes);
}

llvm::Expected<View> View::allocate(const ArrayType &type, size_t &untouchedBytes) {
  View view;
  if (llvm::Error error =
          Storage::allocate(type.countBytes(), untouchedBytes).moveInto(view.storage))
    return error;
  view.data = view.storage->data;
  return view;
}

llvm::Expected<View> View::copy(const ArrayType &type, const char *data, const Strides &strides) {
  llvm::Expected<View> view = allocate(type);
  if (view)
    copyElements(type, data, strides, view->data, {});
  return view;
}
