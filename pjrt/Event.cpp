#include "pjrt/Event.h"

using namespace tenon::pjrt;

static PJRT_Error_Code getCode(std::error_code kind) {
  constexpr std::pair<std::errc, PJRT_Error_Code> codes[] = {
      {std::errc::invalid_argument, PJRT_Error_Code_INVALID_ARGUMENT},
      {std::errc::not_supported, PJRT_Error_Code_UNIMPLEMENTED},
      {std::errc::not_enough_memory, PJRT_Error_Code_RESOURCE_EXHAUSTED},
      {std::errc::operation_canceled, PJRT_Error_Code_CANCELLED}};
  for (auto [known, code] : codes)
    if (kind == known)
      return code;
  return PJRT_Error_Code_INTERNAL;
}

PJRT_Error *tenon::pjrt::release(llvm::Error error) {
  PJRT_Error *released = nullptr;
  handleAllErrors(std::move(error), [&](const llvm::ErrorInfoBase &info) {
    if (!released)
      released = new PJRT_Error{getCode(info.convertToErrorCode()), info.message()};
  });
  return released;
}

PJRT_Error *tenon::pjrt::refuseSize(size_t found, size_t least) {
  return release(fail(std::errc::invalid_argument,
                      "the arguments have a struct_size of {0}; expected at least {1}", found,
                      least));
}

void Signal::raise() {
  {
    std::lock_guard lock(mutex);
    raised = true;
  }
  changed.notify_all();
  for (auto [callback, argument] : waiting)
    callback(nullptr, argument);
}

bool Signal::isRaised() {
  std::lock_guard lock(mutex);
  return raised;
}

void Signal::wait() {
  std::unique_lock lock(mutex);
  changed.wait(lock, [&] { return raised; });
}

void Signal::whenRaised(PJRT_Event_OnReadyCallback callback, void *argument) {
  if (std::lock_guard lock(mutex); !raised)
    return waiting.push_back({callback, argument});
  callback(nullptr, argument);
}

static PJRT_Error *copyError(const PJRT_Event &event) {
  return event.error ? new PJRT_Error(*event.error) : nullptr;
}

void tenon::pjrt::addEventEntries(PJRT_Api &api) {
  api.PJRT_Error_Destroy = [](auto *args) { delete extend(*args).error; };
  api.PJRT_Error_Message = [](auto *args) {
    if (args->struct_size >= getStructSize<PJRT_Error_Message_Args>())
      expose(args->error->message, args->message, args->message_size);
  };
  serve(api.PJRT_Error_GetCode, [](auto &args) { args.code = args.error->code; });

  serve(api.PJRT_Event_Destroy, [](auto &args) { delete args.event; });
  serve(api.PJRT_Event_IsReady,
        [](auto &args) { args.is_ready = !args.event->signal || args.event->signal->isRaised(); });
  serve(api.PJRT_Event_Error, [](auto &args) { return copyError(*args.event); });
  serve(api.PJRT_Event_Await, [](auto &args) {
    if (args.event->signal)
      args.event->signal->wait();
    return copyError(*args.event);
  });
  // The callback may destroy the event.
  serve(api.PJRT_Event_OnReady, [](auto &args) {
    if (std::shared_ptr<Signal> signal = args.event->signal)
      signal->whenRaised(args.callback, args.user_arg);
    else
      args.callback(copyError(*args.event), args.user_arg);
  });
}
