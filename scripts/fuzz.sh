#!/usr/bin/env bash
# fuzz.sh FOLDER [LIBFUZZER OPTIONS]: builds the fuzzer of channels' messages there, and runs it on a new corpus.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
folder=$1
shift
mkdir -p "$folder"
corpus=$(mktemp -d "$folder/corpus-XXXXXX")
trap 'rm -r "$corpus"' EXIT
clang -std=c11 -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -D_POSIX_C_SOURCE=200809L \
    -I"$root" -I"$root/src" -I"$root/include" "$root"/tests/stress/fuzz_channel.c \
    "$root"/src/{channel/{inbox,protocol},core/base/{error,names},ring/tensor,os/posix/{os,process,socket}}.c -o "$folder/fuzz_channel"
GBT_FUZZ_CORPUS=$corpus "$folder/fuzz_channel" -artifact_prefix="$folder/" -max_len=4096 "$@" "$corpus"
