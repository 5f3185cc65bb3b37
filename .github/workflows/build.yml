# Builds and tests with the compilers that .ci/run cannot have: Microsoft's own, and Apple's.
name: build

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - {name: Linux, os: ubuntu-24.04, config: Release}
          - {name: Linux on AArch64, os: ubuntu-24.04-arm, config: Release}
          - {name: macOS, os: macos-15, config: Release}
          - {name: macOS as dylibs, os: macos-15, config: Debug, options: -DBUILD_SHARED_LIBS=ON}
          - {name: MSVC, os: windows-2022, config: Release}
          - {name: MSVC Debug, os: windows-2022, config: Debug}
          - name: MSVC with the static runtime
            os: windows-2022
            config: Release
            options: -DCMAKE_MSVC_RUNTIME_LIBRARY=MultiThreaded
          - name: MSVC as DLLs with link-time code generation
            os: windows-2022
            config: Release
            options: -DBUILD_SHARED_LIBS=ON -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON
    defaults:
      run:
        shell: bash
    env:
      CONFIG: ${{ matrix.config }}
      GTEST_SOURCE: ${{ github.workspace }}/googletest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          repository: google/googletest
          ref: v1.15.2
          path: googletest
      # One folder for all the programs and DLLs, so that Windows finds them.
      - name: Configure
        run: >
          cmake -S . -B build -DCMAKE_BUILD_TYPE="$CONFIG" -DSTRATA_BUILD_BENCH=OFF
          -DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON -DCMAKE_RUNTIME_OUTPUT_DIRECTORY="$GITHUB_WORKSPACE/build/bin"
          ${{ matrix.options }}
      - name: Build
        run: cmake --build build --config "$CONFIG" --parallel 4
      - name: Test
        run: ctest --test-dir build --build-config "$CONFIG" --output-on-failure --no-tests=error --label-exclude outside
