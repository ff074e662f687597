#!/bin/bash
# Runs the smoke tier on the Vulkan drivers that ci/install-vulkan.sh has put into FOLDER.
#
#   ci/test-vulkan.sh PROOFMARK FOLDER
set -euo pipefail

proofmark=$1 drivers=$2/vulkan tools=$2/vulkan-tools
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
run() { VK_DRIVER_FILES=$drivers/$1.json "$proofmark" run "${@:3}" --device vulkan --require vulkan --out "$work/$2" | tail -1; }
validate() {
    VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation VK_KHRONOS_VALIDATION_VALIDATE_SYNC=true VK_LOADER_DEBUG=layer \
        VK_LAYER_PATH=$tools/share/vulkan/explicit_layer.d LD_LIBRARY_PATH=$tools/lib run lavapipe-26 "$@"
    grep -q 'VK_LAYER_KHRONOS_validation' "$work/$1/results.json"
    if grep -E 'Validation (Error|Warning)' "$work/$1/results.json"; then exit 1; fi
}

for driver in lavapipe-22 lavapipe-26 swiftshader; do run "$driver" "$driver" --tier smoke; done

echo "going back from lavapipe 26 to 22 is blocked"
"$proofmark" compare "$work/lavapipe-26" "$work/lavapipe-22" >"$work/gate.txt" || [ $? = 1 ]
grep -E '^Blocked: [0-9]+ regressed' "$work/gate.txt"

echo "the validation layer is loaded, and finds nothing"
validate validated --tier smoke --skip commands/
VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC=true validate barriers commands/queues/slow_
# In its checks between batches, the layer (1.4.341) races with a vkSignalSemaphore on another thread, and may crash.
VK_KHRONOS_VALIDATION_SYNCVAL_SUBMIT_TIME_VALIDATION=false validate lists commands/

echo "the self-test"
VK_DRIVER_FILES=$drivers/lavapipe-26.json "$proofmark" selftest --tier smoke --device vulkan
