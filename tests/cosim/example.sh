# shellcheck shell=bash
# source example.sh EXAMPLE LIBRARY SOURCE PROGRAM: builds a copy of an example outside the tree, and
# goes there.
example=$1
library=$2
source_folder=$3
program=$4
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$source_folder/examples/$example" "$work/my project"
cd "$work/my project" || exit

# expect CODE TEXT ARGUMENTS...: the program ends with CODE, and says TEXT.
expect() {
  local code=0
  "$program" "${@:3}" --rtl-library "build/$library.so" >said 2>&1 || code=$?
  if ((code != $1)) || ! grep -q -- "$2" said; then
    echo "inflight ${*:3} ended with $code; $1 and '$2' were expected:"
    cat said
    exit 1
  fi
}

# rebuild FILE RIGHT WRONG: builds the example with one change.
rebuild() {
  cp "$source_folder/examples/$example"/*.sv .
  sed -i "s/$2/$3/" "$1"
  cmake --build build
}

cmake -S . -B build -G Ninja -DINFLIGHT_SOURCE="$source_folder" -DCMAKE_BUILD_TYPE=None
cmake --build build
