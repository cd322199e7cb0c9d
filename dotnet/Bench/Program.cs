using System.Runtime.InteropServices;
using Gpubaton;

/// <summary>This program prints the microseconds of a round trip between CUDA and Vulkan, from C# and from C.</summary>
internal static unsafe class Program
{
    private static readonly Hub hub = new();
    private static readonly CudaPort cuda = hub.AttachCuda();
    private static readonly VulkanPort vulkan = hub.AttachVulkan();
    private static readonly IntPtr stream = cuda.Stream;
    private static readonly Resource counter = hub.Create(new BufferDesc(4096) { Usage = Usage.Storage });

    [UnmanagedCallersOnly]
    private static void Trip(IntPtr kernel, IntPtr commands)
    {
        using (cuda.Write(counter))
        {
            IntPtr pointer = cuda.Pointer(counter);
            IntPtr* parameter = &pointer;
            if (cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, &parameter, 0) != 0)
                throw new InvalidOperationException("CUDA refused the launch.");
        }
        vulkan.Submit([new Use(counter, Access.Write)], [commands]);
    }

    /// <summary>The one argument is the path of dotnet_steps.so, which does the timing and checks the counter.</summary>
    private static void Main(string[] arguments)
    {
        using Hub owned = hub;
        var measure = (delegate* unmanaged<IntPtr, IntPtr, IntPtr, ulong, delegate* unmanaged<IntPtr, IntPtr, void>, double*, void>)
            NativeLibrary.GetExport(NativeLibrary.Load(arguments[0]), "bench_dotnet");
        double* times = stackalloc double[2];
        measure(hub.DangerousGetHandle(), cuda.DangerousGetHandle(), vulkan.DangerousGetHandle(), counter.Id, &Trip, times);
        Console.WriteLine(FormattableString.Invariant($"{times[0]} {times[1]}"));
    }

    [DllImport("libcuda.so.1")]
    private static extern int cuLaunchKernel(
        IntPtr kernel, int gridX, int gridY, int gridZ, int x, int y, int z, int shared, IntPtr stream, IntPtr** parameters, IntPtr extra);
}
