#!/usr/bin/env bash
# Tests the packed .NET package on Linux, and under Wine with the doubles. Needs a display.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/dotnet.sh
source scripts/dotnet.sh
out=$PWD/build/nuget/programs
python3 -B dotnet/fragments.py >build/nuget/Manual.cs
dotnet build dotnet/Tests --disable-build-servers --verbosity quiet --output "$out/Tests"
dotnet build dotnet/Bench --disable-build-servers --verbosity quiet --output "$out/Bench" --runtime linux-x64
# A build for one system puts the native library beside the assemblies.
dotnet build dotnet/Samples --disable-build-servers --verbosity quiet --output "$out/Samples" --runtime win-x64

echo "On Linux"
timeout 200 dotnet "$out/Tests/Tests.dll"
{
    printf '#include <%s>\n' stddef.h include/gpubaton/*.h | grep -v ffmpeg
    dotnet "$out/Tests/Tests.dll" layouts
} >build/nuget/layouts.c
cc -fsyntax-only -I. -Iinclude build/nuget/layouts.c
echo "$(grep -c sizeof build/nuget/layouts.c) structs are laid out as in C"

echo "Under Wine"
# Wine 8 cannot unwind the nested exceptions of .NET 8.
need_conda_package dotnet-runtime=10 "$PWD/build/windows-dotnet" --platform win-64
unset DOTNET_ROOT
export WINEPREFIX=$PWD/build/nuget/wine
mkdir -p build/nuget/double
cp build/windows/doubles/nvcuda.dll build/nuget/double
# shellcheck source=scripts/start-wine.sh
source scripts/start-wine.sh

# under_wine PROGRAM [ARGUMENT]: the double must find the package's own gpubaton.dll.
under_wine() {
    WINEDLLOVERRIDES='mshtml=;winedbg.exe=d' WINEPATH="$PWD/build/nuget/double;$out/$1;$out/$1/runtimes/win-x64/native" \
        timeout 200 wine build/windows-dotnet/dotnet/dotnet.exe "$out/$1/$1.dll" "${@:2}" \
        build/windows/examples/windows/kernels.module </dev/null 2>&1 | tr -d '\r'
}
under_wine Tests
diff <(under_wine Samples particles) - <<<"The first particles are in columns 2, 6, 10."
diff <(under_wine Samples texture) - <<<"The mean brightness is 102."
echo "Both samples gave the right result"
