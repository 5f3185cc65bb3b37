// usage: malloc_subject PLUGIN STEP...    Takes the steps in order.
#include "subject.hpp"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

void* g_hoard = nullptr;

// False in the parent, once the child has ended.
bool Fork() {
  std::fflush(nullptr);
  const pid_t child = fork();
  int status = 0;
  if (child != 0 && waitpid(child, &status, 0) == child) std::printf("child %d\n", WEXITSTATUS(status));
  return child == 0;
}

void Fill() {
  int mebibytes = 0;
  for (; mebibytes != 200; ++mebibytes) {
    void* block = std::malloc(1 << 20);  // The hoard
    if (block == nullptr) break;
    *static_cast<void**>(block) = g_hoard;
    g_hoard = block;
  }
  std::printf("%d\n", mebibytes);
}

void LoseInAPluginThatGoes(const char* path) {
  void* plugin = dlopen(path, RTLD_NOW);
  reinterpret_cast<void* (*)(std::size_t)>(dlsym(plugin, "Make"))(110);
  dlclose(plugin);
}

void WaitForALine() {
  std::printf("ready %d\n", getpid());
  std::fflush(stdout);
  while (std::getchar() > '\n') {
  }
}

void Misuse(std::string_view how) {
  char* volatile block = static_cast<char*>(std::malloc(8));  // The misused block
  if (how == "overrun") block[8] = 1;
  std::free(block);  // The first free
  if (how == "write-after-free") block[0] = 1;
  if (how == "double-free") std::free(block);  // The second free
}

}  // namespace

int main(int count, char** words) {
  for (int i = 2; i < count; ++i) {
    const std::string_view step = words[i];
    if (step == "keep") subject::KeepBlocks(words[1]);
    if (step == "lose") subject::LoseBlocks(words[1]);
    if (step == "lose-one") g_hoard = std::malloc(777), g_hoard = nullptr;  // The one
    if (step == "unload") LoseInAPluginThatGoes(words[1]);
    if (step == "fill") Fill();
    if (step == "wait") WaitForALine();
    if (step == "fork" && !Fork()) return 0;
    if (step == "system") std::printf("system %d\n", std::system(words[++i]));
    if (step == "close") std::fclose(stderr), closefrom(0);
    if (step == "misuse") Misuse(words[++i]);
    if (step == "raise") std::raise(std::atoi(words[++i]));
    if (step == "_exit") _exit(0);
    if (step == "exit") {
      void* volatile in_main = std::malloc(20);
      std::exit(in_main != nullptr ? std::atoi(words[++i]) : 1);
    }
  }
}
