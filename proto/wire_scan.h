/* Checks made on bytes before and after msgpack-c sees them. */
#pragma once

#include "proto/heap_buffer.h"

/* Returns NULL if the input is exactly one value within the codec's limits, or else what is wrong.
 * msgpack-c takes no limits and allocates whatever a header declares, so this must come first. */
const char *wire_scan(Bytes input);

/* The length of the longest prefix that is UTF-8 without zero bytes. */
size_t wire_valid_text_size(const char *text, size_t size);
