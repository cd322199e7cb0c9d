namespace Gpubaton.Interop;

/// <summary>This says what went wrong between CUDA and Direct3D 11.</summary>
public enum InteropError
{
    /// <summary>The resource has been disposed of, or is not this manager's.</summary>
    ResourceNotRegistered,

    /// <summary>CUDA has the resource, and the call needs Direct3D to have it.</summary>
    ResourceAlreadyMapped,

    /// <summary>The call needs the resource to be mapped.</summary>
    ResourceNotMapped,

    /// <summary>The resource's kind, format or flags do not suit the element type, or cannot be shared.</summary>
    IncompatibleFormat,

    /// <summary>The CUDA context and the Direct3D device are on different GPUs.</summary>
    DeviceMismatch,

    /// <summary>Direct3D failed.</summary>
    DX11Error,

    /// <summary>CUDA failed, or is missing.</summary>
    CUDAError,
}

/// <summary>A call between CUDA and Direct3D 11 has failed. The message names the cause.</summary>
public sealed class InteropException : Exception
{
    internal InteropException(InteropError error, IDX11SharedResource? resource, string message, Exception? cause = null)
        : base(message, cause)
    {
        Error = error;
        Resource = resource;
    }

    /// <summary>The failure is of this kind.</summary>
    public InteropError Error { get; }

    /// <summary>The failure concerns this resource. It is null if none exists yet.</summary>
    public IDX11SharedResource? Resource { get; }

    /// <summary>`otherwise` is the kind for a failure that names neither a known cause nor an API.</summary>
    internal static InteropException From(GpubatonException cause, IDX11SharedResource? resource, InteropError otherwise) =>
        new(cause switch
        {
            { Status: Status.StaleHandle or Status.NotRegistered } => InteropError.ResourceNotRegistered,
            { Status: Status.AlreadyAcquired or Status.Conflict } => InteropError.ResourceAlreadyMapped,
            { Status: Status.NotAcquired } => InteropError.ResourceNotMapped,
            { Status: Status.IncompatibleFormat } => InteropError.IncompatibleFormat,
            { Status: Status.DeviceMismatch } => InteropError.DeviceMismatch,
            { Status: Status.WrongCudaContext } or { Api: Api.Cuda } => InteropError.CUDAError,
            { Api: Api.D3D11 or Api.D3D12 } => InteropError.DX11Error,
            _ => otherwise,
        }, resource, InOurNames(cause.Message), cause);

    private static string InOurNames(string message) => message
        .Replace("with GBT_RESOURCE_ALLOW_COPY", "by passing format:", StringComparison.Ordinal)
        .Replace("give gbt_adopt_desc.format", "pass format:", StringComparison.Ordinal)
        + (message.Contains("only its owner's", StringComparison.Ordinal) ? "; register it with RegisterFlags.ReadOnly" : "");
}
