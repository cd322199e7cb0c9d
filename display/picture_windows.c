/* COM is loaded only here, so that the other commands start without it. */
#define COBJMACROS
#include <windows.h>

#include <objbase.h>
#include <ocidl.h>

#include <initguid.h>

#include <wincodec.h>

#include "display/picture_system.h"

#define OLE(name) \
    ((__typeof__(&name))load_function("ole32.dll", #name)) /* NOLINT(bugprone-macro-parentheses) */

static void expect_done(HRESULT result, const char *path, const char *trouble) {
    if (FAILED(result))
        die("%s %s; Windows gave error 0x%08lx", path, trouble, (unsigned long)result);
}

#define ENCODING(call) expect_done(call, path, "cannot be encoded")

static HRESULT open_imaging(IWICImagingFactory **factory) {
    OLE(CoInitializeEx)(NULL, COINIT_APARTMENTTHREADED);
    return OLE(CoCreateInstance)(&CLSID_WICImagingFactory, NULL, CLSCTX_INPROC_SERVER,
                                 &IID_IWICImagingFactory, (void **)factory);
}

static void write_png(IWICImagingFactory *factory, const picture *image, IStream *stream, const char *path) {
    IWICBitmap *source;
    IWICBitmapEncoder *encoder;
    IWICBitmapFrameEncode *frame;
    ENCODING(IWICImagingFactory_CreateBitmapFromMemory(factory, image->width, image->height,
                                                       &GUID_WICPixelFormat32bppRGBA, 4 * image->width,
                                                       (UINT)picture_size(image), image->pixels, &source));
    ENCODING(IWICImagingFactory_CreateEncoder(factory, &GUID_ContainerFormatPng, NULL, &encoder));
    ENCODING(IWICBitmapEncoder_Initialize(encoder, stream, WICBitmapEncoderNoCache));
    ENCODING(IWICBitmapEncoder_CreateNewFrame(encoder, &frame, NULL));
    ENCODING(IWICBitmapFrameEncode_Initialize(frame, NULL));
    ENCODING(IWICBitmapFrameEncode_SetSize(frame, image->width, image->height));
    WICPixelFormatGUID stored = GUID_WICPixelFormat32bppBGRA;
    ENCODING(IWICBitmapFrameEncode_SetPixelFormat(frame, &stored));
    ENCODING(IWICBitmapFrameEncode_WriteSource(frame, (IWICBitmapSource *)source, NULL));
    ENCODING(IWICBitmapFrameEncode_Commit(frame));
    ENCODING(IWICBitmapEncoder_Commit(encoder));
    IWICBitmapFrameEncode_Release(frame);
    IWICBitmapEncoder_Release(encoder);
    IWICBitmap_Release(source);
}

void *picture_encode(const picture *image, const char *path, size_t *size) {
    IWICImagingFactory *factory;
    IStream *stream;
    STATSTG written;
    ENCODING(open_imaging(&factory));
    ENCODING(OLE(CreateStreamOnHGlobal)(NULL, TRUE, &stream));
    write_png(factory, image, stream, path);
    ENCODING(IStream_Stat(stream, &written, STATFLAG_NONAME));
    void *encoded = allocate(*size = written.cbSize.LowPart);
    ENCODING(IStream_Seek(stream, (LARGE_INTEGER){0}, STREAM_SEEK_SET, NULL));
    ENCODING(IStream_Read(stream, encoded, written.cbSize.LowPart, NULL));
    IStream_Release(stream);
    IWICImagingFactory_Release(factory);
    return encoded;
}
