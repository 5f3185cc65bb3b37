// The program that the tests of strata-run start. It knows nothing of Strata.
#pragma once

namespace subject {

/// Leaves a block in each kind of place from which it can still be reached. Some threads go on running.
void KeepBlocks(const char* plugin);
/// Loses blocks in every way. The tests find each line by its comment.
void LoseBlocks(const char* plugin);

}  // namespace subject
