#include "Codegen/Link/DataObject.h"

#include "Base/Library/Patches.h"
#include "runtime/program.h"

#include "llvm/BinaryFormat/ELF.h"
#include "llvm/MC/MCSectionELF.h"

#include <climits>

using namespace llvm;
using namespace tenon;

DataObject::DataObject(TargetMachine &machine, const MemoryFile &file)
    : stream(file.getDescriptor(), /*shouldClose=*/false),
      context(machine.getTargetTriple(), machine.getMCAsmInfo(), machine.getMCRegisterInfo(),
              machine.getMCSubtargetInfo()) {
  fileInfo.initMCObjectFileInfo(context, /*PIC=*/true);
  context.setObjectFileInfo(&fileInfo);
  streamer =
      cantFail(machine.createMCStreamer(stream, nullptr, CodeGenFileType::ObjectFile, context));
  streamer->initSections(/*NoExecStack=*/true, *machine.getMCSubtargetInfo());
}

DataObject::Symbol DataObject::getSymbol(StringRef name) {
  Symbol symbol = context.getOrCreateSymbol(name);
  streamer->emitSymbolAttribute(symbol, MCSA_Global);
  streamer->emitSymbolAttribute(symbol, MCSA_Hidden);
  return symbol;
}

void DataObject::addConstant(ArrayRef<std::string> names, const Constant &constant) {
  streamer->switchSection(fileInfo.getReadOnlySection());
  streamer->emitValueToAlignment(Align(constant.size() < 64 ? 16 : 64));
  for (const std::string &name : names)
    streamer->emitLabel(getSymbol(name));
  constant.emit([&](StringRef piece) { streamer->emitBytes(piece); });
}

void DataObject::addRoom(uint64_t bytes, ArrayRef<Label> labels, bool isInFile) {
  unsigned far = ELF::SHF_ALLOC | (context.getTargetTriple().isX86() ? ELF::SHF_X86_64_LARGE : 0);
  if (isInFile) {
    // Joined with a section that has contents, one without gets its room in the library's file.
    streamer->switchSection(
        context.getELFSection(".lrodata", ELF::SHT_PROGBITS, far | ELF::SHF_GNU_RETAIN));
    streamer->emitInt8(0);
    streamer->switchSection(context.getELFSection(".lrodata.room", ELF::SHT_NOBITS, far));
  } else {
    streamer->switchSection(context.getELFSection(".lbss", ELF::SHT_NOBITS, far | ELF::SHF_WRITE));
  }
  Align alignment(isInFile ? 64 : TENON_WEIGHTS_ALIGNMENT);
  streamer->emitValueToAlignment(alignment);
  uint64_t written = 0;
  for (auto [offset, name] : labels) {
    streamer->emitZeros(offset - written);
    written = offset;
    streamer->emitLabel(getSymbol(name));
  }
  streamer->emitZeros(alignTo(bytes, alignment) - written);
}

DataObject::Symbol DataObject::addString(StringRef text) {
  Symbol &symbol = strings[text];
  if (!symbol)
    symbol = addBytes(text.str() + '\0', {}, nullptr);
  return symbol;
}

DataObject::Symbol DataObject::addKernelPath(StringRef path) {
  Symbol &symbol = kernelPaths[path];
  if (symbol)
    return symbol;
  streamer->switchSection(
      context.getELFSection(kKernelPathsSection, ELF::SHT_PROGBITS, ELF::SHF_ALLOC));
  streamer->emitLabel(symbol = context.createTempSymbol());
  streamer->emitBytes(path);
  streamer->emitZeros(PATH_MAX - path.size());
  return symbol;
}

void DataObject::addNote(StringRef section, uint32_t type) {
  streamer->switchSection(context.getELFSection(section, ELF::SHT_NOTE, ELF::SHF_ALLOC));
  for (uint32_t word : {uint32_t(sizeof TENON_NOTE_NAME), /*content bytes*/ 0u, type})
    streamer->emitInt32(word);
  streamer->emitBytes({TENON_NOTE_NAME, sizeof TENON_NOTE_NAME});
  streamer->emitValueToAlignment(Align(4));
}

DataObject::Symbol DataObject::addPointers(ArrayRef<Symbol> targets) {
  SmallVector<Pointer> pointers;
  for (auto [i, target] : enumerate(targets))
    pointers.push_back({i * sizeof(void *), target});
  return addRecords<void *>(SmallVector<void *>(targets.size()), pointers);
}

DataObject::Symbol DataObject::addBytes(StringRef bytes, ArrayRef<Pointer> pointers, Symbol name) {
  streamer->switchSection(
      context.getELFSection(".data.rel.ro", ELF::SHT_PROGBITS, ELF::SHF_ALLOC | ELF::SHF_WRITE));
  streamer->emitValueToAlignment(Align(sizeof(void *)));
  Symbol symbol = name ? name : context.createTempSymbol();
  streamer->emitLabel(symbol);
  size_t written = 0;
  for (auto [offset, target] : pointers) {
    streamer->emitBytes(bytes.slice(written, offset));
    streamer->emitSymbolValue(target, sizeof(void *));
    written = offset + sizeof(void *);
  }
  streamer->emitBytes(bytes.substr(written));
  return symbol;
}

Error DataObject::finish() {
  streamer->finish();
  stream.flush();
  std::error_code error = stream.error();
  stream.clear_error();
  return error ? createStringError("cannot write the constants: " + error.message())
               : Error::success();
}
