/* SHA-256 of two chunks at once. Each round of one hash waits for the round before, so a processor with SHA
 * extensions has time for a second hash in between. */
#pragma once

#include "proto/digest.h"

/* Of 2 * CHUNK_SIZE bytes. False, with nothing done, on other processors. */
bool digest_pair(const uint8_t *data, Digest digests[2]);
