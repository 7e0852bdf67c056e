/* The Castagnoli CRC, with the processor's instruction where there is one. */
#pragma once

#include "compiler/support/text.h"

/* Extends `crc`, which is 0 at the start, by more bytes. */
uint32_t crc32c(uint32_t crc, Text bytes);
/* The same without the instruction. */
uint32_t crc32c_portable(uint32_t crc, Text bytes);
