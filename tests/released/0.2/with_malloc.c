/* A user's program for the malloc replacement of Strata 0.2. Never edit it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
  enum { kLongestLine = 4096 };
  char* line = malloc(kLongestLine);
  FILE* maps = fopen("/proc/self/maps", "r");
  int loaded = 0;
  if (line == NULL || maps == NULL) abort();
  while (fgets(line, kLongestLine, maps) != NULL) loaded |= strstr(line, "/libstrata-malloc") != NULL;
  fclose(maps);
  free(line);
  return !loaded;
}
