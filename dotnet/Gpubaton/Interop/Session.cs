using System.Runtime.InteropServices;

namespace Gpubaton.Interop;

/// <summary>
/// A session is the hub of one Direct3D 11 device and one CUDA context. It lasts as long as anything uses it.
/// Its CUDA port has a stream of its own, which events join to the caller's, so those streams may end at any time.
/// </summary>
internal sealed unsafe class Session
{
    private const string Driver = "nvcuda";
    private const int GetDeviceSlot = 3, GetImmediateContextSlot = 40, EventWithoutTiming = 2;
    private static readonly Guid DeviceId = new("db6f6ddb-ac77-4e88-8253-819df9bbf140");
    private static readonly Guid ResourceId = new("dc8e63f3-d12b-4952-b47b-5e45026a862d");
    private static readonly Dictionary<(IntPtr Device, IntPtr Context), Session> Open = [];
    private readonly (IntPtr Device, IntPtr Context) key;
    private readonly IntPtr joiner;
    private int users;

    private Session((IntPtr Device, IntPtr Context) key)
    {
        this.key = key;
        Hub = new Hub();
        InteropError atFault = InteropError.DX11Error;
        try
        {
            D3D11 = Hub.AttachD3D11(Related(key.Device, GetImmediateContextSlot));
            atFault = InteropError.CUDAError;
            Cuda = Hub.AttachCuda(key.Context);
            IntPtr made;
            using (Enter())
                CheckCuda(cuEventCreate(&made, EventWithoutTiming), nameof(cuEventCreate));
            joiner = made;
        }
        catch (Exception failure)
        {
            Hub.Dispose();
            if (failure is GpubatonException cause)
                throw InteropException.From(cause, null, atFault);
            throw;
        }
    }

    public Hub Hub { get; }

    public D3D11Port D3D11 { get; }

    public CudaPort Cuda { get; }

    /// <summary>These are the session's resources, by their native objects. Lock the session for any use of it.</summary>
    public Dictionary<IntPtr, SharedResource> Resources { get; } = [];

    public static IntPtr DeviceOf(IntPtr resource) =>
        Related(Expect(resource, ResourceId, "ID3D11Resource", nameof(resource)), GetDeviceSlot);

    public static Session Join(IntPtr device, IntPtr context)
    {
        Expect(device, DeviceId, "ID3D11Device", nameof(device));
        if (context == 0)
            throw new ArgumentNullException(nameof(context));
        lock (Open)
        {
            if (!Open.TryGetValue((device, context), out Session? session))
                Open[(device, context)] = session = new Session((device, context));
            session.users++;
            return session;
        }
    }

    public Session Join() => Join(key.Device, key.Context);

    public void Leave()
    {
        lock (Open)
        {
            if (--users > 0)
                return;
            Open.Remove(key);
        }
        Hub.Dispose();
        if (cuCtxPushCurrent_v2(key.Context) != 0)
            return;
        _ = cuEventDestroy_v2(joiner);
        default(InContext).Dispose();
    }

    /// <summary>Makes the second stream's later work wait for the first stream's work so far.</summary>
    public void Order(IntPtr first, IntPtr second)
    {
        using InContext entered = Enter();
        CheckCuda(cuEventRecord(joiner, first), nameof(cuEventRecord));
        CheckCuda(cuStreamWaitEvent(second, joiner, 0), nameof(cuStreamWaitEvent));
    }

    /// <summary>Every native object is an IntPtr, and one of another kind would crash at its first method.</summary>
    private static IntPtr Expect(IntPtr com, Guid id, string kind, string parameter)
    {
        if (com == 0)
            throw new ArgumentNullException(parameter);
        if (Marshal.QueryInterface(com, ref id, out IntPtr found) != 0)
            throw new ArgumentException($"The object is not an {kind}.", parameter);
        Marshal.Release(found);
        return com;
    }

    /// <summary>The COM object keeps the related one alive, so the method's reference is dropped at once.</summary>
    private static IntPtr Related(IntPtr com, int slot)
    {
        IntPtr related;
        ((delegate* unmanaged<IntPtr, IntPtr*, void>)(*(void***)com)[slot])(com, &related);
        Marshal.Release(related);
        return related;
    }

    private static void CheckCuda(int result, string call)
    {
        if (result != 0)
            throw new InteropException(InteropError.CUDAError, null, $"{call} gave CUresult {result}");
    }

    private InContext Enter()
    {
        CheckCuda(cuCtxPushCurrent_v2(key.Context), "cuCtxPushCurrent");
        return default;
    }

    [DllImport(Driver)] private static extern int cuCtxPushCurrent_v2(IntPtr context);
    [DllImport(Driver)] private static extern int cuCtxPopCurrent_v2(IntPtr* context);
    [DllImport(Driver)] private static extern int cuEventCreate(IntPtr* made, uint flags);
    [DllImport(Driver)] private static extern int cuEventDestroy_v2(IntPtr made);
    [DllImport(Driver)] private static extern int cuEventRecord(IntPtr made, IntPtr stream);
    [DllImport(Driver)] private static extern int cuStreamWaitEvent(IntPtr stream, IntPtr made, uint flags);

    private readonly struct InContext : IDisposable
    {
        public void Dispose()
        {
            IntPtr popped;
            _ = cuCtxPopCurrent_v2(&popped);
        }
    }
}
