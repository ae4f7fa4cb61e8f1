#include "Core/Ops/Locations.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace tenon;

static bool namesComposite(NameLoc loc) {
  return loc.getName().getValue().starts_with(kCompositePrefix);
}

StringRef tenon::removeFolders(StringRef file) {
  // Such as "<exported a/b>". A model may have been exported on Windows.
  return file.starts_with("<") && file.ends_with(">") ? file
                                                      : file.substr(file.find_last_of("/\\") + 1);
}

Places::Places(Location loc, StringRef source, bool keepFolders) {
  auto show = [&](StringRef file) { return keepFolders ? file : removeFolders(file); };
  position = show(source);
  FileLineColRange inSource, inProducer;
  StringRef name;
  loc->walk([&](Location part) {
    if (auto named = dyn_cast<NameLoc>(part)) {
      if (namesComposite(named))
        composites.insert(named.getName());
      else if (name.empty())
        name = named.getName();
    }
    if (auto range = dyn_cast<FileLineColRange>(part); range && range.getStartLine() != 0) {
      FileLineColRange &place = range.getFilename() == source ? inSource : inProducer;
      place = place ? place : range;
    }
    return WalkResult::advance();
  });

  if (inSource)
    position += llvm::formatv(":{0}:{1}", inSource.getStartLine(), inSource.getStartColumn());
  if (inProducer)
    origin = llvm::formatv("{0}:{1}", show(inProducer.getFilename()), inProducer.getStartLine());
  if (!name.empty())
    origin += inProducer ? (" (" + name + ")").str() : name.str();
}

std::string Places::getTrailer() const {
  std::string trailer;
  for (StringRef composite : composites)
    trailer += ("\n  in " + composite).str();
  return origin.empty() ? trailer : trailer + "\n  from " + origin;
}

std::string Places::str() const {
  std::string text = position;
  for (StringRef composite : composites)
    text += (", in " + composite).str();
  return origin.empty() ? text : text + ", from " + origin;
}

Location tenon::addCompositeNames(Location loc, ArrayRef<Location> others) {
  SmallVector<Location> parts{loc};
  llvm::SmallDenseSet<StringAttr> names;
  // One walker for all visits the parts that they share only once.
  AttrTypeWalker walker;
  walker.addWalk([&](NameLoc named) {
    if (namesComposite(named) && names.insert(named.getName()).second)
      parts.push_back(named);
  });
  walker.walk(Attribute(loc));
  parts.truncate(1);
  for (Location other : others)
    walker.walk(Attribute(other));
  return FusedLoc::get(loc.getContext(), parts);
}
