#include "Codegen/Link/Archive.h"

#include "llvm/ObjCopy/ConfigManager.h"
#include "llvm/ObjCopy/ObjCopy.h"
#include "llvm/Object/ArchiveWriter.h"

using namespace llvm;

Error tenon::writeStaticLibrary(MemoryBufferRef object, const Exports &exports, raw_ostream &out) {
  Expected<std::unique_ptr<object::Binary>> binary = object::createBinary(object);
  if (!binary)
    return binary.takeError();
  objcopy::ConfigManager config;
  std::pair<StringRef, StringRef> names[] = {{"tenon_query", exports.query},
                                             {Exports::getPlaceholders().exact, exports.exact}};
  for (auto [linked, saved] : names) {
    for (objcopy::NameMatcher *list :
         {&config.Common.SymbolsToKeepGlobal, &config.Common.SymbolsToWeaken})
      cantFail(list->addMatcher(objcopy::NameOrPattern::create(linked, objcopy::MatchStyle::Literal,
                                                               [](Error error) { return error; })));
    config.Common.SymbolsToRename[linked] = saved;
  }
  SmallString<0> localized;
  raw_svector_ostream stream(localized);
  if (Error error = objcopy::executeObjcopyOnBinary(config, **binary, stream))
    return error;
  NewArchiveMember member({localized, "model.o"});
  return writeArchiveToStream(out, member, SymtabWritingMode::NormalSymtab, object::Archive::K_GNU,
                              /*Deterministic=*/true, /*Thin=*/false);
}
