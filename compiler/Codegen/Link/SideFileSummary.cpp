#include "Codegen/Link/SideFileSummary.h"

#include "Base/Library/SideFile.h"

#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/raw_ostream.h"

#include <cstring>

using namespace llvm;
using namespace tenon;

SideFileSummary SideFileSummary::make(const ConstantPool &constants) {
  SideFileSummary summary{{.version = TENON_WEIGHTS_VERSION, .bytes = constants.getWeightBytes()}};
  std::memcpy(summary.header.magic, TENON_WEIGHTS_MAGIC, sizeof summary.header.magic);
  BLAKE3 hash;
  // The padding that follows each constant completes its last block.
  std::string rest;
  constants.emitWeights([&](StringRef piece) {
    hash.update(piece);
    if (!rest.empty())
      piece = rest += piece;
    rest = piece.substr(tenon_add_to_checksum(&summary.checksum, piece.data(), piece.size())).str();
  });
  copy(hash.final<kIdentityBytes>(), summary.header.identity);
  return summary;
}

void SideFileSummary::write(const ConstantPool &constants, raw_ostream &out) const {
  out.write(reinterpret_cast<const char *>(&header), sizeof header);
  out.write_zeros(TENON_WEIGHTS_ALIGNMENT - sizeof header);
  constants.emitWeights([&](StringRef piece) { out << piece; });
}
