/* Inside the library a function returns the protocol's Status, and leaves its message in the calling
 * thread's Error. A public function turns that into a SmeltStatus as it returns. */
#pragma once

#include "client/lib/smelt.h"
#include "proto/status.h"

Error *thread_error(void);

/* Each sets the message and returns the status. The arguments may include the message that is replaced. */
Status failure(Status status, const char *format, ...) __attribute__((format(printf, 2, 3)));
Status failure_no_memory(void);
/* "cannot VERB 'PATH': REASON", from errno. A wrong path is the caller's fault; the rest may pass. */
Status failure_from_errno(const char *verb, const char *path);

SmeltStatus public_status(Status status);
