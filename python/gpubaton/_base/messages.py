"""Puts Python's names into the C library's messages."""

import functools
import re

_PHRASES = {
    "; detach it": "; close it",
    ", detach the port": ", close the port",
    "; destroy one,": "; close one,",
    "acquire it with GBT_DISCARD": "hold it with discard()",
    "add this one with gbt_resource_register": "list this one in ports= when you create it",
    "gbt_port_abandon": "abandon()",
    "gbt_adopt_desc.format": "format=",
    "gbt_d3d12_object.resource": "resource",
    "gbt_d3d11_desc needs either a context or the flag that makes a device": "context is 0; pass None to make one",
    "gbt_d3d12_desc needs either a queue or the flag that makes a device": "queue is 0; pass None to make one",
    "gbt_hub_desc.device": "device",
    "disabled_apis": "disable=",
    "later_apis": "later=",
    "native_usage": "vulkan_usage",
    "GBT_RESOURCE_ALLOW_COPY": "allow_copy=True",
    "GBT_RESOURCE_LINEAR texture": "linear texture",
    "GBT_RESOURCE_LINEAR": "linear=True",
    "GBT_SHAPE_3D": 'kind="3d"',
    "GBT_USAGE_HOST_VISIBLE": "host_visible=True",
    "GBT_USAGE_SAMPLED": '"sampled" usage',
    "GBT_USAGE_STORAGE": '"storage" usage',
    "without GBT_USAGE_RENDER_TARGET": 'without "render-target"',
    "gbt_host_read_texture": "download()",
    "gbt_host_write_texture": "upload()",
    ", or set GBT_CUDA_MAKE_STREAM": "",
    "gbt_cuda_get_part": "view.part()",
    "set GBT_OPENGL_MAKE_CONTEXT": "pass make_context=True",
    "gbt_opencl_desc needs either a queue or the flag GBT_OPENCL_MAKE_CONTEXT": "queue is 0; pass None to make one",
    "gbt_vulkan_desc needs either": "handles needs",
    ", or the flag GBT_VULKAN_MAKE_DEVICE": "",
    "device_name and instance_extensions go with GBT_VULKAN_MAKE_DEVICE": "instance_extensions cannot go with handles",
    "gbt_vulkan_desc.extensions": "extensions=",
    "say so in gbt_vulkan_desc.features": "pass buffer_device_address=True",
    "gbt_vulkan_get_requirements_for": "vulkan_requirements()",
    "gbt_vulkan_get_requirements": "vulkan_requirements()",
    "GBT_VULKAN_INLINE_KERNELS": "inline_kernels=True",
    "leave entry_state and exit_state 0": "leave it out of layouts=",
    "with exit_state": "with the exit layout",
    "set `state` to the one that it is in now": "convert or launch outside that hold",
    "gbt_module_desc.port": "port",
    "GBT_LAUNCH_NO_INLINE": "inline=False",
    "pass a resource, or list the pointer's buffer in `indirect`": "pass gpubaton.pointer(buffer, access)",
    "list the pointer's buffer in `indirect`": "pass gpubaton.pointer(buffer, access) instead",
    "put that memory in a buffer": "pass the models and arrays that it uses through gpubaton.shareable()",
    "let gpubaton create it, or allocate it with cuMemCreate": "pass the array through gpubaton.shareable()",
    "say so in its features": "pass address_capture_replay=True",
    "; state its resources": "; list its resources in read= or write=",
    "GBT_SURFACE": "gpubaton.surface()",
    "GBT_RING_REPEAT": "repeat=True",
    "GBT_RING_LATEST_FRAME": 'policy="latest"',
    "leave slot_count 0": "leave out slots=",
    "gbt_decoder_copy_picture": "copy_picture()",
    "gbt_decoder_flush": "flush()",
    "gbt_decoder_reset": "reset()",
    "GBT_PICTURE_THREE_PLANES": "a third offset",
}
_QUOTED_LABEL = r"(?<!\w)'[^']*'"
_PHRASE_OR_LABEL = re.compile("|".join([_QUOTED_LABEL, *map(re.escape, sorted(_PHRASES, key=len, reverse=True))]))


@functools.lru_cache(64)  # A decoder or a channel says "not yet" for each frame.
def with_python_names(message: str) -> str:
    """A label in quotes is the user's own text, and stays as it is."""
    return _PHRASE_OR_LABEL.sub(lambda found: _PHRASES.get(found[0], found[0]), message)
