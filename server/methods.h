/* The first step of each method of the protocol. */
#pragma once

#include "server/call.h"

#define X(id, name, Request, Reply) CallStep method_##name;
METHOD_LIST(X)
#undef X

/* For the methods on a pass: finds call->job and the row of its trace that `pass` names. On a pool's thread.
 * With `prefer_change`, a name means the pass's last run that changed something. */
Status find_pass(Call *call, Text pass, bool prefer_change, StoredJob *job, Trace *trace,
                 const TraceRow **row);

Status read_job_and_trace(Call *call, StoredJob *job, Trace *trace, TraceRowList *rows);
/* Sets a PassReply, with a large text as a blob of the job. */
Status reply_with_text(Call *call, const StoredJob *job, const TraceRow *row, const HeapBuffer *text);

/* Finishes a call that looked call->job up in the store, with a better error if the job is in flight. */
CallStep finish_job_query;
