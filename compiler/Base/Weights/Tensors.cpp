#include "Base/Weights/Tensors.h"

#include "Base/Arrays/NumpyFiles.h"
#include "Base/Support/Files.h"

using namespace llvm;
using namespace tenon;

using Tensors = std::vector<NamedTensor>;

TensorData TensorData::own(Array array) {
  auto owner = std::make_shared<Array>(std::move(array));
  return {owner->element, owner->shape, owner->bytes(), owner};
}

std::string NamedTensor::describe() const {
  return "'" + name + "'" + (file.empty() ? "" : " of " + file.str());
}

static Expected<Tensors> listArchive(const std::shared_ptr<MemoryBuffer> &file) {
  Expected<std::vector<NpzMember>> members = listNpz(file->getBuffer());
  if (!members)
    return members.takeError();
  Tensors tensors;
  for (const NpzMember &member : *members) {
    StringRef name = member.name;
    if (name.ends_with("/data.pkl"))
      return createStringError("this is a PyTorch checkpoint, which only Python can read; save its "
                               "tensors as .safetensors or .npz");
    auto read = [file, member](tenon_element expected) -> Expected<TensorData> {
      std::optional<Array> array;
      std::string doubt;
      if (Error error = member.read([&](StringRef content) {
            return readNpy(content, expected, &doubt).moveInto(array);
          }))
        return error;
      TensorData data = TensorData::own(std::move(*array));
      data.doubt = doubt;
      return data;
    };
    if (name.consume_back(".npy"))
      tensors.push_back({.name = name.str(), .read = read});
  }
  return tensors;
}

static StringRef describeForeign(StringRef content) {
  if (content.empty())
    return "is empty";
  if (isNpy(content))
    return "is a .npy file, whose array has no name";
  if (content.starts_with("version https://git-lfs"))
    return "is a Git LFS pointer, whose contents have not been fetched";
  if (content.starts_with("{") && content.contains("\"weight_map\""))
    return "is an index of shards, which are to be bound one by one";
  return "is of another format, or is cut short";
}

static Expected<Tensors> listFile(StringRef path) {
  // A file is opened for the signature, and again for each compilation.
  if (isDeviceOrPipe(path))
    return createStringError("weights must be in a file, not a pipe or a device");
  auto opened = MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  if (!opened)
    return createStringError(opened.getError().message());
  std::shared_ptr<MemoryBuffer> file = std::move(*opened);
  // The length that starts a .safetensors file can look like the start of a zip archive.
  if (isSafetensors(file->getBuffer()))
    return listSafetensors(file);
  if (isNpz(file->getBuffer()))
    return listArchive(file);
  return createStringError("expected a .safetensors or .npz file, and this one " +
                           describeForeign(file->getBuffer()));
}

static Expected<TensorData> view(const Weight &weight) {
  if (!weight.foreignType.empty())
    return createStringError("it is " + weight.foreignType + ". Tenon cannot read that");
  const auto &[element, shape, data] = weight.value;
  Expected<size_t> bytes = Array::countBytes(element, shape);
  if (!bytes)
    return bytes.takeError();
  return TensorData{element, to_vector(shape), {static_cast<const char *>(data), *bytes}};
}

Expected<Tensors> tenon::listTensors(ArrayRef<std::string> files, ArrayRef<Weight> arrays) {
  Tensors tensors;
  for (StringRef path : files) {
    Expected<Tensors> listed = listFile(path);
    if (!listed)
      return createStringError("cannot bind " + path + ": " + toString(listed.takeError()));
    for (NamedTensor &tensor : *listed)
      tensors.emplace_back(std::move(tensor)).file = path;
  }
  for (const Weight &weight : arrays)
    tensors.push_back({.name = weight.name, .read = [&](tenon_element) { return view(weight); }});
  return tensors;
}
