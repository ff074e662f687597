#!/bin/bash
# Installs Vulkan drivers that need no GPU, on Debian 12 with micromamba on the PATH.
#
#   ci/install-vulkan.sh FOLDER [lavapipe-25]
#
# Afterwards FOLDER/vulkan holds a manifest, for VK_DRIVER_FILES, of lavapipe 22 and 26, of SwiftShader and of the
# driver that is named. FOLDER/vulkan-tools holds glslangValidator, spirv-val and the validation layer.
set -euo pipefail

folder=$(realpath -m "${1:?name the folder to install into}")
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }
from_conda() { [ -d "$folder/$1" ] || micromamba create -q -y -p "$folder/$1" -c conda-forge "${@:2}"; }
# Unpacked and not installed, so that no other program of the machine gains a driver.
from_debian() {
    [ ! -d "$folder/$1" ] || return 0
    local downloads
    downloads=$(mktemp -d)
    chmod a+rwx "$downloads"
    (cd "$downloads" && apt-get download -qq "$2" && dpkg -x ./*.deb unpacked && mv unpacked "$folder/$1")
    rm -r "$downloads"
}
manifest() {
    local library
    library=$(find "$folder/$1" -name "$2" -print -quit)
    printf '{"file_format_version": "1.0.0", "ICD": {"api_version": "1.3.0", "library_path": "%s"}}\n' \
        "${library:?no $2 in $folder/$1}" >"$folder/vulkan/$1.json"
}

mkdir -p "$folder/vulkan"
as_root apt-get update -qq
# The loader, and what Debian's lavapipe links to.
as_root env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends libvulkan1 libllvm15 \
    libdrm2 libexpat1 libwayland-client0 libx11-xcb1 libxcb-dri3-0 libxcb-present0 libxcb-randr0 libxcb-shm0 \
    libxcb-sync1 libxcb-xfixes0 libxshmfence1 libzstd1

from_debian lavapipe-22 mesa-vulkan-drivers/bookworm
manifest lavapipe-22 libvulkan_lvp.so
from_conda lavapipe-26 mesa-lavapipe=26.2.3
manifest lavapipe-26 libvulkan_lvp.so
from_debian swiftshader chromium-common
manifest swiftshader libvk_swiftshader.so
from_conda vulkan-tools glslang=16.6.0 spirv-tools vulkan-validation-layers

for extra in "${@:2}"; do
    [ "$extra" = lavapipe-25 ] || { echo "unknown driver $extra; choose from: lavapipe-25" >&2 && exit 2; }
    # apt's sources must list the suite bookworm-backports.
    from_debian lavapipe-25 mesa-vulkan-drivers/bookworm-backports
    manifest lavapipe-25 libvulkan_lvp.so
done
