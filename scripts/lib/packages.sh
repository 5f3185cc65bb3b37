# Sourced by the scripts: the Debian packages that they use, and `provide`, which gets them.

build_packages=(g++ cmake ninja-build pkg-config)
test_packages=(libgtest-dev libgmock-dev catch2 python3)
# The libraries that the adapters are tested against, and the tools that the tests run.
host_packages=(liblua5.4-dev libsdl2-dev zlib1g-dev libsqlite3-dev libbullet-dev libimgui-dev libstb-dev
  libboost-context-dev valgrind)
# The programs that the tests run unmodified.
program_packages=(git lua5.4 chocolate-doom freedoom xvfb xauth vulkan-tools mesa-vulkan-drivers)
malloc_packages=(libmimalloc-dev libjemalloc-dev libgoogle-perftools-dev)
bench_packages=(libzstd-dev zlib1g-dev libbenchmark-dev libboost-dev libfoonathan-memory-dev)
clang_packages=(clang libclang-rt-dev llvm)
libcxx_packages=(clang libc++-dev libc++abi-dev)
windows_packages=(g++-mingw-w64-x86-64-posix wine wine64 googletest clang lld llvm)

has_command() { command -v "$1" >/dev/null; }
has_header() { echo "#include <$1>" | "${CXX:-c++}" -E -x c++ - >/dev/null 2>&1; }
has_module() { pkg-config --exists "$1" 2>/dev/null; }
is_debian() { grep -qsE '^ID(_LIKE)?=.*(debian|ubuntu)' /etc/os-release && has_command apt-get; }

# Whether this machine has what the package $1 gives, by whatever means it came.
has_package() {
  if is_debian && [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null) == installed* ]]; then return; fi
  case $1 in
    g++) ! is_debian && has_command "${CXX:-c++}" ;;
    ninja-build) has_command ninja ;;
    llvm) has_command llvm-symbolizer ;;
    qemu-user) has_command qemu-aarch64 ;;
    wine64) ! is_debian && has_command wine ;;
    g++-mingw-w64-x86-64-posix) ! is_debian && has_command x86_64-w64-mingw32-g++ ;;
    g++-*) has_command "${1#g++-}-g++" ;;
    googletest) [[ -e ${GTEST_SOURCE:-/usr/src/googletest}/CMakeLists.txt ]] ;;
    libclang-rt-dev) echo 'int main(){}' | clang++ -fsanitize=address -x c++ - -o /dev/null 2>/dev/null ;;
    libc++-dev | libc++abi-dev) ! is_debian && echo 'int main(){}' | clang++ -stdlib=libc++ -x c++ - -o /dev/null 2>/dev/null ;;
    libgtest-dev) has_header gtest/gtest.h ;;
    libgmock-dev) has_header gmock/gmock.h ;;
    catch2) has_header catch2/catch.hpp || has_header catch2/catch_all.hpp ;;
    liblua5.4-dev) has_module lua5.4 || has_module lua ;;
    libsdl2-dev) has_module sdl2 ;;
    zlib1g-dev) has_header zlib.h ;;
    libzstd-dev) has_header zstd.h ;;
    libsqlite3-dev) has_header sqlite3.h ;;
    libbullet-dev) has_module bullet ;;
    libimgui-dev) has_module imgui ;;
    libstb-dev) has_module stb ;;
    libmimalloc-dev) has_header mimalloc.h ;;
    libjemalloc-dev) has_header jemalloc/jemalloc.h ;;
    libgoogle-perftools-dev) has_header gperftools/tcmalloc.h ;;
    libbenchmark-dev) has_header benchmark/benchmark.h ;;
    libboost-dev) has_header boost/pool/pool.hpp ;;
    libboost-context-dev) ! is_debian && has_header boost/context/fiber.hpp ;;
    libfoonathan-memory-dev) has_header foonathan/memory/config.hpp ;;
    chocolate-doom) has_command /usr/games/chocolate-doom || has_command chocolate-doom ;;
    freedoom) [[ -e /usr/share/games/doom/freedoom1.wad ]] ;;
    xvfb) has_command xvfb-run ;;
    vulkan-tools) has_command vkcube ;;
    mesa-vulkan-drivers) compgen -G '/usr/share/vulkan/icd.d/lvp*' >/dev/null ;;
    relacy-dev) has_header relacy/relacy.hpp ;;
    *) has_command "$1" ;;
  esac
}

missing_packages() {
  local package
  for package in $(printf '%s\n' "$@" | sort -u); do has_package "$package" || echo "$package"; done
}

# Installs those of the packages that this release has.
install_packages() {
  local package offered=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
  if ((EUID != 0)); then
    has_command sudo || { echo "Without root or sudo, nothing can be installed." >&2; return 1; }
    apt=(sudo "${apt[@]}")
  fi
  echo "Installing with apt-get: $*"
  "${apt[@]}" update || echo "apt-get update failed; trying with the lists at hand." >&2
  for package in "$@"; do
    if [[ $(LC_ALL=C apt-cache policy "$package") == *"Candidate: "[0-9]* ]]; then offered+=("$package"); fi
  done
  ((${#offered[@]} == 0)) || "${apt[@]}" install -y --no-install-recommends "${offered[@]}" >/dev/null
}

# provide REQUIRED... [-- OPTIONAL...]
# On Debian and Ubuntu, installs what is missing. Then names what is still missing, and fails if it is required.
provide() {
  local required=() missing
  while (($#)) && [[ $1 != -- ]]; do required+=("$1"); shift; done
  (($# == 0)) || shift
  missing=$(missing_packages ${required[@]+"${required[@]}"} "$@")
  [[ -n $missing ]] || return 0
  if is_debian; then install_packages $missing || true; fi
  missing=$(missing_packages "$@")
  [[ -z $missing ]] || echo "Going on without these (Debian's names):" $missing >&2
  missing=$(missing_packages ${required[@]+"${required[@]}"})
  [[ -z $missing ]] || { echo "Install these (Debian's names), then run $0 again:" $missing >&2; return 1; }
}
