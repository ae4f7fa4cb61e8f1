// Where a library looks for the files that go with it: its side file and its kernels.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

// The folder of the library or program that holds this code, with a slash. Empty if unknown.
const char *tenon_get_home(void);

// Exported, for the loader of a private copy. It must precede tenon_query.
void tenon_set_home(const char *folder);

#ifdef __cplusplus
}
#endif
