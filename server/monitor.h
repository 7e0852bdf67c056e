/* /metrics and /healthz over HTTP. The event loop answers both, so an answer shows that it is alive. */
#pragma once

#include "server/server.h"

/* Does nothing unless the settings ask for it. A process has one monitor. */
Status monitor_open(Server *server, Error *error);
void monitor_close(void);
