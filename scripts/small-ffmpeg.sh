#!/usr/bin/env bash
# small-ffmpeg.sh FOLDER [windows]: builds the system's own FFmpeg source with only what `gpubaton play` and the adapter's
# tests need, into FOLDER/lib. The system's libraries bring over 50 MiB with them.
# The DLLs for Windows have no software AV1 or PNG.
set -euo pipefail
mkdir -p "$1"/{lists/partial,sources}
cd "$1"
[[ -f lib/pkgconfig/libavfilter.pc ]] && exit
echo "Building a small FFmpeg in $1"

# The system's package sources, as sources of code, in lists of our own.
for file in /etc/apt/sources.list /etc/apt/sources.list.d/*.{list,sources}; do
    [[ -f $file ]] && sed -E 's/^deb /deb-src /; s/^Types:.*/Types: deb-src/' "$file" >"sources/${file##*/}"
done
apt=(apt-get -qq "-oDir::Etc::SourceList=/dev/null" "-oDir::Etc::SourceParts=$PWD/sources"
    "-oDir::State::Lists=$PWD/lists" "-oDir::Cache=$PWD")
"${apt[@]}" update 2>/dev/null || true # not every source has code
"${apt[@]}" source --download-only ffmpeg
mkdir -p code
tar -xf ffmpeg_*.orig.tar.xz -C code --strip-components=1

system=(--enable-{ffnvcodec,cuda,nvdec,vulkan} '--enable-hwaccel=h264_nvdec,hevc_nvdec' --enable-libdav1d --enable-decoder=libdav1d --enable-zlib --enable-decoder=png)
[[ ${2:-} != windows ]] || system=(--target-os=mingw32 --arch=x86_64 --cross-prefix=x86_64-w64-mingw32- --bindir="$PWD/lib"
    --shlibdir="$PWD/lib")
cd code
./configure --prefix="$PWD/.." --enable-shared --disable-{static,programs,doc,debug,autodetect,network,x86asm} \
    --disable-{everything,avdevice,swresample} "${system[@]}" --enable-protocol=file,pipe \
    --enable-demuxer=mov,matroska,ivf,h264,hevc,obu,'image_*_pipe' --enable-parser=h264,hevc,vp9,av1,bmp,mjpeg,png \
    --enable-decoder=h264,hevc,vp9,bmp,mjpeg --enable-filter=scale,format,transpose,hflip,vflip >../build.log
make -j"$(nproc)" install >>../build.log 2>&1 || { tail ../build.log && exit 1; }
