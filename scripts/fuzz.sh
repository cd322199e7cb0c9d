#!/usr/bin/env bash
# fuzz.sh channel|video|module FOLDER [LIBFUZZER OPTIONS]: builds that fuzzer there, and runs it on a new corpus.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
target=$1 folder=$2
shift 2
mkdir -p "$folder"
corpus=$(mktemp -d "$folder/corpus-XXXXXX")
trap 'rm -r "$corpus"' EXIT

# encode NAME FORMAT OPTIONS: writes the packets of a tiny clip, and its extradata.
encode() {
    local clip=(ffmpeg -v error -f lavfi -i testsrc2=size=66x50 -frames:v 3 "${@:3}")
    "${clip[@]}" -f "$2" "$corpus/$1"
    [[ $2 == rawvideo ]] ||
        "${clip[@]}" -f mp4 -movflags empty_moov - | perl -0777 -ne 'print $1 if /(?:avc|hvc)C(.*)stts/s' >"$corpus/$1.extradata"
}

case $target in
channel)
    sources=("$root"/src/{channel/{inbox,protocol},ring/tensor,os/posix/socket}.c)
    longest=4096
    ;;
video)
    sources=("$root"/src/{video/{colour,framing,nal,tags},convert/coding,core/base/reference_set}.c)
    longest=1024
    encode refresh h264 -crf 51 -x264-params intra-refresh=1:keyint=2:cqm=jvt -bsf:v filter_units=remove_types=1
    encode fields h264 -crf 51 -flags +ildct+ilme -pix_fmt yuv444p -bsf:v filter_units=remove_types=6
    encode layers hevc -c:v libx265 -crf 51 -x265-params log-level=none:info=0:temporal-layers=1:scaling-list=default
    encode vp9 rawvideo -c:v libvpx-vp9 -crf 63 -pix_fmt yuv444p10le
    encode av1 rawvideo -c:v libaom-av1 -crf 63 -cpu-used 8 -colorspace bt709
    ;;
module)
    sources=("$root"/src/kernel/{assertion,code,cubin,names,ptx,sass,survey}.c)
    longest=32768
    for form in ptx:sm_90 cubin:sm_75 cubin:sm_90 fatbin:sm_90; do
        "${CUDACXX:-nvcc}" "-${form%:*}" "-arch=${form#*:}" -Xfatbin=-compress=false "$root/tests/stress/fuzz_seed.cu" -o "$corpus/$form"
    done
    ;;
*)
    echo "Usage: fuzz.sh channel|video|module FOLDER [LIBFUZZER OPTIONS]" >&2
    exit 2
    ;;
esac
clang -std=c11 -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -D_POSIX_C_SOURCE=200809L \
    -I"$root" -I"$root/src" -I"$root/include" "$root/tests/stress/fuzz_$target.c" "${sources[@]}" \
    "$root"/src/{core/base/{error,names},os/posix/{os,process}}.c -o "$folder/fuzz_$target"
GBT_FUZZ_CORPUS=$corpus "$folder/fuzz_$target" -artifact_prefix="$folder/" -max_len=$longest -timeout=10 "$@" "$corpus"
