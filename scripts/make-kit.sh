#!/usr/bin/env bash
# make-kit.sh BUILD: packs the built programs, with the loaders and libraries they need, as BUILD/kit.tar.gz.
set -euo pipefail
build=$1
kit=$build/kit
largest=$((40 << 20))
# glibc and the C++ runtime are the target machine's own, as its driver needs them. So are cuBLAS,
# cuFFT and NVRTC, which are too large to carry.
from_target='/(ld-linux.*|libc|libm|libdl|librt|libpthread|libstdc\+\+|libgcc_s|libgpubaton|libcublas.*|libcufft|libnvrtc|libav.*|libswscale)\.so'
# Loaded by name. NVIDIA's Vulkan and EGL drivers need the X libraries even with no display.
loaded=(libvulkan.so.1 libEGL.so.1 libOpenGL.so.0 libGLX.so.0 libGL.so.1 libXext.so.6 libOpenCL.so.1 libvkd3d.so.1
    libglfw.so.3 libVkLayer_khronos_validation.so)

[[ -f $build/examples/cuda_vulkan ]] || echo "This build has no CUDA, so the kit's GPU tests will fail." >&2
rm -rf "$kit"
mkdir -p "$kit"/{lib,clips,examples,layers,vendors}
cp "$build/gpubaton" "$build"/tests/gpubaton_{tests,ffmpeg_tests,glx_tests} "$(dirname "$0")/gpu-check" "$kit"
cp -L "$build/libgpubaton.so.0" "$kit"
find "$build/examples" -maxdepth 1 -type f -executable -exec cp {} "$kit/examples" \;
strip --strip-debug "$kit"/{gpubaton,gpubaton_*tests,libgpubaton.so.0} "$kit"/examples/*
mv "$kit/examples/ffmpeg_frames" "$kit" # It takes a file.

"$(dirname "$0")/small-ffmpeg.sh" "$build/ffmpeg"
cp -L "$build"/ffmpeg/lib/lib{av{format,codec,util}.so.??,{avfilter,swscale}.so.?} "$kit/lib"
"$(dirname "$0")/clips.py" "$kit/clips"

add_python() {
    local source module version
    source=$(dirname "$0")/..
    mkdir -p "$kit"/{python/gpubaton,source}
    cp -r "$source/python/gpubaton" "$kit/python"
    for module in "$build"/{dotnet,graph}_steps.so; do
        [[ ! -f $module ]] || strip --strip-debug "$module" -o "$kit/${module##*/}"
    done
    [[ ! -f $build/advance.spv ]] || cp "$build/advance.spv" "$kit"
    cp "$build"/python/gpubaton/*.so "$kit/python/gpubaton"
    tar -C "$source" -c --exclude __pycache__ python/tests examples/python bench/{report,channel_rows,dotnet_rows,graph_rows,mujoco_rows,peer_rows,python_rows,video_rows,window_rows}.py include | tar -C "$kit/source" -x
    for version in 3.10 3.11 3.12 3.13; do
        python3 -m pip download --quiet --disable-pip-version-check --dest "$kit/wheels" --only-binary :all: \
            --python-version $version --platform "manylinux2014_$(uname -m)" \
            --constraint <(grep -vE "cmap|websockets" "$source/python/tests/requirements.txt") \
            --no-deps cmap glcontext glfw moderngl pyopengl websockets
    done
}
add_python
# The C# benchmark must time the kit's own library.
if [[ -d $build/nuget/programs/Bench ]]; then
    cp -r "$build/nuget/programs/Bench" "$kit/dotnet"
    ln -sf ../libgpubaton.so.0 "$kit/dotnet/libgpubaton.so"
fi

known=$(PATH=$PATH:/sbin ldconfig -p | grep -E 'x86-64|AArch64')
for name in "${loaded[@]}"; do
    path=$(awk -v name="$name" '$1 == name && !found++ { print $NF }' <<<"$known")
    cp -L "${path:?$name is not installed}" "$kit/lib"
done
LD_LIBRARY_PATH=$build/ffmpeg/lib ldd "$kit"/{gpubaton,gpubaton_*tests} "$kit"/examples/* "$kit"/lib/* | awk '$3 ~ /^\// { print $3 }' |
    grep -Ev "$from_target" | sort -u | xargs cp -L -t "$kit/lib"
ln -s libGL.so.1 "$kit/lib/libGL.so" # moderngl asks the linker for OpenGL, which knows only this name.
sed -E 's|("library_path": ")[^"]*/|\1|' /usr/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json \
    >"$kit/layers/validation.json"
echo libnvidia-opencl.so.1 >"$kit/vendors/nvidia.icd" # containers often lack it

tar -C "$build" -czf "$build/kit.tar.gz" kit
size=$(stat -c %s "$build/kit.tar.gz")
echo "Wrote $build/kit.tar.gz, $((size >> 20)) MiB"
((size < largest)) || { echo "That is over the limit of $((largest >> 20)) MiB." >&2 && exit 1; }
