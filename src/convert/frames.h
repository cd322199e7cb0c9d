/* Conversion for video frames. */
#pragma once

#include "convert/coding.h"

/* gbt_convert_to_texture of memory that is known to be mapped. With `chroma`, the descriptor is of the luma,
 * which is green; Cr is red and Cb blue. Without, it copies one or two channels of UNORM, with one scale. */
gbt_status gbti_convert_frame(gbt_port *port, const gbt_convert_desc *desc, const gbti_chroma *chroma);

/* This function writes a plane of a picture whose memory is known to be mapped. With a coding, the descriptor
 * has the channels "rgb" and the luma's size. With a coding of zeros, it copies a plane of the texture. */
gbt_status gbti_convert_to_plane(gbt_port *port, const gbt_convert_desc *desc, gbti_coding coding);
