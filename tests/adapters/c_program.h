/* Checks that are written in C. Each returns the line of its first failure, or 0. */
#ifndef STRATA_TESTS_C_PROGRAM_H
#define STRATA_TESTS_C_PROGRAM_H

#ifdef __cplusplus
extern "C" {
#else
#define CHECK(condition)               \
  do {                                 \
    if (!(condition)) return __LINE__; \
  } while (0)
#endif

int CheckBlocksInC(void);
int CheckHeapsInC(void);
int CheckLevelsInC(void);
int CheckFramesInC(void);
int CheckLeaksInC(int tracked);
int CheckPurgingInC(void);
int CheckPoolsInC(void);
int CheckStacksInC(void);
int CheckFibersInC(void);
int CheckKindsInC(void);
int CheckHandlesInC(void);
int CheckScratchInC(void);
int CheckExternalInC(void);
int CheckErrorsInC(void);
int CheckMessagesInC(int tracked);
int CheckConfigInC(const char* path);
int CheckReportsInC(const char* path, int tracked);

#ifdef __cplusplus
}
#endif

#endif
