#pragma once

namespace tenon::lapack {

inline constexpr const char *kLibrary = "liblapack.so.3";

} // namespace tenon::lapack
