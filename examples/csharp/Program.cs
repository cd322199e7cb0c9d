// A buffer passes from the host to the graphics API and back: Direct3D 11 on Windows, else Vulkan.
//     mcs *.cs -out:example.exe && LD_LIBRARY_PATH=../../build mono example.exe
using System;
using System.Runtime.InteropServices;
using Gpubaton;
using static Gpubaton.GpubatonException;

static class Program
{
    const uint MakeDevice = 1;
    static readonly bool IsWindows = Environment.OSVersion.Platform == PlatformID.Win32NT;

    // An engine gives its immediate context in place of the flag.
    static IntPtr AttachGraphics(Hub hub)
    {
        var d3d11 = new gbt_d3d11_desc { struct_size = (uint)Marshal.SizeOf<gbt_d3d11_desc>(), flags = MakeDevice };
        var vulkan = new gbt_vulkan_desc { struct_size = (uint)Marshal.SizeOf<gbt_vulkan_desc>(), flags = MakeDevice };
        IntPtr port;
        Check(IsWindows ? Native.gbt_d3d11_attach(hub, ref d3d11, out port) : Native.gbt_vulkan_attach(hub, ref vulkan, out port));
        return port;
    }

    static void Main()
    {
        using (Hub hub = Hub.Create())
        {
            IntPtr graphics = AttachGraphics(hub);
            Check(Native.gbt_host_attach(hub, IntPtr.Zero, out IntPtr host));
            using (Resource buffer = Resource.CreateBuffer(hub, 12))
            {
                var words = new uint[3];
                Check(Native.gbt_host_write(host, buffer, 0, new uint[] { 1, 2, 42 }, 12));
                buffer.Hold(graphics, Access.Write, () =>
                {
                    IntPtr view = IsWindows ? Native.gbt_d3d11_buffer(graphics, buffer) : Native.gbt_vulkan_buffer(graphics, buffer);
                    Console.WriteLine($"graphics has a view: {view != IntPtr.Zero}");
                    try { Check(Native.gbt_host_read(host, buffer, 0, words, 12)); }
                    catch (GpubatonException error) { Console.WriteLine($"meanwhile: {error.Message}"); }
                });
                Check(Native.gbt_host_read(host, buffer, 0, words, 12));
                Console.WriteLine($"the last word: {words[2]}");
            }
        }
    }
}
