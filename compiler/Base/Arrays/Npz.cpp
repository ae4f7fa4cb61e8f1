// NumPy's .npz format: a zip archive of .npy files.

#include "Base/Arrays/NumpyFiles.h"

#include "Base/Support/Memory.h"

#include <zip.h>

using namespace llvm;
using namespace tenon;

namespace {

template <typename T, auto release>
using Handle = std::unique_ptr<T, decltype([](T *pointer) { release(pointer); })>;
using Source = Handle<zip_source_t, zip_source_free>;
using Archive = Handle<zip_t, zip_discard>;
using Member = Handle<zip_file_t, zip_fclose>;

Expected<Archive> open(const Source &source, int flags) {
  zip_error_t details;
  zip_error_init(&details);
  Archive archive(source ? zip_open_from_source(source.get(), flags, &details) : nullptr);
  std::string why = zip_error_strerror(&details);
  zip_error_fini(&details);
  if (!archive)
    return createStringError("this .npz file is damaged or cut short: " + why);
  // The archive now holds a reference of its own.
  zip_source_keep(source.get());
  return archive;
}

Error readMember(zip_t *archive, const zip_stat_t &entry, NpzMember::Visit visit) {
  Member member(zip_fopen_index(archive, entry.index, 0));
  if (!member)
    return createStringError(zip_strerror(archive));
  if (Error error = checkMemory(entry.size, "its contents"))
    return error;
  auto content = WritableMemoryBuffer::getNewUninitMemBuffer(entry.size);
  if (!content)
    return makeMemoryError(entry.size, "its contents");
  // The checksum is tested by the read that meets the end.
  char beyond = 0;
  if (zip_fread(member.get(), content->getBufferStart(), entry.size) != entry.size ||
      zip_fread(member.get(), &beyond, 1) != 0)
    return createStringError(Twine("damaged: ") + zip_file_strerror(member.get()));
  return visit(content->getMemBufferRef().getBuffer());
}

Error addMember(zip_t *archive, size_t index, StringRef content) {
  std::string name = "arr_" + std::to_string(index) + ".npy";
  Source source(zip_source_buffer(archive, content.data(), content.size(), 0));
  if (!source || zip_file_add(archive, name.c_str(), source.get(), 0) < 0)
    return createStringError(zip_strerror(archive));
  (void)source.release();
  zip_set_file_compression(archive, index, ZIP_CM_STORE, 0);
  // 1 January 1980, so that equal results give equal files.
  zip_file_set_dostime(archive, index, 0, 1 << 5 | 1, 0);
  return Error::success();
}

} // namespace

bool tenon::isNpz(StringRef content) { return content.starts_with("PK"); }

Expected<std::vector<NpzMember>> tenon::listNpz(StringRef content) {
  Source source(zip_source_buffer_create(content.data(), content.size(), 0, nullptr));
  Expected<Archive> archive = open(source, ZIP_RDONLY);
  if (!archive)
    return archive.takeError();
  std::shared_ptr<zip_t> shared = std::move(*archive);
  std::vector<NpzMember> members;
  for (zip_int64_t index = 0; index < zip_get_num_entries(shared.get(), 0); ++index) {
    zip_stat_t entry;
    if (zip_stat_index(shared.get(), index, 0, &entry) != 0)
      return createStringError(zip_strerror(shared.get()));
    if (StringRef name = entry.name; name.ends_with("/") || name.starts_with("__MACOSX/"))
      continue;
    members.push_back({entry.name, [shared, entry](NpzMember::Visit visit) {
                         return readMember(shared.get(), entry, visit);
                       }});
  }
  return members;
}

Expected<std::string> tenon::writeNpz(ArrayRef<Array> arrays) {
  // libzip writes no archive that is empty. Such a one is only its closing record.
  if (arrays.empty())
    return "PK\5\6" + std::string(18, '\0');

  std::vector<std::string> members;
  transform(arrays, std::back_inserter(members), writeNpy);
  Source source(zip_source_buffer_create(nullptr, 0, 0, nullptr));
  Expected<Archive> archive = open(source, ZIP_TRUNCATE);
  if (!archive)
    return archive.takeError();
  for (auto [index, member] : enumerate(members))
    if (Error error = addMember(archive->get(), index, member))
      return error;
  if (zip_close(archive->get()) != 0)
    return createStringError(zip_strerror(archive->get()));
  (void)archive->release();
  members.clear();

  zip_stat_t written;
  if (zip_source_stat(source.get(), &written) != 0 || zip_source_open(source.get()) != 0)
    return createStringError(zip_error_strerror(zip_source_error(source.get())));
  std::string file(written.size, '\0');
  if (zip_source_read(source.get(), file.data(), file.size()) != file.size())
    return createStringError(zip_error_strerror(zip_source_error(source.get())));
  return file;
}
