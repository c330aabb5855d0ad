#!/usr/bin/env bash
# Runs the Arm wheels under qemu, as a Pi 4's and a Pi 5's processor, and compares their decisions with this
# machine's. It checks correctness, and says nothing of speed. Needs Debian 12 with qemu-user-static.
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-.venv/bin/python}
work=$PWD/.cache/arm
root=$work/root

if [ ! -e "$work/ready" ]; then
    rm -rf "$work"
    mkdir -p "$work"/apt/{lists,archives}/partial "$root/proc"
    touch "$work/apt/status"
    apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State=$work/apt"
        -o "Dir::State::status=$work/apt/status" -o "Dir::Cache=$work/apt" -o APT::Sandbox::User="$(id -un)")
    "${apt[@]}" update
    "${apt[@]}" install --yes --download-only --no-install-recommends python3.11 libstdc++6
    for package in "$work"/apt/archives/*.deb; do dpkg-deb -x "$package" "$root"; done
    "$python" -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")' |
        "$python" -m pip install --quiet --target "$work/wheels" --only-binary :all: --python-version 3.11 \
            --platform manylinux_2_28_aarch64 --platform manylinux_2_27_aarch64 --platform manylinux_2_26_aarch64 \
            --platform manylinux2014_aarch64 --constraint constraints.txt --requirement /dev/stdin
    ln -s "$PWD/exports" "$work/wheels/appliance_exports"
    touch "$work/ready"
fi

emulated() { # The processor, its part number and its extra features, then the command's words.
    # onnxruntime crashes on import without an Arm processor's description.
    for core in $(seq 0 $(($(nproc --all) - 1))); do
        printf 'processor\t: %s\nFeatures\t: fp asimd evtstrm crc32 cpuid%s\nCPU implementer\t: 0x41\n' "$core" "$3"
        printf 'CPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: %s\nCPU revision\t: 3\n\n' "$2"
    done >"$root/proc/cpuinfo"
    PYTHONPATH="$PWD/device:$work/wheels" qemu-aarch64-static -cpu "$1" -L "$root" "$root/usr/bin/python3.11" -m appliance "${@:4}"
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export APPLIANCE_HOME=$scratch/site APPLIANCE_MODELS=$APPLIANCE_TEST_MODELS
data=$APPLIANCE_TEST_DATA
probes=("$data"/nuaa/live/p01/session2-0000-1 "$data"/nuaa/live/p03/*-1/0[0-1].jpg "$data"/nuaa/live/p05/session1-0000-1/00.jpg
    "$data"/nuaa/print/p01/session2-0001-0/00.jpg "$data"/clips/a/2.mkv "$data"/phone/attack-2.jpg)

"$python" -m appliance init --bundle standard >/dev/null
for person in p01 p03; do
    takes=("$data/nuaa/live/$person"/*)
    "$python" -m appliance enroll "$person" "${takes[0]}" --consent benchmark >/dev/null
done
"$python" -m appliance enroll a "$data/clips/a/1.mkv" --consent benchmark >/dev/null

compare() {
    "$python" - "$scratch/here" "$scratch/there" "$1" <<'PYTHON'
import json, sys
here, there = ([json.loads(line) for line in open(path)] for path in sys.argv[1:3])
pairs = list(zip(here, there, strict=True))
same = sum(all(a[key] == b[key] for key in ("granted", "person", "reason", "live")) for a, b in pairs)
drift = max(abs(a["score"] - b["score"]) for a, b in pairs)
print(f"| {sys.argv[3]} | {same} of {len(pairs)} decisions the same; scores within {drift:.3f} | all | {'met' if same == len(pairs) else 'MISSED'} |")
sys.exit(same < len(pairs))
PYTHON
}

"$python" -m appliance verify --json "${probes[@]}" >"$scratch/here" || [ $? = 1 ]
install_form() {
    "$python" - "$scratch/$1.bundle" "$1" <<'PYTHON'
import os, pathlib, sys
from appliance.preparation.standard import Sources, Tuning, build_standard
sources = Sources.obtain(pathlib.Path(os.environ["APPLIANCE_MODELS"]))
build_standard(pathlib.Path(sys.argv[1]), sources, Tuning.shipped(), sys.argv[2])
PYTHON
    "$python" -m appliance models install "$scratch/$1.bundle" >/dev/null
}

install_form int8
emulated cortex-a76 0xd0b " atomics fphp asimdhp asimdrdm asimddp" verify --json "${probes[@]}" >"$scratch/there" || [ $? = 1 ]
compare "Cortex-A76 under qemu, on the 8-bit form"

# A processor without dot-product instructions is likely to choose this one.
install_form float
emulated cortex-a72 0xd08 "" verify --json "${probes[@]}" >"$scratch/there" || [ $? = 1 ]
compare "Cortex-A72 under qemu, on the float form"
