// The plug-in's entry point.
#include "Base/Support/StablehloVersion.h"
#include "pjrt/Entries.h"

using namespace tenon;
using namespace tenon::pjrt;

static void addPluginEntries(PJRT_Api &api) {
  serve(api.PJRT_Plugin_Initialize, [](auto &) {});
  serve(api.PJRT_Plugin_Attributes, [](auto &args) {
    // A client writes its programs in no later version than this.
    static const PJRT_NamedValue version = [] {
      PJRT_NamedValue value = makeNamedValue(
          "stablehlo_current_version", PJRT_NamedValue_kInt64List, std::size(kStablehloVersion));
      value.int64_array_value = kStablehloVersion;
      return value;
    }();
    expose(llvm::ArrayRef(version), args.attributes, args.num_attributes);
  });
}

static PJRT_Api makeApi() {
  PJRT_Api api = {{getStructSize<PJRT_Api>()},
                  {{getStructSize<PJRT_Api_Version>()}, PJRT_API_MAJOR, PJRT_API_MINOR}};
#define TENON_ENTRY(name) refuse(api.name, [] { return #name; });
#include "pjrt/Abi/Entries.inc"
#undef TENON_ENTRY
  for (auto add :
       {addPluginEntries, addEventEntries, addClientEntries, addDeviceEntries, addBufferEntries,
        addTransferEntries, addExecutableEntries, addExecuteEntries, addProfilerEntries})
    add(api);
  return api;
}

extern "C" [[gnu::visibility("default")]] const PJRT_Api *GetPjrtApi() {
  // jaxlib tests some later entries for null without looking at the table's size.
  static const struct {
    PJRT_Api api;
    void *later[256];
  } table = {makeApi()};
  return &table.api;
}
