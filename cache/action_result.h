/* What an entry of Bazel's action cache holds: an ActionResult message. Ours has one output file, the job's
 * manifest. Servers may check that, and may add fields of their own. */
#pragma once

#include "proto/digest.h"

void action_result_encode(HeapBuffer *out, const Digest *manifest, uint64_t size);
bool action_result_decode(Bytes message, Digest *manifest, uint64_t *size);
