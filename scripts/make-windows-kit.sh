#!/usr/bin/env bash
# make-windows-kit.sh BUILD: packs a Windows build, its relays and a Wine that needs no display, as BUILD/kit.tar.gz.
set -euo pipefail
build=$1 kit=$1/windows-kit
system=/usr/lib/x86_64-linux-gnu/wine
programs=(conhost start)
libraries=(advapi32 apisetschema bcrypt combase gdi32 imm32 kernel32 kernelbase msvcrt ntdll ole32 oleaut32 propsys rpcrt4
    sechost shcore shlwapi ucrtbase user32 version win32u windowscodecs ws2_32 zlib1)

rm -rf "$kit"
mkdir -p "$kit"/wine/{lib/wine,"${system#/usr/}"/x86_64-{unix,windows},share/wine} "$kit"/prefix/drive_c/{windows/system32,users/root/AppData/Local}
cp "$build"/relay/{*.dll,*.exe,preload.so,with-relays} "$(dirname "$0")/windows-check" "$kit"
[[ ! -d $build/ffmpeg ]] || cp "$build"/ffmpeg/lib/{av,sw}*-*.dll "$kit"
x86_64-w64-mingw32-strip --strip-debug "$kit"/*.{dll,exe}

# Wine finds its parts by their places relative to one another.
own=$kit/wine/${system#/usr/}
cp /usr/lib/wine/{wine64,wineserver64} "$kit/wine/lib/wine"
cp -rL /usr/share/wine/nls "$kit/wine/share/wine"
cp -L "$system"/x86_64-unix/{bcrypt,ntdll,win32u,ws2_32}.so "$own/x86_64-unix"
cp -L /usr/lib/x86_64-linux-gnu/libunwind.so.8 "$kit/wine/lib"
for name in "${programs[@]/%/.exe}" "${libraries[@]/%/.dll}"; do
    cp -L "$system/x86_64-windows/$name" "$own/x86_64-windows"
    ln -s "../../../../wine/${system#/usr/}/x86_64-windows/$name" "$kit/prefix/drive_c/windows/system32"
done
cp -a "$build"/wine/{*.reg,dosdevices} "$kit/prefix"
echo disable >"$kit/prefix/.update-timestamp"

tar -C "$build" -czf "$build/kit.tar.gz" windows-kit
echo "Wrote $build/kit.tar.gz, $(($(stat -c %s "$build/kit.tar.gz") >> 20)) MiB"
