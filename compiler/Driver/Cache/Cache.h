#pragma once

#include "Driver/Cache/Folder.h"

namespace tenon {

/// The libraries on disk that were compiled with one set of options. See docs/guide/diagnose.md.
class Cache {
public:
  explicit Cache(const CompileRequest &request);

  /// Only then may `find` and `store` be called.
  bool isOn() const { return folder.has_value(); }

  /// Why it is off, if the user ought to know.
  const std::optional<std::string> &getWarning() const { return warning; }

  struct Program {
    Digest source;
    bool isPolymorphic;
  };

  /// Null for a miss. A hit gives `report`, unless that is null, what the compilation reported.
  std::shared_ptr<Library> find(const Program &program, DispatchReport *report) const;

  void store(const Program &program, const Library &library, const DispatchReport &report) const;

private:
  std::optional<Digest> options;
  std::optional<CacheFolder> folder;
  std::optional<std::string> warning;
};

} // namespace tenon
