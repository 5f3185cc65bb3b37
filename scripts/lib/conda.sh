# Sourced by the scripts that need a program that Debian lacks. Each comes from conda-forge, into a folder of its own.

export STRATA_TOOLS=${STRATA_TOOLS:-$PWD/build/tools}

# provide_from_conda FOLDER ARGUMENT...: installs packages in $STRATA_TOOLS/FOLDER, unless they are there already.
provide_from_conda() {
  local prefix=$STRATA_TOOLS/$1 client
  [[ $(cat "$prefix/installed" 2>/dev/null) != "${*:2}" ]] || return 0
  client=$(command -v micromamba || command -v mamba) || {
    echo "This needs $1 from conda-forge. Install micromamba, then run $0 again." >&2
    return 1
  }
  echo "Installing from conda-forge: ${*:2}"
  rm -rf "$prefix"
  # The version stands in for a Mac's own, which a package for macOS asks for.
  CONDA_OVERRIDE_OSX=13 "$client" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "${@:2}"
  echo "${*:2}" >"$prefix/installed"
}
