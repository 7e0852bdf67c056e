/* What the daemon refuses for its size or for the load. */
#pragma once

#include "server/call.h"

/* Sets the limit on connections, which the limit on open files may lower. */
void limits_open(Server *server);
/* Refuses a call on a connection that is beyond the limit. */
Status limits_admit_connection(Call *call);

/* Any thread may call it. */
Status limits_check_inputs(const Server *server, InputFileList files, Error *error);

/* Sets the call's error, which tells the client to ask again after that time. */
Status limits_refuse_as_busy(Call *call, int retry_ms, const char *reason);

typedef struct {
    char text[32];
} SizeText;

/* For a message, in the largest unit that it fills. */
SizeText limits_size_text(size_t bytes);
