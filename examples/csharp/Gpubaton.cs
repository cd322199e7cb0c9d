// gpubaton from C#: as much of it as a Direct3D 11 engine needs to begin with.
using System;
using System.Runtime.InteropServices;
using Microsoft.Win32.SafeHandles;

namespace Gpubaton
{
    public enum Access : uint { Read = 1, Write = 2, Discard = 3 }

    [StructLayout(LayoutKind.Sequential)]
    public struct gbt_error
    {
        public int status;
        public uint api;
        public long driver_code;
        public ulong resource;
        public IntPtr message;
    }

    [StructLayout(LayoutKind.Sequential)]
    public struct gbt_d3d11_desc
    {
        public uint struct_size, flags;
        public IntPtr context, device, label;
        public uint timeout_ms, reserved;
    }

    [StructLayout(LayoutKind.Sequential)]
    public struct gbt_vulkan_desc
    {
        public uint struct_size, flags;
        public IntPtr instance, physical_device, device, queue;
        public uint queue_family, extension_count;
        public IntPtr extensions, loader, lock_queue, unlock_queue, queue_user, label;
        public uint timeout_ms, instance_extension_count;
        public IntPtr instance_extensions, device_name;
        public uint features, reserved;
    }

    [StructLayout(LayoutKind.Sequential)]
    public struct gbt_buffer_desc
    {
        public uint struct_size, stride;
        public ulong size;
        public uint usage, flags;
        public IntPtr label, ports;
        public uint port_count, later_apis;
        [MarshalAs(UnmanagedType.ByValArray, SizeConst = 16)] public uint[] native_usage;
    }

    public sealed class GpubatonException : Exception
    {
        public readonly int Status;

        GpubatonException(gbt_error error) : base(Marshal.PtrToStringUTF8(error.message)) { Status = error.status; }

        public static void Check(int status)
        {
            if (status != 0)
                throw new GpubatonException(Marshal.PtrToStructure<gbt_error>(Native.gbt_last_error()));
        }
    }

    // Ports end with their hub, so they need no handle of their own.
    public sealed class Hub : SafeHandleZeroOrMinusOneIsInvalid
    {
        Hub() : base(true) { }

        public static Hub Create()
        {
            GpubatonException.Check(Native.gbt_hub_create(IntPtr.Zero, out Hub hub));
            return hub;
        }

        protected override bool ReleaseHandle() => Native.gbt_hub_destroy(handle) == 0;
    }

    // It keeps its hub alive, so the two may be disposed or finalized in any order.
    public sealed class Resource : SafeHandleZeroOrMinusOneIsInvalid
    {
        Hub hub;

        Resource() : base(true) { }

        public static Resource CreateBuffer(Hub hub, ulong size)
        {
            var desc = new gbt_buffer_desc { struct_size = (uint)Marshal.SizeOf<gbt_buffer_desc>(), size = size };
            GpubatonException.Check(Native.gbt_buffer_create(hub, ref desc, out Resource buffer));
            bool added = false;
            hub.DangerousAddRef(ref added);
            buffer.hub = hub;
            return buffer;
        }

        public void Hold(IntPtr port, Access access, Action work)
        {
            GpubatonException.Check(Native.gbt_acquire(port, ref handle, 1, access));
            try { work(); }
            finally { GpubatonException.Check(Native.gbt_release(port, ref handle, 1)); }
        }

        protected override bool ReleaseHandle()
        {
            int status = Native.gbt_resource_destroy(hub.DangerousGetHandle(), handle);
            hub.DangerousRelease();
            return status == 0;
        }
    }

    public static class Native
    {
        const string Library = "gpubaton";

        [DllImport(Library)] public static extern IntPtr gbt_last_error();
        [DllImport(Library)] public static extern int gbt_hub_create(IntPtr desc, out Hub hub);
        [DllImport(Library)] public static extern int gbt_hub_destroy(IntPtr hub);
        [DllImport(Library)] public static extern int gbt_d3d11_attach(Hub hub, ref gbt_d3d11_desc desc, out IntPtr port);
        [DllImport(Library)] public static extern int gbt_vulkan_attach(Hub hub, ref gbt_vulkan_desc desc, out IntPtr port);
        [DllImport(Library)] public static extern int gbt_host_attach(Hub hub, IntPtr desc, out IntPtr port);
        [DllImport(Library)] public static extern int gbt_buffer_create(Hub hub, ref gbt_buffer_desc desc, out Resource buffer);
        [DllImport(Library)] public static extern int gbt_resource_destroy(IntPtr hub, IntPtr resource);
        [DllImport(Library)] public static extern int gbt_acquire(IntPtr port, ref IntPtr resources, uint count, Access access);
        [DllImport(Library)] public static extern int gbt_release(IntPtr port, ref IntPtr resources, uint count);
        [DllImport(Library)] public static extern IntPtr gbt_d3d11_buffer(IntPtr port, Resource buffer);
        [DllImport(Library)] public static extern IntPtr gbt_vulkan_buffer(IntPtr port, Resource buffer);
        [DllImport(Library)] public static extern int gbt_host_write(IntPtr port, Resource buffer, ulong offset, uint[] data, ulong size);
        [DllImport(Library)] public static extern int gbt_host_read(IntPtr port, Resource buffer, ulong offset, [Out] uint[] data, ulong size);
    }
}
