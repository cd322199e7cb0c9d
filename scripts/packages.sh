# shellcheck shell=bash disable=SC2034
# The Debian and Ubuntu packages that ./run needs, and their installation.
build_packages=(build-essential cmake ninja-build libvulkan-dev libegl-dev libgl-dev libopengl-dev glslang-tools
    libpng-dev ocl-icd-opencl-dev libvkd3d-dev libffmpeg-nvenc-dev libavformat-dev libavfilter-dev
    python3-dev)
driver_packages=(libglfw3 mesa-vulkan-drivers libegl-mesa0 libglx-mesa0 libgl1-mesa-dri pocl-opencl-icd)
quick_packages=(build-essential cmake ninja-build libcmocka-dev)
deb_packages=(dpkg-dev file)
docs_packages=(doxygen python3-venv)
test_packages=(libcmocka-dev libx11-dev libglx-dev libglfw3-dev libimgui-dev vulkan-validationlayers xvfb xauth python3 python3-pil
    chromium chromium-driver fonts-dejavu-core xdotool ffmpeg clang libclang-rt-dev abigail-tools pkg-config git "${deb_packages[@]}"
    "${docs_packages[@]}")
windows_packages=(gcc-mingw-w64-x86-64-win32 llvm)
wine_packages=(wine wine64 libwine-dev clang-tools lld xvfb xauth python3)
kit_packages=(libdav1d-dev pkg-config xz-utils)
lint_packages=(clang-format clang-tidy shellcheck git)

need_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu, so nothing is installed. It needs the equivalents of: $*"
        return
    fi
    local package missing=() as_root=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}"
    if ((EUID != 0)); then
        command -v sudo >/dev/null || { echo "That needs root, and there is no sudo." >&2 && return 1; }
        as_root=(sudo)
    fi
    "${as_root[@]}" apt-get update -qq || echo "The package lists could not be updated; trying those at hand."
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# need_conda_package NAME FOLDER [OPTIONS]: installs what Debian lacks from conda-forge. It fails without micromamba.
need_conda_package() {
    [[ -d $2/conda-meta ]] && return
    command -v micromamba >/dev/null || { echo "There is no micromamba to fetch $1." >&2 && return 1; }
    micromamba create --quiet --yes --prefix "$2" --channel conda-forge "${@:3}" "$1"
}
