// The table of functions, and the extension that passes JAX's callbacks to a call.
#pragma once

#include "pjrt/Abi/Buffers.h"
#include "pjrt/Abi/Client.h"
#include "pjrt/Abi/Executables.h"

struct PJRT_Api : Versioned {
  PJRT_Api_Version pjrt_api_version;
  void (*PJRT_Error_Destroy)(PJRT_Error_Destroy_Args *);
  void (*PJRT_Error_Message)(PJRT_Error_Message_Args *);
#define TENON_ENTRY(name) PJRT_Error *(*name)(struct name##_Args *);
#include "pjrt/Abi/Entries.inc"
#undef TENON_ENTRY
};

struct PJRT_FFI_UserData {
  int64_t type_id;
  void *data;
};

struct PJRT_FFI_UserData_Add_Args : Versioned {
  PJRT_ExecuteContext *context;
  PJRT_FFI_UserData user_data;
};

struct PJRT_FFI_Extension {
  PJRT_Extension_Base base;
  PJRT_Error *(*type_register)(struct PJRT_FFI_Type_Register_Args *);
  PJRT_Error *(*user_data_add)(PJRT_FFI_UserData_Add_Args *);
  PJRT_Error *(*register_handler)(struct PJRT_FFI_Register_Handler_Args *);
};
