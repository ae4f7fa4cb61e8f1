#include "Watch.h"

#include <pmix.h>

#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <optional>
#include <span>
#include <string>
#include <thread>

using namespace std::chrono_literals;

/// In seconds.
constexpr int kDefaultTimeout = 90, kNoticeTime = 10;

template <typename T>
static std::span<const T> getElements(const pmix_value_t &value, pmix_data_type_t type) {
  if (value.type != PMIX_DATA_ARRAY || value.data.darray->type != type)
    return {};
  return {static_cast<const T *>(value.data.darray->array), value.data.darray->size};
}

/// Open MPI reports the same state for a rank that has exited as for one that closed its output.
static bool hasEnded(const pmix_proc_info_t &process) {
  return process.state != PMIX_PROC_STATE_RUNNING && process.state != PMIX_PROC_STATE_CONNECTED &&
         process.pid > 0 && kill(process.pid, 0) != 0 && errno == ESRCH;
}

/// Asks the daemon that started this machine's ranks, over the connection that MPI has made.
static std::optional<pmix_rank_t> findEndedRank(const char *job) {
  char key[] = PMIX_QUERY_LOCAL_PROC_TABLE;
  char *keys[] = {key, nullptr};
  pmix_info_t qualifier = {}, *answers = nullptr;
  PMIx_Info_load(&qualifier, PMIX_NSPACE, job, PMIX_STRING);
  pmix_query_t query = {keys, &qualifier, 1};
  size_t count = 0;
  std::optional<pmix_rank_t> ended;
  if (PMIx_Query_info(&query, 1, &answers, &count) == PMIX_SUCCESS && count)
    for (const pmix_info_t &row : getElements<pmix_info_t>(answers->value, PMIX_INFO))
      if (row.value.type == PMIX_PROC_INFO && hasEnded(*row.value.data.pinfo))
        ended = row.value.data.pinfo->proc.rank;
  PMIX_INFO_FREE(answers, count);
  PMIX_INFO_DESTRUCT(&qualifier);
  return ended;
}

static std::optional<int> getTimeout() {
  const char *given = std::getenv("TENON_JOIN_TIMEOUT");
  std::string_view text = given ? given : "";
  int seconds = kDefaultTimeout;
  auto [end, error] = std::from_chars(text.begin(), text.end(), seconds);
  if (!text.empty() && (error != std::errc() || end != text.end() || seconds < 1))
    return std::nullopt;
  return seconds;
}

static void watchRanks(const std::string &job, int timeout, std::future<void> met) {
  for (int seconds = 1; met.wait_for(1s) == std::future_status::timeout; ++seconds) {
    if (std::optional<pmix_rank_t> rank = job.empty() ? std::nullopt : findEndedRank(job.c_str())) {
      std::fprintf(stderr, "error: rank %u has ended without joining the others\n", *rank);
      std::_Exit(EXIT_FAILURE);
    }
    if (seconds == timeout) {
      std::fprintf(stderr,
                   "error: not every rank has joined in %d s; all must join, and "
                   "TENON_JOIN_TIMEOUT=SECONDS waits longer for slow ones\n",
                   timeout);
      std::_Exit(EXIT_FAILURE);
    }
    if (seconds == kNoticeTime)
      std::fprintf(stderr, "Tenon is waiting up to %d s for the other ranks to join\n", timeout);
  }
}

void tenon::mpi::watchOver(const std::function<void()> &meeting) {
  std::promise<void> met;
  const char *job = std::getenv("PMIX_NAMESPACE");
  std::jthread watcher(watchRanks, std::string(job ? job : ""),
                       getTimeout().value_or(kDefaultTimeout), met.get_future());
  meeting();
  met.set_value();
}

const char *tenon::mpi::checkJoinTimeout() {
  return getTimeout() ? nullptr : "TENON_JOIN_TIMEOUT must be a whole number of seconds, from 1";
}
