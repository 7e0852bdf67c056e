/* Bulk data to and from the daemon. */
#pragma once

#include "client/lib/input.h"

/* Sends the chunks of the inputs whose digests, laid end to end, are `missing`. */
Status transfer_upload(Task *task, const Inputs *inputs, Bytes missing);

typedef Status Sink(void *user, const void *data, size_t size);

/* Gives the blob's bytes to the sink, in order. STATUS_UNKNOWN_JOB means that it was evicted. */
Status transfer_download(Task *task, const Blob *blob, Sink *sink, void *user);
/* Tells the daemon that the blob will not be read after all. */
Status transfer_forgo(Task *task, const Blob *blob);
/* As transfer_download, into memory from malloc with a zero byte after it. */
Status transfer_download_to_memory(Task *task, const Blob *blob, void **data);
