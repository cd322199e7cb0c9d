using System.Numerics;
using System.Runtime.InteropServices;
using Gpubaton;
using Gpubaton.Interop;
using Samples;
using static Tests.Expect;

namespace Tests;

/// <summary>These tests use Direct3D 11 and the CUDA double.</summary>
internal static class InteropTests
{
    private static readonly TimeSpan Patience = TimeSpan.FromSeconds(10);
    private static readonly byte[] Kernels = File.ReadAllBytes(Environment.GetCommandLineArgs()[1]);
    private static readonly Cuda Cuda = new(Kernels);
    private static readonly Direct3D Direct3D = new();

    public static void MappingTwiceAndUnmappingTwiceDoNothing()
    {
        IntPtr native = Direct3D.MakeBuffer(128);
        SharedBuffer<Vector2> points = CudaDX11Interop.RegisterBuffer<Vector2>(native, Cuda.Context, RegisterFlags.WriteDiscard);
        That(points is { ElementCount: 16, SizeInBytes: 128, IsMappedForCuda: false } && points.DX11Resource == native);
        That(Fails(InteropError.ResourceNotMapped, () => _ = points.CudaPointer).Resource == points);
        points.UnmapFromCuda();
        points.MapForCuda();
        points.MapForCuda(Cuda.Stream);
        Fails(InteropError.ResourceAlreadyMapped, () => CudaDX11Interop.RegisterBuffer<float>(native, Cuda.Context));
        Cuda.Launch("place", 1, 16, points.CudaPointer, 0);
        points.Dispose();
        That(!points.IsMappedForCuda && Direct3D.Read<Vector2>(native)[1] == new Vector2(-55, 55) / 64);
        Fails(InteropError.ResourceNotRegistered, () => points.MapForCuda());
        points.Dispose();
        That(Marshal.Release(native) == 0);
    }

    public static void CudaWritesATextureAndABufferInOneMapping()
    {
        IntPtr native = Direct3D.MakeTexture(Direct3D.Rgba8, 8, 4);
        using var manager = new SharedResourceManager(Cuda.Context);
        SharedTexture2D<uint> picture = manager.RegisterTexture2D<uint>(native);
        SharedBuffer<uint> numbers = manager.CreateSharedBuffer<uint>(32, Direct3D.Device);
        CudaDX11Interop.MapForCuda([picture, numbers, picture], Cuda.Stream);
        That(picture.CudaArray != 0 && picture is { Width: 8, Height: 4, Format: Format.Rgba8Unorm });
        Cuda.Launch("paint", 4, 8, picture.CudaSurface, numbers.CudaPointer);
        manager.Unregister(picture);
        Fails(InteropError.ResourceNotRegistered, () => manager.Unregister(picture));
        numbers.UnmapFromCuda();
        That(Direct3D.Read<uint>(native)[^1] == 0xFF000307 && Direct3D.Read<uint>(numbers.DX11Resource)[^1] == 307);
        manager.Dispose();
        Fails(InteropError.ResourceNotRegistered, () => numbers.MapForCuda());
    }

    public static void TheElementMustSuitTheResource()
    {
        IntPtr flat = Direct3D.MakeTexture(Direct3D.Rgba8, 4, 4), volume = Direct3D.MakeVolume(3), buffer = Direct3D.MakeBuffer(20);
        IntPtr typeless = Direct3D.MakeTexture(Direct3D.Rgba8Typeless, 4, 4);
        using SharedTexture3D<uint> shared = CudaDX11Interop.RegisterTexture3D<uint>(volume, Cuda.Context);
        shared.MapForCuda();
        That(shared.Depth == 3 && shared.CudaArray != 0);
        Fails(InteropError.IncompatibleFormat, () => CudaDX11Interop.RegisterTexture2D<Vector4>(flat, Cuda.Context));
        Fails(InteropError.IncompatibleFormat, () => CudaDX11Interop.RegisterTexture3D<uint>(flat, Cuda.Context));
        Fails(InteropError.IncompatibleFormat, () => CudaDX11Interop.RegisterBuffer<uint>(flat, Cuda.Context));
        Fails(InteropError.IncompatibleFormat, () => CudaDX11Interop.RegisterBuffer<Vector4>(buffer, Cuda.Context));
        Fails(InteropError.IncompatibleFormat, () => CudaDX11Interop.RegisterTexture2D<uint>(typeless, Cuda.Context));
        Throws<ArgumentNullException>(() => CudaDX11Interop.RegisterBuffer<uint>(0, Cuda.Context));
        Throws<ArgumentException>(() => CudaDX11Interop.RegisterBuffer<uint>(Direct3D.Device, Cuda.Context));
        Throws<ArgumentException>(() => CudaDX11Interop.CreateSharedBuffer<uint>(4, Cuda.Context, buffer));
        CudaDX11Interop.RegisterTexture2D<uint>(flat, Cuda.Context).Dispose();
    }

    public static void AMappingAllocatesNothing()
    {
        using var first = CudaDX11Interop.CreateSharedBuffer<int>(4, Cuda.Context, Direct3D.Device);
        using var second = CudaDX11Interop.CreateSharedBuffer<int>(4, Cuda.Context, Direct3D.Device);
        NoAllocation(() =>
        {
            first.MapForCuda(Cuda.Stream);
            That(first.CudaPointer != 0);
            CudaDX11Interop.MapForCuda([first, second]);
            CudaDX11Interop.UnmapFromCuda([first, second]);
        });
    }

    public static void TheLastHandleReturnsABufferToItsPool()
    {
        using var pool = new SharedBufferPool(Cuda.Context, Direct3D.Device);
        ResourceProvider<SharedBuffer<float>> provider = pool.GetProvider<float>(64);
        ResourceHandle<SharedBuffer<float>> first = provider.GetHandle(), second = provider.GetHandle();
        IntPtr native = first.Resource.DX11Resource;
        first.Dispose();
        first.Dispose();
        second.Resource.MapForCuda();
        List<ResourceHandle<SharedBuffer<float>>> others = [];
        bool ComesBack()
        {
            others.Add(pool.GetProvider<float>(64).GetHandle());
            return others[^1].Resource.DX11Resource == native;
        }
        That(!ComesBack());
        second.Dispose();
        That(SpinWait.SpinUntil(ComesBack, Patience) && !others[^1].Resource.IsMappedForCuda);
        pool.Dispose();
        others[^1].Resource.MapForCuda();
        others.ForEach(each => each.Dispose());
        Throws<ObjectDisposedException>(() => provider.GetHandle());
    }

    public static void AFencePassesBothWays()
    {
        using var fence = new SharedFence(Cuda.Context, Direct3D.Device);
        fence.SignalFromCuda(1);
        fence.WaitInDX11(1);
        fence.SignalFromDX11(2);
        fence.WaitInCuda(2, Cuda.Stream);
        That(SpinWait.SpinUntil(() => fence.CompletedValue == 2, Patience));
        Throws<InteropException>(() => fence.SignalFromDX11(2));
    }

    public static void AKernelRunsInAPortsOrder()
    {
        using var hub = new Hub();
        CudaPort cuda = hub.AttachCuda(stream: Cuda.Stream);
        D3D11Port d3d11 = hub.AttachD3D11();
        HostPort host = hub.AttachHost();
        using var module = new KernelModule(hub, Kernels);
        using Resource points = hub.Create(new BufferDesc(128));
        Kernel place = module.GetKernel("place");
        NoAllocation(() => place.Launch(cuda, new(1), new(16), [Arg.Pointer(points, Access.Discard), Arg.Value(2L)]));
        var read = new Vector2[1];
        host.Download<Vector2>(points, read);
        That(read[0] == new Vector2(-59, 59) / 64 && points.RouteBetween(cuda, d3d11).Memory == MemoryRoute.Registered);
        Fails(Status.BadArgument, "absent", () => module.GetKernel("absent"));
    }
}
